"""`init`, `install` and `uninstall`: writes a first policy and puts the hooks in place."""
