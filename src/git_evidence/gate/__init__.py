"""The one decision: whether a tree is admitted. It only reads.

`decision.judge` gives every verdict, for the hooks and the commands alike. It gathers the policy
in force, the subjects, the records and their signatures, and applies the rules in `model`.
`push` chooses which commits of a push to judge.
"""
