"""Records, the policy, trust and the verdict's rules, as pure functions that do no I/O.

Start with `records` (what is stored), `policy` (what is required) and `verdict` (whether the
records meet the policy). `fields` gives records their typed fields, and `errors` and `hints` hold
what a user is told when something fails.
"""
