"""Records, the policy and the verdict: pure functions on the standard library."""
