import json

import pytest
from harness import files_in
from hypothesis import given
from hypothesis import strategies as st

from git_evidence.agents.json_text import JsonText

CLAUDE, GEMINI, CURSOR = ".claude/settings.json", ".gemini/settings.json", ".cursor/hooks.json"
FILES = {"claude": CLAUDE, "codex": ".codex/hooks.json", "gemini": GEMINI, "cursor": CURSOR}
OTHER = {"type": "command", "command": "./lint.sh"}
THEIRS = {
    "env": {"NAME": "Zoë", "URL": "https://example.com/*a*/"},
    "hooks": {"Stop": [{"hooks": [OTHER]}], "SessionStart": []},
    "model": "big",
}


def install(repo, agent="claude"):
    return repo.must("git", "evidence", "agent", "install", agent)


def uninstall(repo, agent="claude"):
    return repo.must("git", "evidence", "agent", "uninstall", agent)


def ours(agent="claude", timeout=60):
    return {"type": "command", "command": f"git evidence agent hook {agent}", "timeout": timeout}


def nested(start, shell, matcher, end, entry, others=()):
    group = {"hooks": [entry]}
    hooks = {start: [group], shell: [{"matcher": matcher, **group}], end: [group]}
    return {"hooks": hooks | {event: [group] for event in others}}


SUBAGENTS = ("SubagentStart", "SubagentStop")
EXPECTED = {
    "claude": nested(
        "UserPromptSubmit", "PreToolUse", "Bash|PowerShell", "Stop", ours("claude"), SUBAGENTS
    ),
    "codex": nested("UserPromptSubmit", "PreToolUse", "Bash", "Stop", ours("codex"), SUBAGENTS),
    "gemini": nested(
        "BeforeAgent", "BeforeTool", "run_shell_command", "AfterAgent", ours("gemini", 60_000)
    ),
    "cursor": {
        "version": 1,
        "hooks": {
            event: [{"command": "git evidence agent hook cursor", "timeout": 60}]
            for event in (
                "beforeSubmitPrompt",
                "beforeShellExecution",
                "afterAgentResponse",
                "stop",
            )
        },
    },
}


@pytest.mark.slow_variants
@pytest.mark.parametrize("agent", FILES)
def test_each_agent_gets_its_own_layout_once_and_uninstall_leaves_no_trace(plain, agent):
    plain.write("src/a.txt", "")
    before = files_in(plain.path)
    done, step = install(plain.at("src"), agent.upper()).stdout.splitlines()
    assert done == f"added the hooks to {FILES[agent]}" and "trust" in step
    assert "already" in install(plain, agent).stdout
    assert (plain.path / FILES[agent]).read_text() == json.dumps(EXPECTED[agent], indent=2) + "\n"
    uninstall(plain.at("src"), agent.title())
    assert "found no hooks" in uninstall(plain, agent).stdout
    assert files_in(plain.path) == before


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    "spell",
    [
        lambda value: json.dumps(value, indent=2, ensure_ascii=False) + "\n",
        lambda value: json.dumps(value, indent="\t"),
        lambda value: "\ufeff" + json.dumps(value, indent=4).replace("\n", "\r\n") + "\r\n",
        json.dumps,
    ],
    ids=["two spaces", "tabs and escapes", "BOM and CRLF", "one line"],
)
def test_the_users_settings_keep_their_content_order_spelling_and_mode(plain, spell):
    path = plain.write(CLAUDE, spell(THEIRS))
    path.chmod(0o600)
    before = files_in(path.parent)
    install(plain)
    hooks = THEIRS["hooks"] | EXPECTED["claude"]["hooks"]
    hooks["Stop"] = [{"hooks": [OTHER]}, {"hooks": [ours()]}]
    assert json.loads(path.read_bytes()) == THEIRS | {"hooks": hooks}
    assert path.read_bytes().decode() == spell(THEIRS | {"hooks": hooks})
    uninstall(plain)
    assert files_in(path.parent) == before


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("agent", "text"),
    [
        ("claude", '{\n  "allow": ["a", "b"],\n\n  "n" : 1.50, "s": "\\/\\""\n}\n'),
        ("gemini", '// top {\n{\n  /* "hooks": 1, */\n  "theme": "dark" // it\'s "late, ]\n}\n'),
        ("gemini", "{\r\n  // nothing yet\r\n}\r\n"),
        ("gemini", '{"hooks": {"enabled": true, "disabled": ["lint"]}}'),
        ("cursor", '{\n  "version": 1,\n  "hooks": {\n    "stop": [\n      // soon\n    ]\n  }\n}'),
        ("cursor", '{"version":1,"hooks":{"stop":[{"command":"./lint.sh"}]}}'),
    ],
)
def test_handwritten_files_and_legal_comments_come_back_byte_for_byte(plain, agent, text):
    path = plain.write(FILES[agent], text)
    install(plain, agent)
    written = path.read_bytes().decode()
    assert set(EXPECTED[agent]["hooks"]) <= set(json.loads(JsonText(written).code)["hooks"])
    uninstall(plain, agent)
    assert path.read_bytes().decode() == text


