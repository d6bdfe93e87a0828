"""docs/guide.md, typed as it stands."""

from harness import Repo
from harness.manual import runs


@runs("guide.md", blocks=...)
def test_the_guide_goes_from_a_failing_check_to_an_admitted_push(tmp_path, blocks):
    here, result = Repo(tmp_path), None
    for block in blocks:
        if block.language == "sh":
            script = f"exec 2>&1\n{block.text}"
            result = here.call("sh", "-ec", script, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
            assert result.code == script.endswith("# exit 1\n"), result
            here = Repo(tmp_path / "calc")
        else:
            block.shows(result.stdout)
    assert here.git("rev-parse", "HEAD") == Repo(tmp_path / "origin.git").git("rev-parse", "main")
    assert here.git("log", "-1", "--format=%s") == "Keep the fraction in mean"
