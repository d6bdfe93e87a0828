"""Holds the requests to GitHub and GitLab, which cannot be run here, to their OpenAPI files."""

import json
import re

import pytest
import yaml
from harness import PROJECT, TOOLS, need, need_package

GITHUB = [TOOLS / "github-api" / name for name in ("api.github.com.json", "ghes-3.19.json")]
#: GitLab's doc/api/openapi/openapi_v2.yaml, which is in no package.
GITLAB = PROJECT.parent / "shared/forge-apis/gitlab.yaml"
#: The fields that we read from each answer.
READ = {
    "/repos/{owner}/{repo}": ["id"],
    "/repos/{owner}/{repo}/statuses/{sha}": [],
    "/repos/{owner}/{repo}/commits/{ref}/status": [
        *("sha", "statuses.context", "statuses.state", "statuses.description")
    ],
    "/api/v4/projects/{id}": ["id"],
    "/api/v4/projects/{id}/statuses/{sha}": [],
    "/api/v4/projects/{id}/repository/commits/{sha}": ["id"],
    "/api/v4/projects/{id}/repository/commits/{sha}/statuses": [
        *("id", "name", "status", "description")
    ],
}


class Description:
    """An OpenAPI file of version 2, as GitLab's is, or of version 3."""

    def __init__(self, path):
        text = path.read_bytes()
        self._root = json.loads(text) if path in GITHUB else yaml.load(text, yaml.CSafeLoader)

    def assert_allows(self, request):
        """Check a request, and the fields that we read from its answer. Return its path's name."""
        from jsonschema import validate

        name = self._path_name(request.path.removeprefix("/api/v3"))
        operation = self._root["paths"][name][request.method.lower()]
        parameters = [self._resolve(one) for one in operation["parameters"]]
        in_query = {
            one["name"]: one.get("schema", one) for one in parameters if one["in"] == "query"
        }
        for key, text in request.query.items():
            kind = in_query[key]["type"]
            validate(text if kind == "string" else json.loads(text), {"type": kind})
        if request.body:
            body = operation.get("requestBody") or next(p for p in parameters if p["in"] == "body")
            validate(request.body, self._schema(body) | {"additionalProperties": False})
            assert request.headers["content-type"] == "application/json"
        for field in READ[name]:
            schema = self._schema(operation["responses"]["200"])
            for key in field.split("."):
                schema = self._resolve(
                    self._resolve(schema.get("items", schema))["properties"][key]
                )
        return name

    def _path_name(self, path):
        patterns = {name: re.sub(r"\{\w+\}", "[^/]+", name) for name in READ}
        (name,) = (name for name, pattern in patterns.items() if re.fullmatch(pattern, path))
        return name

    def _schema(self, part):
        return self._resolve(part.get("content", {}).get("application/json", part)["schema"])

    def _resolve(self, part):
        if "$ref" not in part:
            return part
        found = self._root
        for key in part["$ref"].split("/")[1:]:
            found = found[key]
        return found


@pytest.mark.external
@pytest.mark.parametrize(
    ("forge", "files", "prefix"),
    [
        ("github", GITHUB, "/repos/"),
        pytest.param(
            *("gitlab", [GITLAB], "/api/v4/"),
            marks=pytest.mark.skipif(not GITLAB.exists(), reason="needs GitLab's API description"),
        ),
    ],
    indirect=["forge"],
)
def test_every_request_fits_the_published_description(topic, forge, files, prefix):
    need_package("jsonschema")
    need(files[0].exists(), "@octokit/openapi")
    optional = {"run": "false", "required": False}
    topic.policy(tests={"run": "true", "witnesses": 2}, lint="true", fuzz=optional)
    topic.evidence("run", "tests", "lint", "fuzz")
    topic.push_ungated()
    topic.sync()
    topic.commit(files={"app.txt": "untested\n"})
    topic.push_ungated()
    topic.verify("--post-status")
    topic.evidence("doctor")
    assert len({status["state"] for status in forge.posted}) == (4 if forge.kind == "gitlab" else 3)
    for description in map(Description, files):
        used = set(map(description.assert_allows, forge.requests))
        assert used == {name for name in READ if name.startswith(prefix)}
