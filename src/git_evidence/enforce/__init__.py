"""What the pre-push and pre-receive hooks do with a push."""
