"""The one decision, `decision.judge`, and the lookups that it is made from."""
