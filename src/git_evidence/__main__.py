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
    if arguments[:1] == ["push"] and not _asks_for_push_help(arguments[1:]):
        from git_evidence.push import command

        sys.exit(command.main(arguments[1:]))
    from git_evidence import cli

    cli.main()


def _asks_for_push_help(words: list[str]) -> bool:
    from git_evidence.model.push_arguments import parse_push_arguments

    return parse_push_arguments(words).asks_for_help


if __name__ == "__main__":
    main()
