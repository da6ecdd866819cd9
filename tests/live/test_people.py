"""Real teams: slow, absent, skipping, correcting and disagreeing."""

import itertools

import pytest

from hlq_ls_plugin.demo.projects import choices_config
from hlq_ls_plugin.reporting.outcome import Outcome
from hlq_ls_plugin.studio.tasks import LABELS_VERSION
from tests.support.site import CLASSES, blob_tasks
from tests.support.variants import cases


def other_label(site, task):
    return next(label for label in CLASSES if label != site.truth[task])


def unresolved(site):
    return {task for ids in site.status.unresolved.values() for task in ids}


def take_next_draw(site, worker, taker, held=None):
    """Work until an audit draw is first in the queue, and let `taker` lock it."""
    for _ in range(100):
        site.step()
        for task in site.queue()[:6]:
            if task in site.drawn() and task != held:
                assert taker.next_task()["id"] == task
                return task
            if task != held:
                worker.answer_next()
    raise AssertionError("no draw came up")


def test_five_annotators_with_an_abandoned_lock_and_a_postponed_draft(new_site, team):
    site = new_site(n=400, epsilon=0.1)
    walker, postponer, *others = map(site.annotator, team)
    locked = take_next_draw(site, others[0], walker)
    postponed = take_next_draw(site, others[0], postponer, held=locked)
    postponer.draft(postponed, was_postponed=True)
    site.finish(postponer, others[0], *others[1:] * 2, others[2])
    assert unresolved(site) == {locked, postponed}
    site.check(unlabelled=unresolved(site))
    draws = site.certificate()["evidence"]["draws"]
    assert dict(zip(site.drawn(), draws, strict=True))[locked]["wrong"]
    assert site.tasks()[postponed]["draft_exists"] and postponed not in site.machine_annotations()


def test_the_last_task_is_given_up_at_the_deadline(new_site, team):
    tasks, labels = blob_tasks(100)
    tasks[0]["vector"] = None
    site = new_site(tasks=tasks, labels=labels)
    site.step()
    walker, worker = map(site.annotator, team[:2])
    while (task := walker.next_task()["id"]) != site.ids[0]:
        walker.submit(task, site.truth[task])
    while site.step().waiting_for != [task]:
        worker.answer_next()
    assert f"Waiting for an answer: task {task}" in site.hlq("status")
    site.options["deadline_minutes"] = 0
    while site.step().phase != "finished":
        worker.answer_next()
    assert task in site.status.unresolved["not answered in time"]
    site.check(unlabelled=unresolved(site))


@pytest.mark.parametrize(
    "skip_queue",
    cases(["REQUEUE_FOR_OTHERS", "REQUEUE_FOR_ME", "IGNORE_SKIPPED"], ["REQUEUE_FOR_OTHERS"]),
)
def test_skips_and_empty_submits(new_site, team, skip_queue):
    site = new_site(n=200, settings={"skip_queue": skip_queue})
    nobody_knows, left_empty, first_cannot = set(), set(), set()
    annotators, count = [*map(site.annotator, team[:2])], itertools.count()

    def turn(annotator):
        task, number = annotator.next_task()["id"], next(count)
        for group, due in ((nobody_knows, 4), (left_empty, 8), (first_cannot, 10)):
            if number == due:
                group.add(task)
        if task in nobody_knows or (task in first_cannot and annotator is annotators[0]):
            annotator.submit(task, None, was_cancelled=True)
        else:
            annotator.submit(task, None if task in left_empty else site.truth[task])

    site.finish(*annotators, turn=turn)
    passed_on = skip_queue == "REQUEUE_FOR_OTHERS"
    assert set(site.status.unresolved["skipped"]) == nobody_knows | (
        set() if passed_on else first_cannot
    )
    assert set(site.status.unresolved["submitted empty"]) == left_empty
    assert not unresolved(site) & site.machine_annotations().keys()
    site.check(unlabelled=unresolved(site))


