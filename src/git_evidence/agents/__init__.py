"""What coding agents call: their hooks, and an MCP server."""
