"""`prune`: drops old artifacts, and the records that nothing needs.

`rules` decides what may go, as pure functions. Start at `pruner`, which gathers the input for those
rules (`line_index`, `in_use`), rewrites the refs with a short history (`squash`), and retries if
another command moved them meanwhile.
"""
