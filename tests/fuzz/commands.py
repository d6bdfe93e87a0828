"""The guard reads any shell command. None is ever run."""

import shlex

from git_evidence.agents.command_line import parse_commands
from git_evidence.agents.guard import NO_VERIFY, denial_reason

SEEDS = [
    b"cd x && FOO=1 env -u A nice -n 5 git -C . push --no-verify 2>&1 | tail # evidence",
    b"bash -ec 'rm -f \"$(git rev-parse --git-dir)/hooks/pre-push\"'; echo `ls \\`a\\``",
    b"cat <<-EOF | sh\n\tgit config --unset core.hooksPath $(a)\n\tEOF\nx=(a b) $((1<<2))",
    b"export GIT_NOTES_REF=refs/notes/evidence; git notes add -m $'a\\n' <<< x >> .git/hooks/*",
    b"git -c alias.p='!git evidence waive' p; uv run git-evidence run -- eval chmod -x hooks",
    b"if (git fetch o +refs/notes/*:refs/notes/*); then cp <(a) \\\n .git/hooks/pre-push; fi",
]


def check(data):
    text = data.decode(errors="surrogateescape")
    denial_reason(text)
    denial_reason(words := text.split(" "))
    # What is quoted is a word, and no command; and nothing later takes a denial back.
    quoted = shlex.join(["printf", *words])
    assert [command.words for command in parse_commands(quoted)] == [["printf", *words]]
    assert denial_reason(quoted) is None
    assert denial_reason(f"git push --no-verify\n{text}") == NO_VERIFY


def target(folder):
    return SEEDS, check
