"""What the pre-push and pre-receive hooks do with a push.

`hooks` has one function for each. A push that is simply admitted is the common case, so what only
a refusal, publishing or a push of our own refs needs is imported when that happens.
"""
