"""Label Studio's own file addresses, in each form that a deployment gives them."""

from types import SimpleNamespace

import pytest

from hlq_ls_plugin.errors import HlqError, InputError, Unusable
from hlq_ls_plugin.studio import media
from hlq_ls_plugin.studio.media import Media
from tests.support.servers import serving
from tests.support.tls import serving_tls

UPLOAD = "/data/upload/1/a.png"


def media_at(url, *hosts):
    return Media(SimpleNamespace(url=url, auth_headers=lambda: {"Authorization": "key"}), hosts)


def answering(status, body=b""):
    return serving(lambda _: (status, {}, body))


@pytest.mark.parametrize("prefix", ["", "/ls"], ids=["internal", "sub-path"])
@pytest.mark.parametrize(
    ("value", "route"),
    [
        (UPLOAD, UPLOAD),
        (f"/ls{UPLOAD}", UPLOAD),
        ("upload/1/a #2.png", "/data/upload/1/a%20%232.png"),
        (f"PUBLIC/ls{UPLOAD}", UPLOAD),
        ("PUBLIC/ls/storage-data/uploaded/?filepath=upload/1/a.png", UPLOAD),
        ("PUBLIC/data/local-files/?d=data/a.png", "/data/local-files/?d=data/a.png"),
        ("PUBLIC/projects/2/resolve/?fileuri=QQ==", "/projects/2/resolve/?fileuri=QQ=="),
        ("/ls/static/samples/a.pdf", "/static/samples/a.pdf"),
    ],
)
def test_a_file_is_fetched_from_the_operators_address(prefix, value, route):
    with answering(200, b"ours") as (url, seen), answering(200, b"sign in") as (public, strays):
        found = media_at(url + prefix, "127.0.0.1").download(1, value.replace("PUBLIC", public))
    assert (found, strays) == (b"ours", [])
    assert [(r.path, r.headers["authorization"]) for r in seen] == [(prefix + route, "key")]


def test_another_server_with_the_same_paths_is_asked_without_the_key():
    with answering(404) as (url, _), answering(200, b"theirs") as (other, seen):
        with pytest.raises(Unusable, match=r"answered 404.*--allow-hosts"):
            media_at(url).download(1, other + UPLOAD)
        assert media_at(url, "127.0.0.1").download(1, other + UPLOAD) == b"theirs"
    assert len(seen) == 1 and "authorization" not in seen[0].headers


def test_an_ordinary_address_is_not_taken_for_label_studios():
    with answering(200, b"ours") as (url, seen), answering(200, b"theirs") as (other, _):
        for value in (f"{other}/data/a.png", f"{other}/static/a.png", other[5:] + "/a.png"):
            assert media_at(url, "127.0.0.1").download(1, value) == b"theirs"
    assert seen == []


@pytest.mark.parametrize(
    "value",
    [
        "/ls/api/users",
        "/ls/api/users?x=/data/upload/1/a.png",
        "upload/1/../../../api/users",
        "/ls/data/upload/1/%2e%2e/%2e%2e/%2e%2e/api/users",
        "/storage-data/uploaded/?filepath=upload/1/../../../api/users",
        "http://[",
    ],
)
def test_no_form_of_address_reaches_the_api(value):
    with answering(200) as (url, seen), pytest.raises(Unusable):
        media_at(f"{url}/ls").download(1, value)
    assert seen == []


def test_a_recording_may_be_larger_than_other_files(monkeypatch):
    monkeypatch.setattr(media, "MAX_BYTES", 3)
    with answering(200, b"video") as (url, _):
        assert media_at(url).download(1, UPLOAD, is_long=True) == b"video"


def test_a_private_authority_needs_one_setting(tmp_path, monkeypatch):
    with serving_tls(b"file", tmp_path / "ca.pem") as url, answering(404) as (plain, _):
        with pytest.raises(HlqError, match=r"Label Studio's certificate.*SSL_CERT_FILE") as raised:
            media_at(url).download(1, UPLOAD)
        assert raised.type is HlqError, "the run stops: neither a retry nor a person can help"
        with pytest.raises(Unusable, match=r"host's certificate.*SSL_CERT_FILE"):
            media_at(plain, "127.0.0.1").download(1, f"{url}/a.png")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert media_at(url).download(1, UPLOAD) == b"file"
        assert media_at(plain, "127.0.0.1").download(1, f"{url}/a.png") == b"file"


def test_a_private_authority_is_added_to_the_usual_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(private := tmp_path / "private.pem"))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(usual := tmp_path / "usual.pem"))
    with serving_tls(b"ours", private) as url, serving_tls(b"theirs", usual) as other:
        assert media_at(url, "127.0.0.1").download(1, f"{other}/a.png") == b"theirs"
    private.write_text("no certificate")
    with pytest.raises(InputError, match="which SSL_CERT_FILE names"):
        media_at(url)
