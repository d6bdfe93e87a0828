"""A forge that is busy, down or strange never fails a command, and `doctor` says what happened."""

import time
from email.utils import formatdate

import pytest
from harness import wait_for
from harness.doctor import assert_finds, assert_healthy
from harness.forge import TOKEN, posters, push_and_wait

from git_evidence.forges.client import Answer
from git_evidence.forges.gitea import Gitea
from git_evidence.forges.github import GitHub
from git_evidence.forges.gitlab import GitLab

GREEN = {"evidence": "success", "evidence/tests": "success"}
NOW = 1_800_000_000


@pytest.fixture
def tested(topic):
    topic.passes()
    return topic.git("rev-parse", "HEAD")


@pytest.mark.parametrize(
    ("kind", "code", "headers", "message", "seconds"),
    [
        (GitHub, 403, {"retry-after": "7", "x-ratelimit-remaining": "0"}, "", 7),
        (GitHub, 403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": NOW + 99}, "", 100),
        (GitHub, 403, {"x-ratelimit-reset": NOW + 999}, "a secondary rate limit", 60),
        (GitHub, 429, {"x-ratelimit-remaining": "9", "x-ratelimit-reset": NOW + 999}, "", 60),
        (GitHub, 403, {"x-ratelimit-remaining": "9"}, "Resource not accessible", None),
        (GitLab, 429, {"ratelimit-reset": NOW + 29}, "", 30),
        (GitLab, 409, {}, "", None),
        (Gitea, 503, {"retry-after": formatdate(NOW + 5, usegmt=True)}, "", 5),
        (Gitea, 429, {"retry-after": "soon"}, "", 60),
        (Gitea, 429, {"retry-after": "9" * 999, "date": "today"}, "", 60),
    ],
)
def test_a_pause_is_as_long_as_the_forge_asks_by_its_own_clock(
    kind, code, headers, message, seconds
):
    headers = {"date": formatdate(NOW, usegmt=True)} | {k: str(v) for k, v in headers.items()}
    answer = Answer(code, headers, {"message": message})
    assert kind(None, None, None, None).seconds_to_wait(answer) == seconds


@pytest.mark.slow
@pytest.mark.parametrize(
    ("forge", "answer", "seconds"),
    [
        ("github", (403, {"message": "a secondary rate limit"}, {"Retry-After": 2}), 2),
        ("gitlab", (409, {"message": "Another update is in progress"}), 1),
    ],
    indirect=["forge"],
)
def test_the_poster_tries_again_after_the_pause(topic, forge, tested, answer, seconds):
    forge.answer_next(answer)
    assert push_and_wait(topic).admitted and forge.states(tested) == GREEN
    refused = [request.method for request in forge.requests].index("POST")
    assert forge.requests[refused + 1].time - forge.requests[refused].time >= seconds
    assert "with the token from" in assert_healthy(topic)


@pytest.mark.slow
def test_a_write_whose_answer_was_lost_is_not_repeated(topic, forge, tested):
    def write_and_fail(request):
        if request.method == "POST" and not forge.posted:
            forge.answer(request)
            return 502, b"<html>Bad Gateway</html>"
        return None

    forge.interfere = write_and_fail
    assert push_and_wait(topic).admitted
    assert [status["context"] for status in forge.posted] == list(GREEN)


@pytest.mark.slow
def test_during_a_rate_limit_no_command_sends_a_request(topic, forge, tested):
    limit = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 900}
    forge.answer_next((403, {"message": "API rate limit exceeded"}, limit), method="GET")
    assert topic.push().admitted
    wait_for(lambda: any((topic.path / ".git/evidence/statuses").glob("*")))
    assert "run the command again in" in topic.sync().stderr
    assert "rate limit exceeded" in assert_finds(topic, "status-unposted").stderr
    assert len(forge.requests) == 1 and len(posters(topic)) == 1


@pytest.mark.slow
def test_a_forge_that_is_down_fails_nothing(topic, forge, tested):
    forge.close()
    assert topic.push().admitted
    assert "did not answer" in topic.sync().stderr
    assert "did not answer" in assert_finds(topic, "status-forge").stderr


def test_a_token_that_may_only_read_is_reported_until_sync_has_posted(topic, forge, tested):
    forge.answer_next((403, {"message": f"{TOKEN} \x1b[2J may not write"}))
    assert push_and_wait(topic).admitted and forge.posted == []
    result = assert_finds(topic, "status-unposted")
    assert "[redacted] \\x1b[2J may not write" in result.stderr
    assert topic.call("grep", "-r", TOKEN, "..").code == 1
    topic.follow(result)
    assert forge.states(tested) == GREEN
    assert_healthy(topic)


@pytest.mark.slow
@pytest.mark.parametrize("forge", ["github", "gitlab", "gitea"], indirect=True)
def test_an_answer_of_another_shape_is_a_warning(topic, forge, tested):
    topic.push_ungated()
    for body in (b"<html>Sign in</html>", [7], {"sha": tested, "id": tested, "statuses": [7]}):
        forge.interfere = lambda request, body=body: (200, body)
        assert "does not answer as" in topic.sync().stderr
    assert_finds(topic, "status-forge")


@pytest.mark.slow
def test_a_repository_that_the_token_cannot_see_is_not_taken_for_a_rejected_push(
    topic, forge, tested
):
    forge.interfere = lambda request: (404, {"message": "Not Found"})
    assert push_and_wait(topic).admitted
    assert "answered 404" in assert_finds(topic, "status-token").stderr
    forge.interfere = lambda request: None
    assert_finds(topic, "status-unposted")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "value"),
    [("postStatus", "yes please"), ("forge", "svn"), ("forgeUrl", "https://me:hunter2@host/a/b")],
)
def test_a_mistyped_setting_stops_no_push_and_no_sync(topic, forge, tested, name, value):
    topic.git("config", f"evidence.{name}", value)
    assert push_and_wait(topic).admitted
    warned, result = topic.sync().stderr, topic.evidence("doctor", "--json")
    assert f"evidence.{name}".lower() in warned.lower() and forge.requests == []
    assert [problem["kind"] for problem in result.json["problems"]] == ["setting-invalid"]
    assert "hunter2" not in warned + result.output
