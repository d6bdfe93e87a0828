"""Completion, in the real shells."""

from pathlib import Path

import pytest
from harness import need, need_program


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_each_shells_script_asks_the_tool_for_completions(plain, shell):
    script = plain.must("git", "evidence", "completion", shell).stdout
    assert "_GIT_EVIDENCE_COMPLETE" in script


@pytest.mark.external
class TestCompletion:
    @pytest.fixture
    def project(self, plain):
        plain.policy(tests=["true"], lint=["true"])
        return plain

    def script(self, repo, shell):
        need_program(shell)
        return repo.write(f"../script.{shell}", repo.evidence("completion", shell).stdout)

    @pytest.mark.parametrize(
        ("line", "offered"),
        [("git evidence ver", "verify"), ("git -C . evidence run li", "lint")],
    )
    def test_bash_through_gits_own_completion(self, project, line, offered):
        gits = Path("/usr/share/bash-completion/completions/git")
        need(gits.exists(), "git's completion for bash")
        typing = f"COMP_LINE='{line}' COMP_POINT={len(line)} COMP_WORDS=({line})"
        program = (
            f"source {gits}; source '{self.script(project, 'bash')}'; {typing};"
            f"COMP_CWORD={line.count(' ')}; __git_wrap__git_main; echo ${{COMPREPLY[@]}}"
        )
        assert project.must("bash", "-c", program).stdout.split() == [offered]

    @pytest.mark.parametrize(
        ("line", "split", "offered"),
        [
            ("run tests:packages/a", "run tests : packages/a", ["packages/ab"]),
            ("log --check tests:", "log --check tests :", ["packages/ab", "packages/c"]),
            ("run tests:packages/c li", "run tests : packages/c li", ["lint"]),
            ("run tests: li", "run tests : li", ["lint"]),
        ],
    )
    def test_bash_splits_a_name_at_its_colon(self, project, line, split, offered):
        project.commit(files={"packages/ab/x": "", "packages/c/x": ""})
        project.policy(tests={"each": "packages/*", "run": "true"}, lint=["true"])
        program = (
            f"source '{self.script(project, 'bash')}'; COMP_WORDBREAKS=': ';"
            f"COMP_LINE='git-evidence {line}' COMP_WORDS=(git-evidence {split});"
            f"COMP_CWORD={len(split.split())}; _git_evidence; echo ${{COMPREPLY[@]}}"
        )
        assert project.must("bash", "-c", program).stdout.split() == offered

    @pytest.mark.parametrize("line", ["git-evidence run li", "git evidence run li"])
    def test_fish(self, project, line):
        program = f"source '{self.script(project, 'fish')}'; complete -C '{line}'"
        assert project.must("fish", "-c", program).stdout.split() == ["lint"]

    def test_zsh_in_a_terminal(self, project):
        project.commit(files={"packages/a/x": ""})
        project.policy(tests={"each": "packages/*", "run": "true"}, lint=["true"])
        program = f"""
            zmodload zsh/zpty; zpty shell zsh -f
            zpty -w shell "autoload compinit; compinit -uD; source '{self.script(project, "zsh")}'"
            zpty -w shell $'git evidence run li\\ttests:p\\t\\C-aecho typed:'
            zpty -w shell exit
            zpty -r shell
        """
        typed = project.must("zsh", "-fc", program).stdout
        assert "typed:git evidence run lint tests:packages/a" in typed