@given(st.lists(st.sampled_from(["", " ", "\n", " // a, ]\n", '/* " */']), min_size=8, max_size=8))
def test_no_layout_lets_an_edit_touch_another_value_or_a_comment(gaps):
    text = '{{"a":[{}[1]{},{}[2]{},{}[3]{}]{},"b":[{}]}}'.format(*gaps)
    for index in range(3):
        settings, left = JsonText(text), [[1], [2], [3]]
        del left[index]
        settings.remove(("a", index))
        settings.append(("a",), [4])
        settings.append(("b",), [5])
        assert json.loads(settings.code) == {"a": [*left, [4]], "b": [[5]]}
        assert settings.text.count("/") == text.count("/")


def test_an_adjusted_entry_is_not_doubled_and_its_neighbour_outlives_it(plain):
    adjusted = {**ours(timeout=5), "command": "'/my venv/git-evidence' agent hook claude"}
    group = {"hooks": [adjusted, OTHER, ours("codex")]}
    path = plain.write(CLAUDE, json.dumps({"hooks": {"Stop": [group], "SubagentStop": [group]}}))
    install(plain)
    assert json.loads(path.read_text())["hooks"]["Stop"] == [group]
    uninstall(plain)
    left = [{"hooks": [OTHER, ours("codex")]}]
    assert json.loads(path.read_text()) == {"hooks": {"Stop": left, "SubagentStop": left}}


def test_the_hooks_of_an_earlier_release_gain_what_they_lack(plain):
    entry = {**ours(), "command": "/opt/bin/git-evidence agent hook claude"}
    earlier = nested("UserPromptSubmit", "PreToolUse", "Bash", "Stop", entry)
    path = plain.write(CLAUDE, json.dumps(earlier))
    install(plain)
    upgraded = nested("UserPromptSubmit", "PreToolUse", "Bash", "Stop", entry, SUBAGENTS)
    upgraded["hooks"]["PreToolUse"].append({"matcher": "PowerShell", "hooks": [entry]})
    assert json.loads(path.read_text()) == upgraded
    assert "already" in install(plain).stdout
    uninstall(plain)
    assert not path.exists()


def test_a_command_that_runs_more_than_our_hook_is_left_with_a_warning(plain):
    entry = {"command": "./lint.sh && git evidence agent hook cursor"}
    text = json.dumps({"version": 1, "hooks": {"stop": [entry]}})
    path = plain.write(CURSOR, text)
    install(plain, "cursor")
    assert "warning: left a stop hook" in uninstall(plain, "cursor").stderr
    assert path.read_text() == text


@pytest.mark.slow
@pytest.mark.parametrize("text", ["{}\n", json.dumps(THEIRS)])
def test_a_link_stays_a_link(plain, text):
    target = plain.write("shared.json", text)
    (plain.path / ".claude").mkdir()
    (plain.path / CLAUDE).symlink_to("../shared.json")
    before = files_in(plain.path)
    install(plain)
    assert "agent hook claude" in target.read_text()
    uninstall(plain)
    assert files_in(plain.path) == before


@pytest.mark.slow
@pytest.mark.parametrize("text", ["", " \n", "\ufeff"])
def test_an_empty_file_counts_as_an_empty_object(plain, text):
    path, neighbour = plain.write(CLAUDE, text), plain.write(".claude/notes.md", "")
    install(plain)
    assert json.loads(path.read_bytes()) == EXPECTED["claude"]
    uninstall(plain)
    assert list(path.parent.iterdir()) == [neighbour]


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    ("agent", "content", "cause"),
    [
        ("claude", '{\n"a": 1,\n}', "line "),
        ("claude", '{"a": NaN}', "is not JSON"),
        ("claude", "{}".encode("utf-16"), "is not UTF-8"),
        ("claude", "{} // mine", "has comments"),
        ("codex", "/* mine */ {}", "has comments"),
        ("gemini", '{"env": {"a": 1, "a": 2}}', '"a" twice'),
        ("claude", "[]", "is not a JSON object"),
        ("claude", '{"hooks": null}', "not an object"),
        ("codex", '{"hooks": {"Stop": [{"command": "x"}]}}', "wrong shape"),
        ("cursor", '{"hooks": {"stop": {}}}', "wrong shape"),
        ("cursor", '{"version": 2}', "other than 1"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_left_alone(plain, agent, content, cause):
    folder = plain.write(FILES[agent], content).parent
    before = files_in(folder)
    for command in ("install", "uninstall"):
        result = plain.evidence("agent", command, agent)
        assert result.code == 2 and cause in result.stderr and "try again" in result.hint()
        assert FILES[agent] in result.stderr and files_in(folder) == before


def test_a_link_to_nothing_is_not_written_through(plain):
    (plain.path / ".claude").mkdir()
    (plain.path / CLAUDE).symlink_to("../missing")
    assert plain.evidence("agent", "install", "claude").code == 2
    assert not (plain.path / "missing").exists()


def test_install_warns_until_a_check_is_required(plain):
    assert install(plain).hint() == "git evidence init"
    plain.policy(tests={"run": ["true"], "required": False})
    assert "nothing to hold a turn to" in install(plain).stderr
    plain.policy(tests=["true"])
    assert install(plain).stderr == ""


def test_an_unknown_agent_is_a_usage_error_except_for_the_hook_where_2_would_block(plain):
    result = plain.evidence("agent", "install", "aider")
    assert result.code == 2 and "cursor" in result.stderr
    assert plain.evidence("agent", "hook", "aider", stdin=b"{}").code == 0
    assert "\\n" not in plain.evidence("agent", "install").stderr
