"""Crashes, a failing server, and lost or damaged state."""

import itertools
import json
import random
import re
import shutil
import time
from collections import Counter

import jwt
import pytest

from hlq_ls_plugin.campaign.loop import turns
from hlq_ls_plugin.campaign.observe.cache import TaskCache
from hlq_ls_plugin.campaign.undo import undo
from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.studio import writes
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.tasks import LABELS_VERSION
from tests.support.crashing import was_killed
from tests.support.servers import forward, serving


def test_fifty_kills_change_no_draw_and_double_nothing(new_site):
    rng, kills = random.Random(0), Counter()
    while kills.total() < 50 or min(kills["writing"], kills["undo"]) < 10:
        site = new_site(n=100)
        site.send_options()
        annotator, drawn, point = site.annotator(), [], 0
        while site.status.phase != "finished":
            is_writing = any(site.labeler_state().get("covered", []))
            # Once writing, each process gets a little further, so that no stage is passed over.
            point = point + rng.randint(1, 8) if is_writing else 0
            kills["writing" if is_writing else "labelling"] += was_killed(
                site, "step", point or rng.randint(1, 90)
            )
            assert site.drawn()[: len(drawn)] == drawn
            drawn = site.drawn()
            if not is_writing and site.project.settings()["model_version"] == "hlq-queue":
                for _ in site.queue()[:3]:
                    annotator.answer_next()
        site.check()
        point = 0
        while was_killed(site, "undo", point := point + rng.randint(1, 8)):
            kills["undo"] += 1
        site.check_undone()


def test_a_flaky_server_slows_the_run_and_nothing_else(site):
    faults = itertools.cycle([None] * 10 + ["slow", "down", 429, 500, 503] + [None] * 45)
    dropped = set()

    def flaky(request):
        request.path = re.sub(r"page_size=\d{3,}", "page_size=60", request.path)
        kind = (
            request.method,
            re.sub(r"\d+", "", request.path),
            LABELS_VERSION.encode() in request.body,
        )
        if request.method != "GET" and kind not in dropped:
            dropped.add(kind)
            forward(request, site.login.url)  # the write succeeds, and its reply is lost
            return None
        fault = next(faults)
        time.sleep(0.3 * (fault == "slow"))
        if fault in (None, "slow"):
            return forward(request, site.login.url)
        return None if fault == "down" else (fault, {}, b"<html>Try later</html>")

    annotator, pauses = site.annotator(), []
    with serving(flaky) as (url, _):
        site.connect(url)
        site.send_options()
        for _ in turns(site.campaign, site.store, pauses.append):
            status = site.status
            if status.phase == "finished" and not status.error:
                break
            for _answer in range(
                5 * (status.phase in ("labelling", "waiting") and not status.error)
            ):
                annotator.answer_next()
            assert len(pauses) < 300
    site.check()
    assert any("predictions_to_annotations" in path for _, path, _ in dropped)
    assert max(pauses) >= 8, "repeated failures back off"
    assert site.project.prediction_counts() == {LABELS_VERSION: status.machine_labels}


def test_an_idle_poll_reads_no_whole_task(site):
    with serving(lambda request: forward(request, site.login.url)) as (url, seen):
        site.connect(url)
        site.step(), site.step()
        seen.clear()
        site.step()
    assert seen and all(r.method == "GET" and "fields=all" not in r.path for r in seen)


def test_a_prediction_that_the_server_drops_stops_the_write(site):
    def lossy(request):
        if LABELS_VERSION.encode() in request.body:
            request.body = json.dumps(json.loads(request.body)[1:]).encode()
        return forward(request, site.login.url)

    with serving(lossy) as (url, _), pytest.raises(HlqError, match=r"kept \d+ of \d+ predictions"):
        site.connect(url)
        site.finish()
    assert site.machine_annotations() == {}


def test_an_expired_token_is_named(site):
    token = jwt.encode({"token_type": "refresh", "exp": 1}, "any key" * 8)
    output = site.hlq("run", exit_code=1, LABEL_STUDIO_API_KEY=token)
    assert "expired" in output and token not in output


def test_the_key_does_not_follow_a_redirect(login):
    with (
        serving(lambda _: (200, {}, b"{}")) as (elsewhere, received),
        serving(lambda _: (307, {"Location": elsewhere}, b"")) as (url, _),
        pytest.raises(HlqError, match="redirects"),
    ):
        Studio(url, login.token).get("/api/projects/")
    assert received == []


def test_with_the_state_lost_our_annotations_are_still_ours(small_site):
    site = small_site
    human_labels = site.finish().human_labels
    assert site.login.token.encode() not in b"".join(
        p.read_bytes() for p in site.folder.rglob("*.*") if p.is_file()
    )
    shutil.rmtree(site.folder)
    assert "hlq undo" in site.hlq("run", exit_code=1)
    site.hlq("undo", "--yes")
    site.check_undone()
    site.connect(site.url)
    site.start()
    assert site.step().human_labels == human_labels


def test_a_second_process_is_refused(site):
    with site.store.driving():
        assert "Another hlq process" in site.hlq("run", exit_code=1)


@pytest.mark.parametrize("by_owner", [True, False])
def test_undo_keeps_corrections_skips_and_drafts(small_site, team, by_owner):
    site = small_site
    site.finish()
    person = site.annotator(None if by_owner else team[0])
    (corrected, first), (being_edited, second), (drafted, _), (skipped, _) = [
        *site.machine_annotations().items()
    ][:4]
    person.edit(first, "owl")
    person.submit(being_edited, None, was_cancelled=True)  # rules out the guarded bulk action
    person.draft(being_edited, second["id"])
    person.draft(drafted)
    person.submit(skipped, None, was_cancelled=True)
    assert undo(site.project, site.store).being_edited == [being_edited]
    tasks = site.tasks()
    assert tasks[corrected]["annotations"]
    assert tasks[drafted]["draft_exists"] and tasks[being_edited]["draft_exists"]
    site.check_undone(left=[being_edited])


def test_the_server_itself_spares_work_that_arrives_after_our_last_read(small_site):
    site = small_site
    site.finish()
    annotations = dict([*site.machine_annotations().items()][:5])
    edited, drafted, doubled, predicted, untouched = annotations
    cache = TaskCache(site.project, site.store, form=None)
    cache.reread(annotations)
    tasks, owner = [cache.tasks[task] for task in annotations], site.annotator()
    owner.edit(annotations[edited], "owl")
    owner.draft(drafted)
    owner.submit(doubled, "owl")
    theirs = {"task": predicted, "result": [], "model_version": "theirs"}
    site.studio.send("POST", "/api/predictions/", theirs)
    writes.remove_in_bulk(site.project, [(task, *task.annotations) for task in tasks])
    assert annotations.keys() - site.machine_annotations().keys() == {edited, untouched}
    assert site.tasks()[drafted]["draft_exists"]
    site.check_human_work()
    writes.remove_predictions(site.project, [(task, task.predictions) for task in tasks])
    left = {LABELS_VERSION: site.status.machine_labels - len(tasks), "theirs": 1}
    assert site.project.prediction_counts() == left
