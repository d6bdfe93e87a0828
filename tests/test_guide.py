"""docs/guide.md, typed as it stands."""

import os
import re

from harness import PROJECT, Repo

BLOCK = re.compile(r"(?ms)^(`{3,})(sh|text)\n(.*?)^\1$")


def generic(text):
    text = text.replace(os.uname().nodename[:40], "kestrel")
    return " ".join(re.sub(r"\b[0-9a-f]{7,8}\b", "ID", text).split())


def test_the_guide_goes_from_a_failing_check_to_an_admitted_push(tmp_path):
    here, result = Repo(tmp_path), None
    for _, kind, block in BLOCK.findall((PROJECT / "docs/guide.md").read_text()):
        if kind == "sh":
            result = here.call("sh", "-ec", block, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
            assert result.code == block.endswith("# exit 1\n"), result
            here = Repo(tmp_path / "calc")
        else:
            assert all(generic(line) in generic(result.output) for line in block.split("\n")), (
                result
            )
    assert here.git("rev-parse", "HEAD") == Repo(tmp_path / "origin.git").git("rev-parse", "main")
    assert here.git("log", "-1", "--format=%s") == "Keep the fraction in mean"
