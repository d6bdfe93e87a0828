"""The rules by which `init` proposes checks: a module for each ecosystem.

Each has a function `propose`, from a `Project` (a listing of files) to `Finding`s. None does any
I/O of its own. `survey` applies them to a repository and its subprojects, and names the checks.
"""
