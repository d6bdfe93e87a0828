"""RECEIPT.json."""

import json

import pytest
from harness import Repo, report, sha256, writes

GOOD = {
    "started_at": "2026-01-02T03:04:05Z",
    "cwd": "/gone/café",
    "git_head": "UNSET",
    "command": ["pytest", "-q"],
    "exit_code": 0,
    "output_file": "junit.xml",
    "output_sha256": sha256("report"),
    "host_class": "free-server",
    "model_channel": "free-model",
}


@pytest.fixture
def inspect(tmp_path):
    """Outside any repository."""

    def call(content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        return Repo(tmp_path).evidence("inspect", Repo(tmp_path).write("RECEIPT.json", data))

    return call


def test_it_has_the_nine_fields_and_its_hash_is_recomputed(plain):
    plain.commit(files={"web/x": ""})
    command = writes("out/a", "one")
    receipt = plain.at("web").receipt(
        "--output", "out/a", "--model-channel", "local", "--", *command
    )
    path = plain.export("--format", "receipt")
    assert path.name == "RECEIPT.json" and json.loads(path.read_text()) == {
        **{key: receipt[key] for key in ("started_at", "cwd", "command", "exit_code")},
        "git_head": receipt["commit"],
        "host_class": "laptop",
        "model_channel": "local",
        "output_file": "out/a",
        "output_sha256": sha256("one"),
    }
    assert plain.evidence("inspect", path, "--json").json["verified"] == ["output_sha256"]
    plain.write("web/out/a", "two")
    assert plain.evidence("inspect", path).code == 1


@pytest.mark.slow
def test_a_report_stands_in_for_outputs_and_a_link_is_not_written_through(plain):
    plain.passes("--junit", "r.xml", "--", *writes("r.xml", report("")))
    (plain.path / "RECEIPT.json").symlink_to("app.txt")
    assert plain.evidence("inspect", plain.export("--format=receipt")).code == 0
    assert (plain.path / "app.txt").read_text() == "one\n"


@pytest.mark.slow
def test_several_outputs_are_hashed_as_a_manifest(plain):
    plain.passes("--output", "?.o", "--", "sh", "-c", "printf b > b.o; printf a > a.o")
    fields = plain.evidence("export", "--format", "receipt", "-o", "-").json
    assert fields["output_sha256"] == sha256(f"{sha256('a')}  a.o\n{sha256('b')}  b.o")
    assert plain.evidence("inspect", plain.export("--format=receipt"), "--json").json["verified"]


@pytest.mark.slow_variants
@pytest.mark.parametrize("script", ["touch out; exit 3", "true", "touch out; echo >> app.txt"])
def test_what_did_not_pass_does_not_read_as_a_pass(plain, script):
    plain.evidence("run", "--output", "out", "--", "sh", "-c", script)
    assert "will reject it" in plain.evidence("export", "--format", "receipt").stderr
    assert plain.evidence("inspect", "RECEIPT.json").code == 1


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_it_is_read_as_any_editor_or_powershell_saves_it(inspect, tmp_path, encoding):
    (tmp_path / "junit.xml").write_text("report")
    shouted = {key: GOOD[key].upper() for key in ("output_sha256", "host_class")}
    text = json.dumps(GOOD | shouted, indent=4, ensure_ascii=False).replace("\n", "\r\n")
    saved = inspect(f"\r\n{text}\r\n".encode(encoding))
    assert (
        saved.code == 0 and saved.output == inspect(GOOD).output and "recomputed: 1" in saved.stdout
    )


@pytest.mark.slow_variants
@pytest.mark.parametrize(
    "change",
    [
        *({"host_class": "cloud"}, {"model_channel": None}, {"exit_code": 1}, {"exit_code": False}),
        *({"exit_code": "0"}, {"output_sha256": "UNSET"}, {"output_sha256": "abc"}),
        *({"command": []}, {"command": "pytest -q"}, {"command": ["\ud800"]}, {"cwd": {}}),
    ],
    ids=str,
)
def test_a_wrong_field_is_rejected_by_name(inspect, change):
    found = inspect(GOOD | change)
    assert found.code == 1 and next(iter(change)) in found.stderr


@pytest.mark.slow
def test_what_is_missing_or_no_receipt_is_rejected(inspect, plain):
    for field in GOOD:
        found = inspect({key: value for key, value in GOOD.items() if key != field})
        assert found.code == 1 and f"{field} is missing" in found.stderr
    for data in (b"", b"[]", b"{", b"\xff\xfe\0", b"[" * 100_000, b'{"a": NaN}'):
        assert inspect(data).code == 1
    assert plain.evidence("inspect", "gone.json").code == 1


def test_it_cannot_choose_a_file_outside_its_folder(plain, tmp_path):
    (tmp_path / "private").write_text("report")
    for fields in ({"output_file": "../private"}, {"output_file": "private", "cwd": str(tmp_path)}):
        path = plain.write("RECEIPT.json", json.dumps(GOOD | fields))
        assert "not recomputed" in plain.evidence("inspect", path).stdout


@pytest.mark.slow_variants
@pytest.mark.parametrize("head", ["HEAD", "short", "UNSET", "f" * 40])
def test_it_can_be_imported_and_shown_and_never_admits_a_push(repo, head):
    commit = repo.git("rev-parse", "HEAD")
    fields = GOOD | {"git_head": {"HEAD": commit, "short": commit[:9]}.get(head, head)}
    path = repo.write("../RECEIPT.json", json.dumps(fields))
    first, second = (repo.evidence("import", path, "--json").json for _ in range(2))
    assert (first["new"], second["new"]) == (1, 0)
    shown = repo.show()
    assert [r["id"] for r in shown["receipts"]] == [first["receipt"]] and not shown[
        "unreadable_lines"
    ]
    assert "it ran once, on its free-server host only" in repo.evidence("show").stdout
    assert sum(shown["claims"].values()) == (head in ("HEAD", "short"))
    assert repo.push().refused and repo.evidence("replay", first["receipt"], "--yes").code == 2
    assert repo.evidence("export", first["receipt"], "--format=receipt", "-o-").json == fields


def test_the_default_path_leaves_the_tree_as_it_was_tested(plain):
    plain.policy(tests={"run": writes("out", "one"), "outputs": ["out"]})
    plain.passes()
    plain.write(".git/info/exclude", "# no newline")
    plain.export("--format", "receipt")
    assert plain.evidence("status").code == 0 and "RECEIPT" not in plain.git("status", "-s")
    placed = plain.evidence("export", "--format", "receipt", "-o", "mine.json")
    assert plain.evidence("status").code == 1
    plain.follow(placed)
    assert plain.evidence("status").code == 0


class TestOutsideAnyRepository:
    def test_run_writes_one(self, tmp_path):
        folder = Repo(tmp_path)
        folder.git("config", "--global", "evidence.hostClass", "free-server")
        folder.passes("--model-channel", "local", "--output", "out", "--", *writes("out", "one"))
        found = folder.evidence("inspect", "RECEIPT.json", "--json")
        assert found.code == 0 and found.json["fields"] == {
            "started_at": found.json["fields"]["started_at"],
            "cwd": str(tmp_path),
            "git_head": "UNSET",
            "command": writes("out", "one"),
            "exit_code": 0,
            "output_file": "out",
            "output_sha256": sha256("one"),
            "host_class": "free-server",
            "model_channel": "local",
        }

    @pytest.mark.slow
    @pytest.mark.parametrize(
        ("script", "code"),
        [("touch out; exit 3", 3), ("true", 1), ("touch out; sleep 60", 1), ("kill -9 $PPID", -9)],
    )
    def test_what_did_not_pass_is_rejected_and_outlives_a_retry(self, tmp_path, script, code):
        folder, passing = Repo(tmp_path), ["--output", "out", "--", "touch", "out"]
        folder.passes(*passing)
        options = ["--timeout", "1"] * ("sleep" in script) + ["--output", "out"]
        assert folder.call("git-evidence", "run", *options, "--", "sh", "-c", script).code == code
        assert folder.evidence("inspect", "RECEIPT.json").code == 1
        failure = (tmp_path / "RECEIPT.json").read_text()
        assert "RECEIPT-failed-1.json" in folder.passes(*passing).stderr
        assert (tmp_path / "RECEIPT-failed-1.json").read_text() == failure

    @pytest.mark.slow
    def test_another_file_of_that_name_is_not_overwritten(self, tmp_path):
        folder, passing = Repo(tmp_path), ["--output", "out", "--", "touch", "out"]
        other = folder.write("RECEIPT.json", '{"total": 12.5}')
        refused = folder.evidence("run", *passing)
        assert refused.code == 2 and "12.5" in other.read_text()
        folder.follow(refused)
        folder.passes(*passing)

    @pytest.mark.slow
    def test_a_report_decides_and_secrets_stay_out(self, tmp_path):
        secret = "s3cr3t-value-of-mine"
        command = [*writes("r.xml", report("failure")), secret]
        run = Repo(tmp_path).evidence(
            "run", "--json", "--junit", "r.xml", "--", *command, env={"API_TOKEN": secret}
        )
        assert run.code == 1 and run.json["fields"]["output_sha256"] == "UNSET"
        assert secret not in (tmp_path / "RECEIPT.json").read_text()
