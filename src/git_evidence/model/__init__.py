"""Records, the policy, trust and the verdict's rules, as pure functions that do no I/O.

Start with `records` (what is stored), `policy` (what is asked for) and `verdict` (the rules that
hold the one to the other).
"""
