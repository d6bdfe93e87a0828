"""Every call that differs by operating system, so that a port changes this package alone."""