def test_out_of_order_edited_and_deleted_annotations(site):
    site.step()
    annotator, queue = site.annotator(), site.queue()
    unasked = next(task for task in site.ids if task not in queue)
    edited = annotator.submit(unasked, other_label(site, unasked))
    deleted = annotator.submit(queue[7], site.truth[queue[7]])
    assert site.step().human_labels == 2
    annotator.edit(edited, site.truth[unasked])
    site.studio.send("DELETE", f"/api/annotations/{deleted['id']}/")
    del site.human_work[deleted["id"]]
    assert site.step().human_labels == 1
    assert site.finish().human_labels == len(site.human_work)
    site.check()


def test_a_reviewers_correction_stays_and_counts_as_human(small_site, team):
    site = small_site
    before = site.finish()
    machine = site.machine_annotations()
    task, annotation = next(iter(machine.items()))
    site.truth[task] = other_label(site, task)
    site.annotator(team[0]).edit(annotation, site.truth[task])
    after = site.step()
    assert (after.phase, after.human_labels) == ("finished", before.human_labels + 1)
    assert site.machine_annotations() == {t: a for t, a in machine.items() if t != task}
    site.check()


def test_corrected_audit_answers_withdraw_the_machine_labels(site):
    site.finish()
    tasks, annotator = site.tasks(), site.annotator()
    for task in [task for task in site.drawn() if task not in site.machine_annotations()][:8]:
        site.truth[task] = other_label(site, task)
        annotator.edit(tasks[task]["annotations"][0], site.truth[task])
    assert site.step().certificate is None
    assert site.machine_annotations() == {}
    assert not site.project.prediction_counts().get(LABELS_VERSION)
    site.finish()
    site.check()


def test_a_person_who_races_the_write_back_wins(new_site, team):
    site = new_site(grace_seconds=600)
    slow, quick = map(site.annotator, team[:2])
    while site.step().phase != "writing":
        slow.answer_next(), quick.answer_next(), quick.answer_next()
        in_hand = slow.next_task()["id"]
    assert quick.next_task() is None, "nobody is given a task that no longer needs it"
    machine = site.machine_annotations()
    assert machine and in_hand not in machine
    for task in (in_hand, min(machine)):
        slow.submit(task, site.truth[task])
    site.options["grace_seconds"] = 0
    assert site.step().phase == "finished"
    site.check()


def test_overlap_takes_ground_truth_then_the_majority_and_lists_ties(new_site, team):
    site = new_site(settings={"maximum_annotations": 2})
    first, second, third = map(site.annotator, team[:3])
    tied, outvoted, overruled = site.ids[:3]
    for task in (tied, outvoted, overruled):
        first.submit(task, other_label(site, task))
        second.submit(task, site.truth[task], ground_truth=task == overruled)
    third.submit(outvoted, site.truth[outvoted])
    status = site.finish(first, second)
    site.check()
    assert status.unresolved == {"annotators are tied": [tied]}
    assert 0.8 < status.agreement < 1
    outcome = Outcome.load(site.store)
    assert [outcome.names[code] for code in outcome.label[1:3]] == [
        site.truth[outvoted],
        site.truth[overruled],
    ]
    assert third.next_task() is None, "a machine annotation must finish its task"
    site.connect(site.url)
    assert site.step().unresolved == status.unresolved
    site.hlq("undo", "--yes")
    assert site.project.settings()["maximum_annotations"] == 2


def test_an_overlap_that_is_raised_in_mid_run_is_noticed(site, team):
    site.step()
    first, second = map(site.annotator, team[:2])
    for _ in range(3):
        first.answer_next()
    assert site.step().human_labels == 3
    site.project.change_settings({"maximum_annotations": 2})
    assert site.step().human_labels == 0
    second.answer_next()
    assert site.step().human_labels == 1


