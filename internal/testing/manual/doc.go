// Package manual holds only tests. They check that the links of the README and
// docs/ lead somewhere, that the README leads to every page, and that the
// troubleshooting page quotes real messages.
package manual
