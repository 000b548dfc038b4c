// Package hooks tests mesh hook, mesh mcp and mesh setup through the real binary, with stand-ins for
// the agent clients. Package clients runs the real ones.
package hooks
