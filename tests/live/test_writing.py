"""The queue and the write-back: what they cost the server, and people who act meanwhile."""

import pytest

from hlq_ls_plugin.campaign.act import changes
from hlq_ls_plugin.campaign.observe.cache import TaskCache
from hlq_ls_plugin.errors import Unavailable
from hlq_ls_plugin.studio.tasks import LABELS_VERSION
from tests.support.proxy import is_conversion, watched
from tests.support.servers import forward


def test_machine_labels_are_not_read_back_whole(new_site):
    site, whole_tasks = new_site(n=600), []

    def count_whole_tasks(request):
        if "fields=all" in request.path:
            whole_tasks.append(forward(request, site.login.url)[2].count(LABELS_VERSION.encode()))

    with watched(site, count_whole_tasks):
        site.finish(), site.step()
    assert whole_tasks and sum(whole_tasks) < 10 < site.status.machine_labels
    site.check()


@pytest.mark.parametrize("moment", ["before", "after"])
def test_what_people_do_around_the_conversion_is_noticed(new_site, team, moment):
    site = new_site(n=300)
    person, touched = site.annotator(team[0]), []

    def interfere(request):
        if is_conversion(request) and not touched:
            tasks = site.tasks()
            answered_before = site.answered()
            touched.extend([task for task in tasks if task not in answered_before][:3])
            answered, rewritten, drafted = touched
            person.submit(answered, site.truth[answered])
            data = {**tasks[rewritten]["data"], "text": "now about something else"}
            site.studio.send("PATCH", f"/api/tasks/{rewritten}/", {"data": data})
            person.draft(drafted)

    with watched(site, **{moment: interfere}):
        try:
            site.finish()
        except Unavailable:
            assert moment == "before" and not site.machine_annotations().keys() & touched
        rows_before = len(site.labeler_state()["task_ids"])
        assert site.finish().human_labels == len(site.answered())
    assert len(site.labeler_state()["task_ids"]) == rows_before + 1, "an edit is a new row"
    drafted = touched[-1]
    assert site.tasks()[drafted]["draft_exists"]
    site.check(unlabelled=[drafted] if moment == "before" else [])


def test_a_teammates_draft_does_not_hold_up_the_run(site, team):
    site.step()
    drafted = sorted(set(site.ids) - set(site.queue()))[:8]
    for task in drafted:
        site.annotator(team[0]).draft(task)
    status = site.finish()
    assert set(status.unresolved["someone has a draft"]) == set(drafted) - site.answered()
    site.check(unlabelled=drafted)


def test_a_deleted_machine_label_is_left_to_people(site):
    before = site.finish()
    task, annotation = next(iter(site.machine_annotations().items()))
    site.studio.send("DELETE", f"/api/annotations/{annotation['id']}/")
    site.step(), site.connect(site.url)
    status = site.step()
    assert status.unresolved == {"its machine label was deleted": [task]}
    assert status.phase == "finished" and not site.tasks()[task]["predictions"]
    assert site.annotator().answer_next()
    assert (site.step().human_labels, site.status.unresolved) == (before.human_labels + 1, {})
    site.check()


def test_the_stream_stops_for_the_tokens_owner_too(new_site):
    site = new_site(grace_seconds=600)
    owner = site.annotator()
    while site.step().phase != "writing":
        for _ in range(4):
            owner.answer_next()
        in_hand = owner.next_task()["id"]
    owner.submit(in_hand, site.truth[in_hand])
    assert owner.next_task() is None
    assert site.step().phase == "finished", "no need to wait once the last task is in"
    assert site.project.settings()["sampling"] == "Sequential sampling"
    site.check()


def test_a_top_up_never_empties_the_queue(new_site):
    site, lengths = new_site(n=400, epsilon=0.05), []

    def measure(request):
        if request.method != "GET":
            lengths.append(len(site.queue()))

    with watched(site, after=measure):
        site.step(), lengths.clear()
        annotator = site.annotator()
        for _ in range(2):
            for _ in range(20):
                annotator.answer_next()
            site.step()
    assert min(lengths) >= 30


def test_a_few_predictions_do_not_make_the_server_recount_the_project(new_site):
    site = new_site(n=300)
    with watched(site) as seen:
        cache = TaskCache(site.driven, site.store, form=None)
        cache.refresh()
        for ids in (site.ids[2:], site.ids[:2]):
            predictions = [{"task": task, "result": [], "score": 0.5} for task in ids]
            changes.add_predictions(cache, "any", predictions)
    posts = [request.path for request in seen if request.method == "POST"]
    assert posts == [f"{site.project.path}/import/predictions", *["/api/predictions/"] * 2]
    assert all(len(task.predictions) == 1 for task in cache.tasks.values())
