// Package dialects holds the workflow engine to the real dsh and the real Claude Code:
// the same scripts run there and here, and must give the same results.
package dialects
