"""`stamp` and `ledger`: compares the claims in a model's reply with real runs."""
