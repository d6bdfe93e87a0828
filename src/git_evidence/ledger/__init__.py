"""`stamp` and `ledger`: compare the claims in a model's reply with real runs.

Start at replies.py, which stores a reply and builds the ledger of a tree.

    claim_finder  finds sentences such as "all tests pass"
    attribution   decides which of the policy's checks such a sentence is about
    admission     finds where a reply says that something fails, or corrects a count
    judging       finds the runs that a reply is held to: its tree's, or its trial's
    rows          compares each claim with those runs
    on_the_way    finds the replies that led to the commits of a range
    lineage       follows work through commits, amends and rebases, by the reflogs
    ledger_text   prints the result, as text or JSON
    model_input   reads and stores a reply; `freeze` and `try` store their input with it too
"""
