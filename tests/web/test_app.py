"""The backend's door. tests/live/test_serve.py has it working with a real Label Studio."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hlq_ls_plugin.web import guard

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["id", "epsilon", "tree", "text_model", "x"]), inner, max_size=3
        )
    ),
    max_leaves=6,
)


def routes(client):
    """Each method and address but /health, with 1 for every id."""
    found = [
        (method.upper(), re.sub("{.*?}", "1", path))
        for path, methods in client.app.openapi()["paths"].items()
        for method in methods
    ]
    assert ("POST", "/projects/1/undo") in found
    return [route for route in found if route[1] != "/health"]


def test_every_endpoint_but_health_wants_the_password(served):
    client = served.client("sesame")
    assert client.get("/health").status_code == 200
    for method, path in routes(client):
        for auth in (None, ("hlq", "wrong"), ("sesame", "")):
            reply = client.request(method, path, auth=auth)
            assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Basic")
    assert client.get("/projects/1", auth=("anyone", "sesame")).status_code == 200


def test_without_a_password_only_localhost_is_served(served):
    client = served.client()
    rebound = {"Host": "site.example", "Origin": "http://site.example"}
    for method, path in routes(client):
        assert client.request(method, path, headers=rebound).status_code == 403


@pytest.mark.parametrize("password", [None, "sesame"])
def test_other_sites_can_link_to_a_page_and_do_nothing_else(served, password):
    client = served.client(password)
    client.auth = password and ("hlq", password)
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    origins = [{"Origin": "http://localhost:8080"}, {"Origin": "null"}]
    for method, path in routes(client):
        for headers in [{"Sec-Fetch-Site": "same-site"}, *origins, *[link] * (method == "POST")]:
            assert client.request(method, path, headers=headers).status_code == 403
    page = client.get("/projects/1", headers=link)
    assert page.status_code == 200 and "frame-ancestors" in page.headers["content-security-policy"]
    own = client.post(
        "/projects/1/move", data={"to": "pause"}, headers={"Origin": "http://localhost"}
    )
    assert "Paused" in own.text


def test_predictions_are_always_empty(served):
    assert served.client().post("/predict", json={"tasks": [{}, {}]}).json() == {
        "results": [[], []]
    }


@pytest.mark.parametrize(
    ("params", "error"),
    [
        ('{"epsilon": "0.1", "text-model": "approved"}', None),
        ({"text_model": "other"}, "--allow"),
        ({"embeddings_file": "/some/file.parquet"}, "--allow"),
        ({"embeddings_url": "http://site.example"}, "--allow"),
        ({"allow_hosts": "site.example"}, "--allow"),
        ({"epsilon": 2}, "below 1"),
        ({"epsilom": 0.1}, "Unknown extra param"),
        ("epsilon=0.1", "JSON object"),
    ],
)
def test_extra_params_are_checked(served, params, error):
    reply = served.client(None, ["approved"]).post(
        "/setup", json={"project": "1.2", "extra_params": params}
    )
    assert error in reply.json()["error"] if error else reply.json() == {"model_version": "hlq"}


def test_a_bad_setup_does_not_echo_its_token(served, capfd):
    reply = served.client().post("/setup", json={"access_token": "their-token"})
    assert reply.status_code == 400
    assert "their-token" not in reply.text + "".join(capfd.readouterr())


def test_a_large_request_is_refused(served, monkeypatch):
    monkeypatch.setattr(guard, "MAX_BODY_BYTES", 100)
    for content in (b" " * 101, iter([b" " * 60] * 2)):
        assert served.client().post("/webhook", content=content).status_code == 413


def test_no_body_crashes_an_endpoint(served):
    client = served.client()
    known = {"project": st.just("1.0") | json_values, "action": st.just("X") | json_values}
    optional = dict.fromkeys(["schema", "extra_params", "tasks"], json_values)

    @settings(derandomize=True, max_examples=60, deadline=None, database=None)
    @given(st.fixed_dictionaries(known, optional=optional) | json_values, st.binary(max_size=20))
    def post(body, raw):
        for path in ("/setup", "/webhook", "/predict"):
            assert client.post(path, json=body).status_code in (200, 400)
            assert client.post(path, content=raw).status_code == 400

    post()
