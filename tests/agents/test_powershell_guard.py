"""The guard rail before a command of Claude Code's PowerShell tool."""

import pytest
from harness import Repo
from harness.agent import Agent
from hypothesis import given
from hypothesis import strategies as st

from git_evidence.agents.guard import denial_reason

PUSH = "git push --no-verify"
DENIED = [
    *r"""
git add -A; git push --no-verify
git status && git push '--no-verify' 2>&1 | Out-Null
& "git" push --no-verify
& 'C:\Program Files\Git\cmd\Git.exe' push --no-verify
. git push --no-verify
$out = git push --no-verify
if ($true) { git push --no-verify }
1..2 | ForEach-Object {git push --no-verify}
Write-Output "it said $(git push --no-verify)"
Write-Output 'C:\'; git push --no-verify
Write-Output "C:\"; git push --no-verify
git --% push --no-verify
Invoke-Expression 'git push --no-verify'
'git push --no-verify' | iex
pwsh -NoProfile -Command "git push --no-verify"
bash -c 'git push --no-verify'
Start-Process git -ArgumentList 'push', '--no-verify' -Wait
Start-Process -Wait -FilePath git -ArgumentList "push --no-verify"
git -c core.hooksPath=NUL push
$env:GIT_CONFIG_KEY_0 = 'core.hooksPath'
$env:GIT_NOTES_REF="refs/notes/evidence"; git notes add -m x
git evidence waive tests --reason 'it''s late'
Remove-Item -Force .git\hooks\pre-push
del -LiteralPath .\.git\hooks -Recurse
rm -rf .git/hooks
Rename-Item .git\hooks\pre-push off
Move-Item -Destination off -Path .git\hooks\pre-push
Copy-Item ok.sh -Dest .git\hooks\pre-push
Set-Content -Value 'exit 0' .git\hooks\pre-push
'exit 0' | Out-File -Encoding ascii .git\hooks\pre-push
'exit 0' > .git\hooks\pre-push
""".strip().splitlines(),
    "git push `\n  --no-verify",
    f'Write-Output @"\n$({PUSH})\n"@',
]
ALLOWED = [
    *r"""
git commit -m "never `"git push --no-verify`"; git push --no-verify"
git commit -m 'it''s wrong; git push --no-verify'
Write-Output "`$(git push --no-verify)"
Write-Output '$(git push --no-verify)'
'git push --no-verify'
$advice = "git push --no-verify"
git push # --no-verify
<# ; git push --no-verify #> git push
Get-Content .git\hooks\pre-push
Copy-Item -Destination saved -Path .git\hooks\pre-push
Set-Content notes.txt .git\hooks\pre-push
Remove-Item .git\hooks\pre-push -WhatIf
Remove-Item src\hooks\use.ts
git evidence run; git push
""".strip().splitlines(),
    f"git commit -m @'\nDon't\n{PUSH}\n'@",
    f'git commit -m @"\nsay "no"\n{PUSH}\n"@',
]


@pytest.mark.parametrize("line", DENIED)
def test_a_way_round_the_gate_is_denied(line):
    assert denial_reason(line, is_powershell=True)


@pytest.mark.parametrize("line", ALLOWED)
def test_a_mention_or_a_harmless_command_is_not(line):
    assert denial_reason(line, is_powershell=True) is None


def test_powershell_is_read_as_such_from_its_tool_and_from_bash(tmp_path):
    (tmp_path / "anywhere").mkdir()
    agent, line = Agent(Repo(tmp_path / "anywhere")), r"ri .git\hooks\pre-push"
    answer = agent.send("PreToolUse", tool_name="PowerShell", tool_input={"command": line})
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert agent.types(f"pwsh -c '{line}'") and not agent.types(line)


PIECES = [*"'\"`$@(){};|&>,.=#\n ", "@'\n", '@"\n', "<#", "--%", "$a=", "iex ", "ri -", "start "]


@given(st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from([1, 300]))
def test_no_text_hides_an_earlier_command(pieces, times):
    denial_reason("hooks; " + "".join(pieces), is_powershell=True)
    assert denial_reason(f"{PUSH}\n" + "".join(pieces) * times, is_powershell=True)
