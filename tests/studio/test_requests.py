"""What leaves this machine, checked against small servers of our own."""

import pytest

from hlq_ls_plugin.errors import Unusable
from hlq_ls_plugin.studio import media, writes
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.media import Media
from hlq_ls_plugin.studio.project import Project
from tests.support.servers import serving


@pytest.fixture
def files():
    with serving(lambda _: (200, {}, b"content")) as served:
        yield served


@pytest.fixture
def studio(files):
    with serving(lambda _: (302, {"Location": f"{files[0]}/signed"}, b"")) as (url, seen):
        yield Studio(url, "key"), seen


def test_an_empty_selection_cannot_be_sent(studio):
    with pytest.raises(ValueError, match="every task"):
        writes.act(Project(studio[0], 1), "delete_tasks_annotations", [])
    assert studio[1] == []


def test_a_private_address_needs_the_operators_leave(studio, files):
    url, seen = files
    for address in (url, url.replace("127.0.0.1", "localhost")):
        with pytest.raises(Unusable, match="--allow-hosts"):
            Media(studio[0], []).download(1, f"{address}/a.png")
    assert seen == []
    assert Media(studio[0], ["127.0.0.1"]).download(1, f"{url}/a.png") == b"content"
    assert "authorization" not in seen[0].headers


def test_an_allowed_host_cannot_redirect_to_another_private_one(studio, files):
    with serving(lambda _: (302, {"Location": files[0]}, b"")) as (url, _), pytest.raises(Unusable):
        Media(studio[0], [url.removeprefix("http://")]).download(1, url)
    assert files[1] == []


def test_the_key_goes_to_label_studio_and_not_to_its_storage(studio, files):
    assert Media(studio[0], []).download(1, "s3://bucket/a.png") == b"content"
    assert studio[1][0].headers["authorization"] == "Token key"
    assert "authorization" not in files[1][0].headers


@pytest.mark.parametrize(
    "address", ["/api/current-user/token", "/data/%2e%2e/api/users", "file:///a.png", ""]
)
def test_a_task_can_name_only_files(studio, address):
    with pytest.raises(Unusable):
        Media(studio[0], []).download(1, address)
    assert studio[1] == []


def test_a_download_survives_a_hiccup(studio):
    replies = iter([None, (500, {}, b""), (200, {}, b"content")])
    with serving(lambda _: next(replies)) as (url, _):
        assert Media(studio[0], ["127.0.0.1"]).download(1, url) == b"content"


def test_a_download_has_a_size_limit(studio, files, monkeypatch):
    monkeypatch.setattr(media, "MAX_BYTES", 3)
    with pytest.raises(Unusable, match="larger than"):
        Media(studio[0], ["127.0.0.1"]).download(1, files[0])
