"""Records, the policy, trust and the verdict, as pure functions."""
