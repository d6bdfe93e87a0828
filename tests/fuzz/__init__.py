"""Fuzz targets. Each module's `target(folder)` gives seeds, and a function that checks bytes."""

import importlib

TARGETS = (
    *("records", "notes", "policy", "signers", "pathspecs", "hook_input", "events", "patches"),
    *("bundles", "documents", "reports", "commands", "replies"),
)


def load(name):
    return importlib.import_module(f"{__name__}.{name}")
