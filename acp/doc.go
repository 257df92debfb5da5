// Package acp speaks version 1 of the Agent Client Protocol, in both directions.
//
// [New] makes any ACP agent a provider. Each session is one process of the agent
// that holds one conversation. What the provider declares comes from the agent's
// handshake, which is remembered until the program changes. An agent need not
// ask before it acts, so the provider declares a permission level only if one of
// the agent's modes is known to enforce it. docs/reference/acp-agents.md has the details.
//
// [Serve] is the other direction: it offers any provider to an editor as an ACP
// agent. See docs/reference/acp.md.
package acp
