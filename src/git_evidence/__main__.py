"""Where the command starts. The hooks leave here, before click is imported."""

import gc
import os
import signal
import sys


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":  # the policy is UTF-8, and names files and programs
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if our caller ignored it, exit codes are lost
    gc.set_threshold(100_000)  # records hold no cycles, and a long range makes many of them
    code = _exit_code(sys.argv[1:])
    gc.freeze()  # or Python looks through them all again on its way out
    sys.exit(code)


def _exit_code(arguments: list[str]) -> int:
    if arguments[:1] == ["hook"]:  # from a user's hook, or a shim whose installation has gone
        from git_evidence import hook

        return hook.main(arguments[1:])
    if arguments[:2] == ["agent", "hook"] and not {"-h", "--help"} & set(arguments):
        from git_evidence.agents.dispatch import main as agent_hook

        os._exit(agent_hook(arguments[2:]))  # it has closed and flushed all that it used
    from git_evidence.cli import exit_code

    return exit_code()


if __name__ == "__main__":
    main()
