"""The two-person promise on a real server."""

import json
import random
from collections import Counter

from hlq_ls_plugin.demo.projects import native_export
from hlq_ls_plugin.reporting.findings import Findings
from tests.support.site import CLASSES


def slipping(site, logins, rate, seed=0):
    rng, annotators = random.Random(seed), [*map(site.annotator, logins)]

    def label_of(task):
        truth = site.truth[task["id"]]
        return rng.choice([c for c in CLASSES if c != truth]) if rng.random() < rate else truth

    for annotator in annotators:
        annotator.label_of = label_of
    return annotators


def answers_by_task(site):
    return {t["id"]: t["annotations"] for t in site.tasks().values() if len(t["annotations"]) > 1}


def test_a_team_that_slips_switches_in_mid_run_and_ends_with_one_row_a_task(
    new_site, team, tmp_path
):
    site = new_site(n=700, epsilon=0.1)
    annotators = slipping(site, team[:3], 0.16)
    while "slips" not in site.step().notices:
        assert site.status.human_labels < 250
        for annotator in annotators * 3:
            annotator.answer_next()
    assert f"hlq run --project {site.project.id} --second-opinions" in site.status.notices["slips"]
    site.options["second_opinions"] = True
    status = site.finish(*annotators)
    site.check()
    twice = answers_by_task(site)
    assert status.answers == len(site.human_work) < 400 and status.second_opinions == len(twice) > 0
    assert all(first["completed_by"] != second["completed_by"] for first, second in twice.values())
    assert (
        "both of two people" in status.promise and f"rows for {len(twice)} task" in status.summary
    )
    rows = Counter(row["id"] for row in native_export(site.project))
    assert sum(count == 2 for count in rows.values()) == len(twice)
    assert {task["overlap"] for task in site.read_tasks()} == {1}
    assert len(site.store.get(Findings).team.annotators) == 3

    site.hlq("export", "--output", tmp_path / "labels.jsonl")
    exported = [json.loads(line) for line in (tmp_path / "labels.jsonl").read_text().splitlines()]
    assert [row["task_id"] for row in exported] == site.ids
    label_in, final = annotators[0].questions.label_in, {r["task_id"]: r["label"] for r in exported}
    right = [
        final[task] == site.truth[task]
        for task, pair in twice.items()
        if site.truth[task] in [label_in(answer["result"]) for answer in pair]
    ]
    assert sum(right) >= 0.9 * len(right) > 0, "the learner chooses well between two answers"


def test_one_annotator_alone_finishes_and_undo_restores_each_overlap(new_site, team):
    site = new_site(n=200, second_opinions=True)
    (alone,) = slipping(site, team[:1], 0.1)
    while {task["overlap"] for task in site.read_tasks()} == {1}:
        assert site.step().phase != "finished"
        for _ in range(6):
            alone.answer_next()
    site.hlq("undo", "--yes")
    assert {task["overlap"] for task in site.read_tasks()} == {1}
    assert site.project.settings()["finished_task_number"] == len(site.human_work)
    site.start()
    assert site.finish(alone).second_opinions == 0
    site.check()
    assert site.project.settings()["finished_task_number"] == len(site.ids)


def test_a_project_with_overlap_needs_no_extra_request(new_site, team):
    site = new_site(settings={"maximum_annotations": 2}, second_opinions=True)
    status = site.finish(*slipping(site, team[:3], 0.15))
    site.check()
    assert status.unresolved == {} and max(map(len, answers_by_task(site).values())) == 2
