"""Calling `doctor`, and typing the fixes that it gives."""

ARTIFACTS = "refs/evidence/artifacts"
HOOK = ".git/hooks/pre-push"


def assert_healthy(repo, **options):
    result = repo.evidence("doctor", **options)
    assert result.code == 0 and result.stderr == "", result
    return result.stdout


def assert_finds(repo, *kinds, **options):
    result = repo.evidence("doctor", "--json", **options)
    assert [one["kind"] for one in result.json["problems"]] == list(kinds), result
    assert result.code == 1 and not result.json["healthy"]
    assert result.hint() == result.json["problems"][0]["fix"]
    return result


def assert_hint_repairs(repo, kind, saying=""):
    result = assert_finds(repo, kind)
    assert saying in result.json["problems"][0]["cause"], result
    repo.follow(result)
    return assert_healthy(repo)


def delete_object(repo, name):
    (repo.path / ".git/objects" / name[:2] / name[2:]).unlink()
