"""Where the pre-push and pre-receive hooks start. Installed shims look for this file.

Every push pays for what this imports, so it loads no third-party library. Most of its own modules
are imported while git starts up, which hides some of that time.
"""

import sys
from collections.abc import Sequence

from git_evidence.git.read_only_repository import open_repository
from git_evidence.model.errors import EvidenceError, PushRejected
from git_evidence.model.hints import Hint, evidence
from git_evidence.system.signal_numbers import CTRL_C_EXIT_CODE


def main(arguments: Sequence[str]) -> int:
    """Judge the push on standard input, and return the exit code. Nothing is left open.

    The arguments are the hook's name, the path of the shim, and those that git gave the shim.
    """
    try:
        name, shim, remote, *url_words = [*arguments, *[""] * (3 - len(arguments))]
        if name != "pre-receive" and (name != "pre-push" or not url_words):
            hint = Hint(evidence("install"))
            raise EvidenceError("the hook got other arguments than git gives", hint)
        stdin = sys.stdin.buffer.read()
        with open_repository(while_git_starts=_import_hooks) as repo:
            from git_evidence.enforce.hooks import pre_push, pre_receive

            if name == "pre-receive":
                return pre_receive(repo, shim, stdin)
            return pre_push(repo, shim, remote, " ".join(url_words), stdin)  # lefthook splits URLs
    except KeyboardInterrupt:
        return CTRL_C_EXIT_CODE
    except Exception as error:
        from git_evidence.enforce.push_text import gate_error_lines, rejection_lines
        from git_evidence.system.terminal import print_lines

        if isinstance(error, PushRejected):
            print_lines(rejection_lines(error))
            return 1
        print_lines(gate_error_lines(error))
        return 2


def _import_hooks() -> None:
    import git_evidence.enforce.hooks  # noqa: F401
