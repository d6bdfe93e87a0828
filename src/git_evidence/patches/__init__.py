"""`freeze`, `try` and `prove`: test a patch in a clean copy.

    freezing     `freeze` records the files and the command that a patch is asked for
    frozen_set   that set, and its JSON form
    trials       `try` checks for drift, applies a patch and runs the command: start here
    drift        whether the files have changed since they were frozen
    links        how a frozen set hashes a symlink
    applying     builds the patched tree, and refuses paths that were not frozen
    diff         turns a patch, as a model writes it, into a diff for git
    proving      `prove` runs the changed tests without the change and with it
    proof_rules  which tests went from failing to passing
    rewritten    runs the base's own tests on the new code, for `try` and `prove`
    experiment   runs a check on a tree, for all three commands

trial_text and proof_text hold the output.
"""
