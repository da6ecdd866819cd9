"""Signing and retrying, against small servers of our own."""

import json
from itertools import count

import pytest

from hlq_ls_plugin.errors import HlqError, Unavailable
from hlq_ls_plugin.studio import session
from hlq_ls_plugin.studio.client import Studio, project_in, server_address
from hlq_ls_plugin.studio.session import Refused
from tests.support.servers import serving
from tests.support.tls import serving_tls

JSON = {"Content-Type": "application/json"}
PERSONAL = "header.claims.signature"


def tokens_that_last(uses):
    """A server whose access tokens expire early by our clock."""
    numbers, left = count(), {}

    def respond(request):
        if request.path.endswith("/token/refresh/"):
            left[token := f"access-{next(numbers)}"] = uses
            return 200, JSON, json.dumps({"access": token}).encode()
        token = request.headers["authorization"].removeprefix("Bearer ")
        left[token] -= 1
        return (200 if left[token] >= 0 else 401), JSON, b"{}"

    return serving(respond)


def test_an_access_token_that_the_server_rejects_is_renewed():
    with tokens_that_last(1) as (url, seen):
        studio = Studio(f"{url}/under/a/path", PERSONAL)
        studio.send("POST", "/api/first", {}), studio.sdk.annotations.delete(1)
    assert [r.method for r in seen] == ["POST", "POST", "DELETE", "POST", "DELETE"]
    assert all(request.path.startswith("/under/a/path/api/") for request in seen)


def test_a_key_that_stays_rejected_is_named():
    with tokens_that_last(0) as (url, seen), pytest.raises(Refused, match="rejects the API key"):
        Studio(url, PERSONAL).get("/api/projects/")
    assert len(seen) == 4


def test_a_rate_limit_is_waited_out(monkeypatch):
    waits, replies = [], iter([(429, {"Retry-After": "7"}, b""), (429, {}, b""), (204, {}, b"")])
    monkeypatch.setattr(session.time, "sleep", waits.append)
    with serving(lambda _: next(replies)) as (url, _):
        Studio(url, "key").sdk.annotations.delete(1)
    assert waits == [7, 2]


@pytest.mark.parametrize("reply", [None, (500, {}, b""), (503, {}, b"")])
def test_a_write_that_may_have_happened_is_not_repeated(reply):
    with serving(lambda _: reply) as (url, seen), pytest.raises(Unavailable):
        Studio(url, "key").sdk.predictions.create(task=1, result=[])
    assert len(seen) == 1


def test_a_private_authority_is_named_and_needs_one_setting(tmp_path, monkeypatch):
    with serving_tls(b"[]", tmp_path / "ca.pem") as url:
        with pytest.raises(HlqError, match=r"certificate.*SSL_CERT_FILE") as raised:
            Studio(url, "key").get("/api/projects/")
        assert raised.type is HlqError, "a retry cannot help"
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert Studio(url, "key").get("/api/projects/") == []


@pytest.mark.parametrize(
    ("pasted", "server", "project"),
    [
        ("https://LS.example/ls/projects/17/data?tab=1", "https://ls.example/ls", 17),
        ("http://ls.example/projects/", "http://ls.example", None),
        ("http://ls.example/projects/studio", "http://ls.example/projects/studio", None),
    ],
)
def test_a_pasted_address_gives_the_server_and_the_project(pasted, server, project):
    assert (server_address(pasted), project_in(pasted)) == (server, project)
