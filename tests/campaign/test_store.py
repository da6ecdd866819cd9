import sqlite3

import numpy as np
import pytest

from hlq_ls_plugin.campaign.state.folder import StateDir
from hlq_ls_plugin.campaign.state.records import Run
from hlq_ls_plugin.errors import HlqError


@pytest.fixture
def state(tmp_path):
    state = StateDir(tmp_path, "http://one.example")
    with state.open(1) as store:
        store.put_arrays("labeler", {"weight": np.arange(5000.0)})
        store.put(Run(title="ours"))
    return state


def file_of(state):
    return next(state.root.rglob("project-1.sqlite3"))


def test_equal_project_ids_on_two_servers_do_not_collide(state):
    assert StateDir(state.root, "https://one.example").open(1).get(Run).title == ""
    assert state.open(1).get(Run).title == "ours"


@pytest.mark.parametrize("place", [0, 0.5])
def test_damage_is_reported(state, place):
    content = bytearray(file_of(state).read_bytes())
    start = int(place * len(content))
    content[start : start + 200] = b"?" * 200
    file_of(state).write_bytes(content)
    with pytest.raises(HlqError, match="is damaged"):
        state.open(1).arrays("labeler")


def test_a_full_disk_is_reported_and_loses_nothing(state):
    store = state.open(1)
    with store._database.transaction() as sql:
        sql.execute("PRAGMA max_page_count = 30")  # SQLite then fails as on a full disk
    with pytest.raises(HlqError, match="disk is full"), store.transaction():
        store.put(Run())
        store.put_arrays("labeler", {"weight": np.zeros(10**6)})
    assert (store.get(Run).title, len(store.arrays("labeler")["weight"])) == ("ours", 5000)


def test_a_newer_format_is_left_alone(state):
    sqlite3.connect(file_of(state)).execute("PRAGMA user_version = 99").close()
    with pytest.raises(HlqError, match="format 99"):
        state.open(1)
