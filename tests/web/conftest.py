from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from benchmarks.pages import store_run
from hlq_ls_plugin.campaign.state.folder import StateDir
from hlq_ls_plugin.web import listing, pages
from hlq_ls_plugin.web.app import create_app
from hlq_ls_plugin.web.settings import ServeSettings
from tests.support.dashboard import mock_studio

KEY = "the-operators-token"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Project 1 has a finished run of 200 tasks in three classes, and project 2 has none."""
    monkeypatch.setattr(listing, "FRESH_SECONDS", 0)
    monkeypatch.setattr(pages, "LISTING_SECONDS", 60)
    titles = {1: "Pets", 2: "Fresh"}
    with mock_studio(titles) as (studio, requests):
        state = StateDir(tmp_path, studio)
        store_run(store := state.open(1), 200, ["cat", "dog", "owl"])

        def app(password=None, allowed=(), **defaults):
            return create_app(ServeSettings(state, KEY, password, defaults, allowed, studio))

        def client(*arguments, **defaults):
            # Outside a `with` block the supervisor does not run, so no project is started.
            return TestClient(app(*arguments, **defaults), base_url="http://localhost")

        yield SimpleNamespace(
            key=KEY,
            titles=titles,
            studio=studio,
            requests=requests,
            state=state,
            store=store,
            app=app,
            client=client,
        )
