"""Where a token comes from, and that it goes to no other host. Nothing here leaves loopback."""

import os
import ssl

import pytest
from harness import TOOLS, need, need_package, wait_for
from harness.doctor import assert_finds
from harness.forge import TOKEN, TOKEN_VARIABLES, LoopbackForge, posters, push_and_wait

from git_evidence.forges.address import ForgeAddress, locate_forge
from git_evidence.forges.github import GitHub
from git_evidence.forges.gitlab import GitLab
from git_evidence.forges.tokens import variables_for
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.web_address import parse_remote_url

PUBLIC_GITHUB = ["GH_TOKEN", "GITHUB_TOKEN"]
OWN_GITHUB = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]


def located(repo, url):
    with Repository(str(repo.path)) as opened:
        return locate_forge(opened, url)


def statuses_area(repo, **options):
    areas = repo.evidence("doctor", "--json", **options).json["areas"]
    return next(area for area in areas if area["name"] == "statuses")


class TestAddresses:
    @pytest.mark.parametrize(
        ("url", "web"),
        [
            ("git@GitHub.com:shop/app.git", "https://github.com/shop/app"),
            ("ssh://git@ssh.github.com:443/shop/app.git", "https://github.com/shop/app"),
            ("https://me:p@ss@example.com:443/a/b/c.git/", "https://example.com/a/b/c"),
            ("https://github.com@example.com/a/b", "https://example.com/a/b"),
            ("http://[::1]:3000/a/b", "http://[::1]:3000/a/b"),
            ("https://example.com/a/b\nhost=github.com", None),
            ("file:///srv/a:b/c.git", None),
            ("../a:b/c.git", None),
            ("helper::example.com/a/b", None),
        ],
    )
    def test_a_remotes_url_gives_a_web_address_without_credentials(self, url, web):
        found = parse_remote_url(url)
        assert (found and found.url) == web

    @pytest.mark.parametrize(
        ("kind", "url", "api"),
        [
            (GitHub, "github.com:a/b", "https://api.github.com/repos/a/b"),
            (GitHub, "shop.ghe.com:a/b", "https://api.shop.ghe.com/repos/a/b"),
            (GitHub, "example.com:a/b", "https://example.com/api/v3/repos/a/b"),
            (GitLab, "gitlab.com:lab/a/b", "https://gitlab.com/api/v4/projects/lab%2Fa%2Fb"),
            (GitLab, "example.com:lab/a/b", "https://example.com/lab/api/v4/projects/a%2Fb"),
        ],
    )
    def test_the_apis_address(self, monkeypatch, kind, url, api):
        monkeypatch.setenv("GITLAB_HOST", "https://example.com/lab")
        assert kind(None, parse_remote_url(url), None, None).api_url() == api

    def test_the_settings_describe_only_the_main_remotes_host(self, plain):
        plain.git("remote", "set-url", "origin", main := "git@example.com:shop/app.git")
        with pytest.raises(EvidenceError, match=r"which kind of forge example\.com"):
            located(plain, main)
        plain.git("config", "--global", "evidence.forge", "gitea")
        assert not located(plain, main).is_named_here
        plain.git("config", "evidence.postStatus", "true")
        assert located(plain, main).is_named_here
        assert located(plain, "https://example.com/me/fork").is_named_here
        assert located(plain, "git@example.org:shop/app.git") is None
        public = located(plain, "http://gitlab.com/shop/app")
        assert public == ("gitlab", ("https", "gitlab.com", "shop/app"), False)

    @pytest.mark.slow
    def test_no_tracked_file_chooses_the_host(self, plain, monkeypatch):
        plain.git("submodule", "add", "-q", plain.path, "lib")
        plain.at("lib").git("remote", "set-url", "origin", url := "https://example.org/a/b")
        monkeypatch.setenv("GIT_CONFIG_PARAMETERS", "'evidence.forge'='gitea'")
        assert not located(plain.at("lib"), url).is_named_here
        plain.commit(files={".gitconfig": f"[evidence]\nforgeUrl = {url}\n"})
        plain.git("config", "include.path", "../.gitconfig")
        with pytest.raises(EvidenceError, match="no such file may choose"):
            located(plain, str(plain.remote))


@pytest.mark.parametrize(
    ("kind", "host", "is_named_here", "env", "names"),
    [
        ("github", "github.com", True, {}, PUBLIC_GITHUB),
        ("github", "github.com", True, {"GH_HOST": "example.com"}, PUBLIC_GITHUB),
        ("github", "github.com", True, {"GITHUB_SERVER_URL": "https://example.com"}, []),
        ("github", "github.com.example.com", False, {}, []),
        ("github", "example.com", True, {}, OWN_GITHUB),
        ("github", "example.com", True, {"GH_HOST": "example.org"}, []),
        ("github", "example.com", False, {"GITHUB_SERVER_URL": "example.com"}, PUBLIC_GITHUB),
        ("gitlab", "gitlab.com", False, {}, ["GITLAB_TOKEN"]),
        ("gitlab", "gitlab.com", True, {"GITLAB_HOST": "example.com"}, []),
        ("gitlab", "example.com", False, {}, []),
        (
            "gitlab",
            "example.com",
            False,
            {"CI_SERVER_URL": "https://example.com"},
            ["GITLAB_TOKEN"],
        ),
        ("gitea", "codeberg.org", False, {}, []),
        ("gitea", "codeberg.org", True, {}, ["GITEA_TOKEN"]),
        ("gitea", "example.com:3000", True, {"GITHUB_SERVER_URL": "https://example.com"}, []),
    ],
)
def test_a_variable_goes_only_to_the_host_that_it_is_meant_for(
    kind, host, is_named_here, env, names
):
    address = ForgeAddress(kind, parse_remote_url(f"https://{host}/a/b"), is_named_here)
    assert variables_for(address, env) == names


