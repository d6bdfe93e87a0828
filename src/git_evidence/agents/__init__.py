"""Hooks and an MCP server for coding agents, and their installation."""
