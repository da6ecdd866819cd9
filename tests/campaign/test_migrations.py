"""Files that commit 8a0ecce wrote, in runs of tests/support/released.py on a real server."""

import gzip
import json
import sqlite3
from pathlib import Path
from types import SimpleNamespace

import pytest

from hlq_ls_plugin.campaign.observe import question
from hlq_ls_plugin.campaign.observe.observer import Observer
from hlq_ls_plugin.campaign.observe.verdicts import Procedure, verdict
from hlq_ls_plugin.campaign.state.records import AskedQuestions, Overrides, Settings, Sync
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.forms.config import parse_form
from hlq_ls_plugin.reporting.export import export
from hlq_ls_plugin.reporting.status import load_status
from hlq_ls_plugin.web.report import project_page
from tests.support.site import CONFIG

STAGES = ("labelling", "writing", "finished")


def released(stage, folder, **changed_notes):
    """The file, and its notes as format 1 has them."""
    path = folder / "project-1.sqlite3"
    packed = Path(__file__).with_name("format_1") / f"{stage}.sqlite3.gz"
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    with sqlite3.connect(path) as sql:
        rows = [(name, json.dumps(value)) for name, value in changed_notes.items()]
        sql.executemany("REPLACE INTO notes VALUES (?, ?)", rows)
        return path, {name: json.loads(text) for name, text in sql.execute("SELECT * FROM notes")}


@pytest.mark.parametrize("stage", STAGES)
def test_the_audit_carries_on_and_asks_nothing_twice(stage, tmp_path):
    path, notes = released(stage, tmp_path)
    store = Store(path)
    no_server = SimpleNamespace(studio=SimpleNamespace(url="http://one.example"))
    options = store.get(Settings).options()
    observer = Observer(no_server, store, store.get(Sync).config, options, tmp_path)
    tasks = observer.cache.tasks
    observer.verdicts = {task: verdict(tasks[task], Procedure(1, 1)) for task in tasks}
    model = observer.updated_model()
    assert all(map(observer.is_open, model.ids_of(model.labeler.ask())))
    assert store.get(Overrides).settings == notes["original_settings"]
    result = model.labeler.result()
    if stage == "labelling":
        assert result.certificate is None and result.by_human.any()
    else:
        assert result.certificate.max_errors == notes["certificate"]["max_errors"]
        assert store.written() >= set(model.ids_of(result.by_machine.nonzero()[0]))


def test_status_export_and_the_report_need_no_server(tmp_path):
    path, notes = released("finished", tmp_path)
    store = Store(path)
    status = load_status(store, 1)
    stored = {name: notes["status"][name] for name in ("phase", "human_labels", "promise")}
    assert status.model_dump(include=set(stored)) == stored
    assert export(store, status, tmp_path / "labels.csv").unlabelled == 0
    beside = json.loads((tmp_path / "labels.certificate.json").read_text())
    assert beside["certificate"] == notes["certificate"]
    assert "Map of the tasks" in project_page(store, 1, "")


@pytest.mark.parametrize(("halt", "phase"), [("paused", "paused"), ("undone", "undoing")])
def test_a_pause_and_an_interrupted_undo_are_kept(tmp_path, halt, phase):
    assert load_status(Store(released("finished", tmp_path, halt=halt)[0]), 1).phase == phase


@pytest.mark.parametrize(
    ("classes", "carried_on"),
    [(['["dog", "cat"]', '["owl"]'], ['["cat", "dog"]', '["owl"]']), (["cat", '["owl"]'], None)],
)
def test_the_classes_of_a_multiple_choice(tmp_path, classes, carried_on):
    config = CONFIG.replace("toName", 'choice="multiple" toName')
    stored = {"control": "label", "listed": None, "all": classes}
    store = Store(released("finished", tmp_path, config=config, classes=stored)[0])
    same = question.carried_on(store.get(AskedQuestions), parse_form(config), {})
    assert (same and same.classes) == carried_on


def test_a_delta_that_the_run_had_rejected_is_dropped(tmp_path):
    path, _ = released("labelling", tmp_path, options={"delta": 0.01, "budget": 7})
    assert Store(path).get(Settings).accepted.given == {"delta": 0.05, "budget": 7}
