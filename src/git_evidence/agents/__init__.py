"""Hooks and an MCP server for coding agents.

`settings_file` registers the hook with an agent, and `registry` lists the agents. Start reading at
`dispatch`, which is the hook. Before a shell command it asks `guard` whether the command bypasses
the gate. Other events go to `turn_events`, which asks `turn` whether to send the agent back.
"""