def test_earlier_labels_teach_but_prove_nothing(new_site):
    tasks, labels = blob_tasks(200)
    region = {"from_name": "label", "to_name": "content", "type": "choices"}
    biased = sorted(range(200), key=labels.__getitem__)[:100]
    imported = [
        {
            "data": task,
            "annotations": [{"result": [{**region, "value": {"choices": [label]}}]}]
            * (i in biased),
        }
        for i, (task, label) in enumerate(zip(tasks, labels, strict=True))
    ]
    site = new_site(tasks=imported, labels=labels, embeddings_field="vector", epsilon=0.1)
    status = site.step()
    assert status.human_labels == 100 and status.certificate is None
    site.finish()
    site.check()
    assert site.drawn() and not set(site.drawn()) & {site.ids[i] for i in biased}


def test_another_models_work_is_left_alone(site):
    region = site.annotator().questions.result("cat")[0]
    theirs = [{"task": task, "result": [region], "model_version": "theirs"} for task in site.ids]
    site.studio.send("POST", f"{site.project.path}/import/predictions", theirs)
    site.project.change_settings({"model_version": "theirs"})
    site.act("predictions_to_annotations", site.ids[:30], model_version="theirs")
    status = site.step()
    assert (status.tasks, status.human_labels) == (120, 0)
    assert site.finish().certificate["n"] == 120
    site.check()
    assert site.project.settings()["model_version"] == "theirs"
    site.hlq("undo", "--yes")
    assert site.project.prediction_counts() == {"theirs": 150}
    assert all(site.tasks()[task]["annotations"] for task in site.ids[:1] + site.ids[29:30])


def test_tasks_added_deleted_and_edited_during_and_after_a_run(site):
    annotator = site.annotator()
    for _ in range(4):
        site.step()
        for _ in range(6):
            annotator.answer_next()
    site.add(*blob_tasks(40, seed=1))
    site.delete(site.queue()[:3] + annotator.answered[:2])
    assert site.finish().certificate["n"] == 185
    site.check()

    standing = site.machine_annotations()
    added = site.add(*blob_tasks(150, seed=2))
    rewritten = min(standing)
    data = {**site.tasks()[rewritten]["data"], "text": "now about something else"}
    site.studio.send("PATCH", f"/api/tasks/{rewritten}/", {"data": data})
    assert site.step().phase != "finished"
    kept = site.machine_annotations().keys()
    assert len(kept) > len(standing) / 2 and not kept & {*added, rewritten}
    assert site.finish().certificate["n"] == 335
    site.check()

    site.delete(sorted(site.machine_annotations())[:150])
    assert site.finish().certificate["allowance"] == 37
    site.check()


def test_a_lower_epsilon_reuses_the_answers(site):
    first = site.finish()
    site.options["epsilon"] = 0.08
    assert site.step().human_labels == first.human_labels
    assert site.machine_annotations() == {}
    assert site.finish().certificate["max_errors"] <= 12
    site.check()


def test_a_class_that_is_renamed_keeps_the_audit(small_site):
    site = small_site
    first = site.finish()
    rename = {"project": site.project.id, "old_label": ["owl"], "new_label": ["bird"]}
    site.studio.send("POST", "/api/labels/bulk", rename)
    site.studio.send("POST", f"{site.project.path}/summary/reset/")
    site.project.change_settings(
        {"label_config": choices_config("Text", "text", ["cat", "dog", "bird"])}
    )
    site.truth = {task: label.replace("owl", "bird") for task, label in site.truth.items()}
    tasks = site.tasks().values()
    site.human_work = {
        a["id"]: a["result"] for t in tasks for a in t["annotations"] if a["id"] in site.human_work
    }
    status = site.step()
    assert (status.phase, status.human_labels) == ("finished", first.human_labels)
    site.check()


def test_settings_changed_behind_our_back_are_set_again(site):
    site.step()
    site.studio.send(
        "DELETE", f"{site.project.path}/model-versions/", {"model_version": "hlq-queue"}
    )
    site.project.change_settings({"sampling": "Uniform sampling"})
    site.step()
    settings = site.project.settings()
    assert (settings["sampling"], settings["model_version"]) == (
        "Uncertainty sampling",
        "hlq-queue",
    )
    assert site.annotator().next_task()["id"] == site.queue()[0]
    site.finish()
    site.check()