def test_without_a_token_for_this_host_nothing_is_sent_and_nobody_is_asked(
    topic, forge, monkeypatch
):
    monkeypatch.delenv("GH_ENTERPRISE_TOKEN")
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    topic.write("../home/.netrc", f"default login me password {TOKEN}\n").chmod(0o600)
    topic.git("config", "core.askPass", topic.write("../ask", f"#!/bin/sh\necho {TOKEN}\n", True))
    topic.passes()
    assert push_and_wait(topic).admitted
    result = assert_finds(topic, "status-token")
    assert "GH_TOKEN may be meant for another host" in result.stderr
    assert "set GH_ENTERPRISE_TOKEN" in result.stderr and forge.requests == []


@pytest.mark.slow
def test_a_token_that_would_break_its_header_is_not_shown(topic, forge):
    result = assert_finds(topic, "status-token", env={"GH_ENTERPRISE_TOKEN": f"{TOKEN}\nmore"})
    assert TOKEN not in result.output and forge.requests == []


@pytest.mark.slow
def test_a_redirect_is_followed_only_within_the_forge(topic, forge):
    other = LoopbackForge("github", topic.remote)
    commit = topic.git("rev-parse", "HEAD")
    path = f"/api/v3/repos/shop/app/statuses/{commit}"
    topic.push_ungated()
    forge.answer_next((307, {}, {"Location": other.origin + path}))
    assert "redirects" in topic.sync().stderr
    other.close()
    assert other.requests == [] and forge.states(commit) == {}
    forge.answer_next((307, {}, {"Location": forge.origin + path}))
    assert "posted 2 statuses" in topic.sync().stderr


@pytest.mark.slow
def test_the_posters_command_line_and_files_hold_no_credential(topic, forge):
    forge.answer_next((503, {}, {"Retry-After": 600}))
    topic.passes()
    assert topic.push().admitted
    wait_for(lambda: any((topic.path / ".git/evidence/statuses").glob("*")))
    (poster,) = posters(topic)
    assert TOKEN not in str([p.cmdline() for p in (poster, *poster.children(recursive=True))])
    assert os.getsid(poster.pid) == poster.pid
    assert topic.call("grep", "-r", TOKEN, "..").code == 1
    assert TOKEN not in str([topic.lines(), forge.posted, [r[:3] for r in forge.requests]])


@pytest.mark.external
@pytest.mark.parametrize(
    ("kind", "client", "file", "login"),
    [
        ("github", "gh", "gh/hosts.yml", '"HOST":\n  user: me\n  oauth_token: TOKEN\n'),
        (
            "gitlab",
            "glab",
            "glab-cli/config.yml",
            'hosts:\n  "HOST":\n    user: me\n    token: TOKEN\n',
        ),
    ],
    ids=["gh", "glab"],
)
def test_over_tls_a_clients_login_is_used_for_its_own_host_only(
    topic, start_forge, monkeypatch, kind, client, file, login
):
    need_package("trustme")
    import trustme

    need((TOOLS / "forge-clients/bin" / client).exists(), client)
    monkeypatch.setenv("PATH", str(TOOLS / "forge-clients/bin"), prepend=os.pathsep)
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    forge = start_forge(kind, tls)
    assert "no secure connection" in assert_finds(topic, "status-forge").stderr
    topic.git("config", "http.sslCAInfo", topic.write("../ca.pem", authority.cert_pem.bytes()))

    def log_in(host):
        text = login.replace("HOST", host).replace("TOKEN", TOKEN)
        topic.write(f"../home/.config/{file}", text).chmod(0o600)
        topic.write("../home/.config/gh/config.yml", 'version: "1"\n')

    # The variable, which the client would offer to any host, is for another one too.
    monkeypatch.setenv("GH_HOST", "127.0.0.1:1")
    monkeypatch.setenv("GITLAB_HOST", "127.0.0.1:1")
    log_in("127.0.0.1:1")
    assert TOKEN_VARIABLES[kind] in assert_finds(topic, "status-token").stderr
    assert forge.requests == []
    log_in(forge.origin.removeprefix("https://"))
    assert statuses_area(topic)["summary"].endswith(f"from {client}'s login")


@pytest.mark.slow
def test_requests_go_through_gits_proxy(topic, forge):
    proxy = LoopbackForge("github", topic.remote)
    proxy.interfere = lambda request: (200, {"id": 1})
    topic.git("config", "http.proxy", proxy.origin.replace("://", "://me:p%40ss@"))
    assert statuses_area(topic)["state"] == "ok"
    proxy.close()
    (request,) = proxy.requests
    assert request.path.startswith(forge.origin) and forge.requests == []
    assert request.headers["proxy-authorization"] == "Basic bWU6cEBzcw=="
    topic.git("config", "http.proxy", "socks5://me:hunter2@127.0.0.1:1")
    assert "hunter2" not in assert_finds(topic, "status-forge").output
    assert statuses_area(topic, env={"no_proxy": "127.0.0.1"})["state"] == "ok"
