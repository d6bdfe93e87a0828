"""Reads and writes records and artifacts in git notes and refs.

Start at `notes`. `artifacts` stores logs and outputs, and both use the trees of `fanout`. A record
may wait in the `journal` or in an outbox before it is filed, so commands get the notes from
`pending`.
"""
