"""`log` and `report`: the verdicts on many commits."""
