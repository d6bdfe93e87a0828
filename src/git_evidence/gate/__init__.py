"""The gate: decides whether a tree is admitted.

Start at `decision.judge`, which gives every verdict, for the hooks and the commands alike. It
only reads. It gathers the evidence with these modules, and applies the rules in `model`:

    policies        reads a tree's policy
    stanzas         the folders for which `each` makes checks
    default_branch  the branch whose gate settings and signers are in force
    subjects        the tree, or the part of it, that a check is judged on
    reads           whether a tree has what a run read outside its inputs
    signatures      who signed a record
    approvals       whether a change to the policy is approved

`push` chooses which commits of a push to judge, and `worktree` takes the snapshot that is judged
in place of a commit. `inner_checkouts` refuses a folder in which that would be the wrong one.
"""
