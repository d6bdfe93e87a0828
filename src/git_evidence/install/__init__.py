"""`init`, `install` and `uninstall`: write a first policy, and put the hooks in place.

Start at `installer`, which chooses how to install the pre-push hook: in the repository's own hooks
folder (`hook_slot`), or in a folder of ours that git is pointed to (`redirect`), and with a standby
script if lefthook is in use (`lefthook`). `manifest` records each change so that it can be undone.
`server_hook` installs the pre-receive hook, and `first_policy` serves `init`, with the rules in
`ecosystems`.
"""
