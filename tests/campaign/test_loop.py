import pytest

from hlq_ls_plugin.campaign import loop
from hlq_ls_plugin.campaign.state.folder import StateDir
from hlq_ls_plugin.cli.wording import description
from hlq_ls_plugin.progress import progress
from hlq_ls_plugin.reporting.status import load_status
from hlq_ls_plugin.web.report import project_page


@pytest.fixture
def store(tmp_path):
    return StateDir(tmp_path, "http://one.example").open(1)


def test_status_and_the_page_show_a_long_step_while_it_lasts(store, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "ACTIVITY_SECONDS", 0)
    reader = StateDir(tmp_path, "http://one.example").open(1)
    with store.driving(), loop.showing_activity(store):
        with progress("Embedding", 5000) as advance, progress("A step inside it"):
            advance(1200)
            assert "Embedding: 1,200 of 5,000." in description(load_status(reader, 1))
            assert "Embedding: 1,200 of 5,000" in project_page(reader, 1, "")
        assert "Embedding" not in project_page(reader, 1, "")
