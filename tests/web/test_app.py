"""The backend's door. tests/live/test_serve.py has it working with a real Label Studio."""

import pytest
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st

from hlq_ls_plugin.campaign.state.folder import StateDir
from hlq_ls_plugin.web import guard
from hlq_ls_plugin.web.app import create_app
from hlq_ls_plugin.web.settings import ServeSettings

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


def backend(folder, password=None, allowed=()):
    # Outside a `with` block the supervisor does not run, so no project is started.
    served = ServeSettings(StateDir(folder, "http://127.0.0.1"), "key", password, {}, allowed, "")
    return TestClient(create_app(served), base_url="http://localhost")


def test_every_endpoint_but_health_wants_the_password(tmp_path):
    client = backend(tmp_path, "sesame")
    assert client.get("/health").status_code == 200
    requests = [("GET", path) for path in ("/", "/projects/1", "/metrics", "/versions")]
    for method, path in requests + [("POST", path) for path in ("/setup", "/predict", "/webhook")]:
        for auth in (None, ("hlq", "wrong"), ("sesame", "")):
            assert client.request(method, path, auth=auth).status_code == 401
        assert client.request(method, path, auth=("anyone", "sesame")).status_code != 401


def test_without_a_password_other_sites_pages_are_refused(tmp_path):
    client = backend(tmp_path)
    assert client.get("/", headers={"Host": "site.example"}).status_code == 403
    assert client.post("/webhook", headers={"Origin": "http://site.example"}).status_code == 403


def test_predictions_are_always_empty(tmp_path):
    assert backend(tmp_path).post("/predict", json={"tasks": [{}, {}]}).json() == {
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
def test_extra_params_are_checked(tmp_path, params, error):
    reply = backend(tmp_path, allowed=["approved"]).post(
        "/setup", json={"project": "1.2", "extra_params": params}
    )
    assert error in reply.json()["error"] if error else reply.json() == {"model_version": "hlq"}


def test_a_bad_setup_does_not_echo_its_token(tmp_path, capfd):
    reply = backend(tmp_path).post("/setup", json={"access_token": "their-token"})
    assert reply.status_code == 400
    assert "their-token" not in reply.text + "".join(capfd.readouterr())


def test_a_large_request_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(guard, "MAX_BODY_BYTES", 100)
    for content in (b" " * 101, iter([b" " * 60] * 2)):
        assert backend(tmp_path).post("/webhook", content=content).status_code == 413


def test_no_body_crashes_an_endpoint(tmp_path):
    client = backend(tmp_path)
    known = {"project": st.just("1.0") | json_values, "action": st.just("X") | json_values}
    optional = dict.fromkeys(["schema", "extra_params", "tasks"], json_values)

    @settings(derandomize=True, max_examples=200, deadline=None, database=None)
    @given(st.fixed_dictionaries(known, optional=optional) | json_values, st.binary(max_size=20))
    def post(body, raw):
        for path in ("/setup", "/webhook", "/predict"):
            assert client.post(path, json=body).status_code in (200, 400)
            assert client.post(path, content=raw).status_code == 400

    post()
