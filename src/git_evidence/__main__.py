"""Where the command starts. It imports only what was asked for, so the hooks never load click."""

import os
import sys

from git_evidence.system.startup import prepare_process


def main() -> None:
    prepare_process()
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"]:  # from a user's own hook, or a shim whose installation has moved
        from git_evidence import hook

        sys.exit(hook.main(arguments[1:]))
    if arguments[:2] == ["agent", "hook"] and not {"-h", "--help"} & set(arguments):
        from git_evidence.agents import dispatch

        os._exit(dispatch.main(arguments[2:]))  # it has closed and flushed all that it used
    from git_evidence import cli

    cli.main()


if __name__ == "__main__":
    main()
