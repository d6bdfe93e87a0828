"""What the pre-push and pre-receive hooks do with a push.

Start at `hooks`, which has one function for each hook. It finds the default branch with
`destination` or `server`, and asks `gate.push` for the verdicts. `remote_evidence` fetches and
publishes notes, `own_refs` and `server` protect the evidence refs, `previous_hook` runs the hook
that ours replaced, and `push_text` and `refusal` give the output.

Every push pays for the imports here, so code that few pushes need is imported where it is used.
"""
