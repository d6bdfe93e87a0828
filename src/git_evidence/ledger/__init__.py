"""`stamp` and `ledger`: compare the claims in a model's reply with real runs.

Start at replies.py, which stores a reply and builds the ledger of a tree.

    claim_finder  finds sentences such as "all tests pass"
    attribution   decides which of the policy's checks such a sentence is about
    rows          compares each claim with the receipts
    ledger_text   prints the result, as text or JSON
    model_input   reads and stores a reply; `freeze` and `try` store their input with it too
"""
