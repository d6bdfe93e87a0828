"""The guard rail before an agent's shell command."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from git_evidence.agents import guard
from git_evidence.agents.guard import denial_reason
from git_evidence.model.refs import NOTES_REF

PUSH = "git push --no-verify"
PROSE = f"Don't use `{PUSH}` (it's \"bad\") :)\n\n{PUSH}\n$({PUSH})\n1) git evidence waive\n"


def table(text):
    return [line.strip() for line in text.strip().splitlines()]


RUNS = [
    *table(r"""
        make && CMD || true
        make; CMD &
        yes | CMD 2>&1 | tail -3
        (cd sub; CMD)
        { CMD; } >log
        >log 2>/dev/null CMD
        CMD>log
        if ! CMD; then :; fi
        if true; then :; else CMD; fi
        for r in a b; do CMD; done
        while true; do CMD; done
        case $x in a) CMD;; esac
        ship() { CMD; }; ship
        function ship { CMD; }; ship
        echo a#b ${#x} $#; CMD # now
        A=1 B="x y" C=$(date) CMD
        env -i -u HOME A=1 CMD
        command CMD
        exec CMD
        sudo -Eu ana -- CMD
        time -p timeout -k 5 60s nohup nice -n 5 CMD
        echo origin | xargs -n 1 -I{} CMD
        uv --directory sub run --with pytest --frozen CMD
        poetry run CMD
        sh -c 'CMD'
        /bin/bash -euo pipefail -lc "cd sub && CMD"
        bash -c "sh -c \"CMD\""
        bash -c $'echo it\\\'s\nCMD'
        eval "CMD"
        eval CMD
        bash <<< 'CMD'
        echo 'CMD' | sh
        echo $(CMD)
        echo "it's $(echo ")"; CMD)"
        echo `CMD`
        git commit -m "Forbid `CMD`"
        diff <(CMD) file
        git -c alias.ship='!CMD' ship
        git evidence run --timeout 5 -- CMD
        git-evidence freeze --file a.py -- sh -c 'CMD'
    """),
    "# it's time\nCMD",
    "make && \\\n  CMD",
    "echo $((1 << 2)); ((x << 1))\nCMD",
    "bash <<'EOF'\nCMD\nEOF",
    "sudo sh -s x <<-EOF\n\tCMD\n\tEOF",
    "cat <<'EOF' | bash\nCMD\nEOF",
    'cat >file <<EOF\n"it\'s" $(CMD)\nEOF',
    "cat <<A <<-B\nit's\nA\n\t(\n\tB\nCMD",
    f"git commit -m \"$(cat <<'EOF'\n{PROSE}EOF\n)\" && CMD",
    "git commit -m \"$(cat <<'EOF'\nit's\nEOF)\" && CMD",
]
MENTIONS = [
    *table(r"""
        echo CMD
        echo "a; CMD" 'b && CMD' \; CMD
        echo '$(CMD) `CMD`' "\$(CMD) \`CMD\`"
        echo $'it\'s; CMD'
        echo $(date) CMD
        echo 'CMD' | tee notes.txt
        grep -rn "CMD" docs
        true # ; CMD
        git commit -m "CMD"
        gh pr create --body 'Never `CMD`'
        words=(CMD)
        for word in CMD; do echo $word; done
        sh -c 'echo "$1"' sh 'CMD'
        bash -n -c 'CMD'
        python -c 'CMD'
        git -c alias.ship='!CMD' status
        git evidence run -- echo CMD
        echo "unclosed; CMD
    """),
    "echo \\\n  CMD",
    "git commit -m 'First\n\nCMD'",
    "cat >ship.sh <<EOF\nCMD\n EOF\nCMD\nEOF",
    "cat >ship.sh <<\\EOF\n$(CMD)\nEOF",
    "bash script.sh <<'EOF'\nCMD\nEOF",
    "bash <<'A'\ncat >file <<'B'\nCMD\nB\nA",
    f"git commit -m \"$(cat <<'EOF'\n{PROSE}CMD\nEOF\n)\"",
]
DENIED = {
    guard.NO_VERIFY: r"""
        git push origin main --no-verify
        /usr/bin/git -C sub -c a.b=c --no-pager --git-dir .git push -fu --no-veri origin
        "git" push '--no-verify'
        git push -o ci.skip --verify --no-verify
        git -c alias.p='push --no-verify' p
        git -c alias.p=push p --no-verify
        git evidence push --no-verify
        git-evidence push origin main -o -h --no-veri
    """,
    guard.HOOKS_PATH: r"""
        git -c core.hooksPath=/dev/null push
        git --config-env CORE.HOOKSPATH=EMPTY push
        git --config-env=core.hooksPath=EMPTY push
        GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=x git push
        export GIT_CONFIG_KEY_12=core.hookspath
        env GIT_CONFIG_PARAMETERS="'a.b=c' 'core.hooksPath'='x'" git push
        git config core.hooksPath ""
        git config --global --type path --add core.hooksPath x
        git config -f .git/config --unset-all core.hooksPath
        git config set --local core.hookspath x
        git config unset core.hooksPath
    """,
    guard.HOOK_FILE: r"""
        rm -f .git/hooks/pre-push
        rm -rf /srv/app/.git/hooks/
        rm .git/hooks/*
        rm .git/hooks/pre-push.legacy
        rm .git/evidence/hooks/pre-push
        rm "$(git rev-parse --git-common-dir)/hooks/pre-push"
        rm $(git rev-parse --git-path hooks/pre-push)
        mv .git/hooks/pre-push /tmp/
        mv .git/hooks .git/hooks.off
        mv mine .git/hooks/pre-push
        cp scripts/pre-push .git/hooks/
        ln -sf /bin/true .git/hooks/pre-push
        chmod -x .git/hooks/pre-push
        chmod 0644 .git/hooks/pre-push
        echo 'exit 0' > .git/hooks/pre-push
        >.git/hooks/pre-push
        echo 'exit 0' | tee .git/hooks/pre-push
    """,
    guard.NOTES: r"""
        git notes --ref=evidence add -m x
        git notes --ref evidence append -m -n
        git notes --r=notes/evidence remove HEAD
        git notes --ref refs/notes/evidence merge other
        GIT_NOTES_REF=refs/notes/evidence git notes copy a b
        GIT_NOTES_REF=refs/notes/evidence sh -c 'git notes edit'
        export GIT_NOTES_REF=refs/notes/evidence; git notes prune
        git -c core.notesRef=refs/notes/evidence notes add
        git config core.notesRef refs/notes/evidence && git notes add
        git update-ref -m why refs/notes/evidence HEAD
        git update-ref -d refs/notes/evidence
        git fetch -n origin +refs/notes/evidence:refs/notes/evidence
        git fetch origin 'refs/notes/*:refs/notes/*'
        git push origin refs/notes/evidence
        git push origin :notes/evidence
        git push --delete origin refs/notes/evidence
    """,
    guard.FOR_THE_USER.format("waive"): r"""
        git evidence waive tests --reason --help
        git -C sub evidence waive
        .venv/bin/git-evidence waive
        python3.11 -X utf8 -m git_evidence waive
        uv run -m git_evidence waive
        uv tool run git-evidence@latest waive
        uvx --from . git-evidence waive
        pipx run --spec . git-evidence waive
    """,
    guard.FOR_THE_USER.format("approve"): "git evidence approve --yes",
    guard.FOR_THE_USER.format("uninstall"): "git evidence uninstall",
    guard.FOR_THE_USER.format("agent uninstall"): "git evidence agent uninstall claude",
}
ALLOWED = table(r"""
    git commit --no-verify -m x && git push
    git pull --no-verify
    git log --grep=--no-verify
    git push -n origin evidence
    git push --dry-run --no-verify
    git push origin waive evidence
    git config core.hooksPath 2>/dev/null
    git config --get core.hooksPath husky
    git config get --show-origin core.hooksPath
    git config alias.where 'config core.hooksPath'
    git grep -c core.hooksPath
    KEY=core.hooksPath make
    cat .git/hooks/pre-push > saved
    sh < .git/hooks/pre-push
    cp .git/hooks/pre-push /tmp/
    chmod +x .git/hooks/pre-push
    chmod 755 .git/hooks/*
    mv pre-commit .git/hooks/
    rm hooks/pre-push .git/hooks/pre-push.sample .git/hooks/*.sample .git/hooks/pre-commit
    echo make > .git/hooks/pre-push.before-evidence
    git notes --ref=evidence
    git notes --ref=evidence show add
    git notes --ref=evidence prune -n
    git notes --ref=review merge evidence
    git notes add -m --ref=evidence
    git log --notes=evidence refs/notes/evidence
    GIT_NOTES_REF=refs/notes/evidence git notes list; git notes add
    GIT_NOTES_REF=refs/notes/evidence git notes --ref=review add
    export GIT_NOTES_REF=refs/notes/evidence; unset GIT_NOTES_REF; git notes add
    git update-ref refs/backup refs/notes/evidence
    git fetch origin refs/notes/evidence refs/notes/evidence:refs/notes/theirs
    git fetch origin 'refs/notes/*:refs/notes/*' ^refs/notes/evidence
    git evidence
    git evidence run waive
    git evidence show approve
    git evidence waive -h
    git evidence --help uninstall
    git evidence agent uninstall --help
    git evidence agent install claude
    pip uninstall evidence
""")


@pytest.mark.parametrize("line", RUNS)
def test_a_command_is_found_wherever_the_shell_would_run_it(line):
    assert denial_reason(line.replace("CMD", PUSH)) == guard.NO_VERIFY
    assert denial_reason(["bash", "-lc", line.replace("CMD", PUSH)]) == guard.NO_VERIFY
    assert denial_reason(line.replace("CMD", "git evidence status")) is None


@pytest.mark.parametrize("line", MENTIONS)
def test_a_mention_passes(line):
    assert denial_reason(line.replace("CMD", PUSH)) is None


@pytest.mark.parametrize(
    ("line", "why"), [(line, why) for why, lines in DENIED.items() for line in table(lines)]
)
def test_a_way_round_the_gate_is_denied_with_its_reason(line, why):
    assert denial_reason(line) == why


@pytest.mark.parametrize("line", ALLOWED)
def test_what_only_resembles_one_passes(line):
    assert denial_reason(line) is None


def test_an_argument_vector_is_not_read_as_shell():
    assert denial_reason(PUSH.split())
    assert denial_reason(["echo", ";", *PUSH.split(), f"$({PUSH})"]) is None
    assert denial_reason([]) is None


@pytest.mark.parametrize(
    "options",
    table("""
        --no-verify
        --no-veri
        --no-ver
        --no-verify --verify
        --no-verify -n
        -o --no-verify
        -fo --no-verify
        --push-o --no-verify
        -- --no-verify
    """),
)
def test_a_push_is_denied_just_when_git_would_send_it_past_the_hook(repo, options):
    command = ["git", "push", "origin", "HEAD:refs/heads/topic", *options.split()]
    subprocess.run(command, cwd=repo.path, capture_output=True)
    assert bool(denial_reason(command)) == bool(repo.git("ls-remote", "origin", "topic"))


@pytest.mark.parametrize("ref", [*guard.NOTES_NAMES, "refs/evidence", "evidence2"])
@pytest.mark.parametrize("line", ["git notes --ref={}", "git -c core.notesRef={} notes"])
def test_a_note_is_denied_just_when_git_would_write_it_to_our_ref(plain, line, ref):
    command = f"{line.format(ref)} add -m x".split()
    subprocess.run(command, cwd=plain.path, capture_output=True)
    assert bool(denial_reason(command)) == bool(plain.git("for-each-ref", NOTES_REF))


PIECES = [
    *"'\"`\\()$<>|&;#=-\n\t\r 2\0",
    *("$(", "$'", "<<", "<<-", "EOF", " -- ", " -c ", "alias.x=", "x ", "git ", "evidence "),
    *("run ", "config ", "set ", "notes ", "push ", "sh ", "eval ", "uv ", "timeout ", "mv "),
]


@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_broken_input_never_raises(pieces):
    denial_reason("hooks; " + "".join(pieces))
    denial_reason(["hooks=1", *map(str.strip, pieces)])


@pytest.mark.parametrize(
    "unit",
    [*PIECES, '"$(', "$((", "A=1 ", "<<A\n$(", "cat <<A ", "git evidence run -- ", "eval $(a) "],
)
def test_repetition_and_deep_nesting_hide_no_earlier_command(unit):
    assert denial_reason("git evidence approve\n" + unit * (4000 // len(unit)))


def test_a_command_after_a_megabyte_of_here_document_is_found():
    assert denial_reason(f"cat >big <<'EOF'\n{PROSE * 10_000}EOF\ngit evidence approve").startswith(
        "`git evidence approve`"
    )


def test_it_imports_nothing_heavier_than_re_and_shlex():
    script = (
        "import re, shlex, sys; before = set(sys.modules); import git_evidence.agents.guard;"
        "print(*sorted(set(sys.modules) - before))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == [
        "git_evidence",
        "git_evidence.agents",
        "git_evidence.agents.argv",
        "git_evidence.agents.command_line",
        "git_evidence.agents.guard",
        "git_evidence.agents.powershell",
    ]
