"""Late submits, signals, and a server that dies, limits us or chokes on a task."""

import json
import signal
import sqlite3
import subprocess
import time
from collections import Counter

import pytest

from hlq_ls_plugin.campaign.loop import turns
from hlq_ls_plugin.campaign.undo import undo
from hlq_ls_plugin.demo.projects import native_export
from hlq_ls_plugin.errors import Unavailable
from hlq_ls_plugin.studio import project as reading
from hlq_ls_plugin.studio.tasks import LABELS_VERSION
from tests.support.proxy import is_conversion, watched
from tests.support.servers import forward
from tests.support.site import blob_tasks
from tests.support.variants import cases


def finish_with_a_task_in_hand(site, slow, quick, phase="finished"):
    while site.step().phase != phase:
        slow.answer_next(), quick.answer_next(), quick.answer_next()
        in_hand = slow.next_task()["id"]
    return in_hand


def test_a_submit_long_after_the_end_is_the_tasks_only_label(site, team):
    slow, quick = map(site.annotator, team[:2])
    in_hand = finish_with_a_task_in_hand(site, slow, quick)
    assert [*site.status.not_annotated.values()] == [[in_hand]]
    assert "has no label for 1 task" in site.status.summary
    slow.submit(in_hand, site.truth[in_hand])
    assert set(Counter(row["id"] for row in native_export(site.project)).values()) == {1}
    assert "is the complete data set" in site.hlq("status")
    site.check()


def test_a_task_that_was_left_open_is_labelled_at_the_deadline(site, team):
    in_hand = finish_with_a_task_in_hand(site, *map(site.annotator, team[:2]))
    site.options["deadline_minutes"] = 0
    assert "is the complete data set" in site.step().summary
    assert in_hand in site.machine_annotations()


def test_status_and_export_name_a_doubled_label(small_site, team, tmp_path):
    site = small_site
    site.finish()
    task = min(site.machine_annotations())
    site.annotator(team[0]).submit(task, site.truth[task])
    for command in (["status"], ["export", "--output", tmp_path / "labels.csv"]):
        output = site.hlq(*command)
        assert f"which `hlq run` removes: task {task}" in output and "complete" not in output
    assert "is the complete data set" in site.hlq("run")
    site.check()


@pytest.mark.parametrize("number", cases([signal.SIGINT, signal.SIGTERM], [signal.SIGTERM]))
def test_a_signal_during_the_write_back_gives_the_project_back(new_site, team, number):
    site = new_site(grace_seconds=600)
    slow, quick = map(site.annotator, team[:2])
    in_hand = finish_with_a_task_in_hand(site, slow, quick, phase="writing")
    assert site.project.settings()["sampling"] is None
    restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(**site.command("run"), stdout=subprocess.PIPE, preexec_fn=restore) as run:
        next(line for line in run.stdout if "are certified" in line)
        run.send_signal(number)
    assert site.project.settings()["sampling"] == "Sequential sampling"
    slow.submit(in_hand, site.truth[in_hand])
    site.connect(site.url)
    assert site.step().phase == "finished"
    site.check()


@pytest.mark.parametrize("then", ["carry on", "undo"])
def test_a_server_that_dies_before_it_counts_our_annotations(small_site, studio_database, then):
    site = small_site
    conversions = []

    def die(request):
        if not is_conversion(request) or conversions:
            return None
        conversions.append(forward(request, site.login.url))
        ids = [(task,) for task in json.loads(request.body)["selectedItems"]["included"]]
        with sqlite3.connect(studio_database, timeout=60) as sql:
            sql.executemany("UPDATE task SET total_annotations=0, is_labeled=0 WHERE id=?", ids)
        return 502, {}, b""

    with watched(site, die):
        with pytest.raises(Unavailable, match="502"):
            site.finish()
        if then == "undo":
            undo(site.driven, site.store)
            return site.check_undone()
        assert site.step().phase == "finished"
    assert site.project.settings()["finished_task_number"] == len(site.ids)
    return site.check()


def test_a_task_that_is_deleted_during_the_write_back(small_site):
    site = small_site

    def delete_one(request):
        if LABELS_VERSION.encode() in request.body and len(site.truth) == len(site.ids):
            site.delete([json.loads(request.body)[0]["task"]])

    annotator = site.annotator()
    with watched(site, delete_one):
        site.send_options()
        for run in turns(site.campaign, site.store, wait=lambda seconds: None):
            if run.phase == "finished":
                break
            for _ in range(6 * (run.phase != "writing")):
                annotator.answer_next()
    assert len(site.truth) == len(site.ids) - 1
    site.check()


def test_a_rate_limit_is_waited_out_and_nothing_is_read_twice(site, monkeypatch):
    monkeypatch.setattr(reading, "PAGE_SIZE", 30)
    served, limited_at = [], []

    def limit(request):
        if len(served) == 3 * (len(limited_at) + 1) and len(limited_at) < 4:
            limited_at.append(time.monotonic())
            return 429, {"Retry-After": "1"}, b""
        assert not limited_at or time.monotonic() - limited_at[-1] >= 1
        served.append(request.path)
        return None

    with watched(site, limit):
        assert site.step().tasks == len(site.ids)
    reads = [path for path in served if "fields=all" in path]
    assert len(limited_at) == 4 and len(reads) == len(set(reads))


def test_a_first_read_that_fails_carries_on_where_it_stopped(site, monkeypatch):
    monkeypatch.setattr(reading, "PAGE_SIZE", 30)
    reads = []

    def fail_once(request):
        reads.extend([request.path] * ("fields=all" in request.path))
        return (503, {}, b"") if len(reads) == 4 and request.path == reads[-1] else None

    with watched(site, fail_once):
        with pytest.raises(Unavailable):
            site.step()
        assert site.step().tasks == len(site.ids)
    assert reads[4] == reads[3] and not set(reads[:3]) & set(reads[3:])


def test_tasks_with_awkward_data_are_named_and_hold_nothing_up(new_site, tmp_path):
    import pyarrow.parquet

    tasks, labels = blob_tasks(120)
    for index, task in enumerate(tasks):
        task.update(empty={}, nested={"a": 1} if index % 2 else {"b": [1.5]})
    tasks[1]["vector"][0] = 10**400
    site = new_site(tasks=tasks, labels=labels)
    broken = site.ids[7]
    body = json.dumps({"data": {**tasks[7], "text": "\ud83d"}})
    site.send_raw("PATCH", f"/api/tasks/{broken}/", body)
    status = site.finish()
    assert status.phase == "finished" and [site.ids[1]] in status.not_embedded.values()
    assert [ids for why, ids in status.unresolved.items() if "broken Unicode" in why] == [[broken]]
    site.hlq("export", "--output", tmp_path / "labels.parquet")
    rows = pyarrow.parquet.read_table(tmp_path / "labels.parquet").to_pylist()[:2]
    for row, task in zip(rows, tasks, strict=False):
        assert [json.loads(row[field]) for field in ("empty", "nested")] == [{}, task["nested"]]
