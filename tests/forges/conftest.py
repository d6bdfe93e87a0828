import os

import pytest
from harness import SWITCHED, template
from harness.forge import TOKEN, TOKEN_VARIABLES, LoopbackForge, posters


@pytest.fixture
@template
def topic(repo):
    """A clone on an untested topic, whose remote has a main with the check `tests`."""
    repo.policy(tests=SWITCHED)
    repo.passes()
    assert repo.push().admitted
    repo.git("remote", "set-head", "origin", "main")
    repo.git("switch", "-qc", "fix/parser")
    repo.commit(files={"app.txt": "two\n"})
    return repo


@pytest.fixture
def start_forge(topic, monkeypatch):
    """Gives a function that starts a forge for `topic`, and sets the clone up for it."""
    started = []
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)

    def start(kind, tls=None):
        started.append(LoopbackForge(kind, topic.remote, tls))
        monkeypatch.setenv(TOKEN_VARIABLES[kind], TOKEN)
        started[-1].serve(topic)
        return started[-1]

    yield start
    for process in posters(topic):
        process.kill()
    for forge in started:
        forge.close()


@pytest.fixture
def forge(request, start_forge):
    """GitHub Enterprise Server, unless the test is parametrized with another kind."""
    return start_forge(getattr(request, "param", "github"))
