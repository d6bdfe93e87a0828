"""`freeze`, `try` and `prove`: tests a patch in a clean copy."""
