// Package manual holds only tests. They check that the links of the README and
// docs/ lead somewhere, and that the README leads to every page.
package manual
