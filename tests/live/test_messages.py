"""What status, export and the closing message say is so."""

import json

import pytest

from hlq_ls_plugin.campaign.state.commands import Approve, Move, send
from hlq_ls_plugin.campaign.state.phases import Event
from hlq_ls_plugin.campaign.undo import undo
from hlq_ls_plugin.errors import Unavailable
from tests.support.proxy import watched
from tests.support.site import CLASSES, blob_tasks


def test_the_data_set_is_not_called_complete_while_a_label_is_missing(new_site):
    site = new_site(n=62, epsilon=0.4)  # one label fewer leaves the allowance as it is
    assert "is the complete data set" in site.finish().summary
    annotation = next(iter(site.machine_annotations().values()))
    site.studio.send("DELETE", f"/api/annotations/{annotation['id']}/")
    output = site.hlq("status")
    assert "complete" not in output and "has no label for 1 task" in output


def test_too_many_corrections_withdraw_the_labels_and_say_why(site, team):
    bound = site.finish().certificate["max_errors"]
    reviewer = site.annotator(team[0])
    for task, annotation in [*site.machine_annotations().items()][: bound + 1]:
        site.truth[task] = next(label for label in CLASSES if label != site.truth[task])
        reviewer.edit(annotation, site.truth[task])
    output = site.hlq("status")
    assert "no longer certified" in output and "complete" not in output
    assert f"corrected {bound + 1} machine labels" in output and "writes them again" in output
    assert site.machine_annotations(), "status changes nothing"
    assert site.step().phase in ("labelling", "waiting") and site.machine_annotations() == {}
    assert f"corrected {bound + 1} machine labels" in site.status.warnings[0]
    site.check_human_work()


def test_a_paused_run_keeps_counting_and_changes_nothing(site):
    site.step()
    send(site.store, Move(event=Event.PAUSE))
    annotator, predictions, drawn = site.annotator(), site.project.prediction_counts(), site.drawn()
    for _ in range(25):
        annotator.answer_next()
    assert (site.step().phase, site.status.human_labels) == ("paused", 25)
    assert (site.project.prediction_counts(), site.drawn()) == (predictions, drawn)


def test_an_export_draws_nothing(site, tmp_path):
    annotator = site.annotator()
    while not site.drawn():
        site.step()
        for _ in range(5):
            annotator.answer_next()
    drawn = site.drawn()
    for task in site.queue()[:30]:
        annotator.submit(task, site.truth[task])
    site.hlq("export", "--output", tmp_path / "labels.csv")
    assert (site.drawn(), site.status.human_labels) == (drawn, len(site.human_work))


def test_an_interrupted_undo_does_not_say_undone(small_site):
    site = small_site
    site.finish()
    store = site.store

    def fail_to_delete(request):
        return (503, {}, b"") if "delete_tasks" in request.path else None

    with watched(site, fail_to_delete), pytest.raises(Unavailable, match="again to finish"):
        undo(site.driven, store, wait=lambda seconds: None)
    site.connect(site.login.url)
    assert "machine labels may be left" in site.hlq("status") and site.machine_annotations()
    site.hlq("undo", "--yes")
    assert "Undone" in site.hlq("status")
    site.check_undone()


def test_a_project_that_another_model_labelled_is_not_called_empty(new_site):
    site = new_site(n=20)
    result = site.annotator().questions.result("cat")
    theirs = [{"task": task, "result": result, "model_version": "theirs"} for task in site.ids]
    site.studio.send("POST", f"{site.project.path}/import/predictions", theirs)
    site.act("predictions_to_annotations", site.ids, model_version="theirs")
    output = site.hlq("run", "--embeddings-field=vector")
    assert "no tasks yet" not in output and "labelled by another model" in output


def test_an_approval_covers_only_the_predictions_of_that_moment(new_site):
    site = new_site(write="predictions")
    site.finish()
    send(site.store, Approve())
    assert site.step().phase == "finished"
    approved = site.machine_annotations().keys()
    site.add(*blob_tasks(150, seed=1))
    assert site.finish().phase == "review"
    assert site.machine_annotations().keys() <= approved


def test_a_rejected_setting_is_not_kept(small_site):
    site = small_site
    site.finish()
    assert "were not kept" in site.hlq("run", "--delta=0.01", exit_code=1)
    assert "95% confidence" in site.hlq("run")
    assert json.loads(site.hlq("status", "--json"))["phase"] == "finished"


def test_nobody_is_served_once_the_budget_is_spent(new_site, team):
    site = new_site(n=400, epsilon=0.01, budget=30)
    annotator = site.annotator(team[0])
    assert site.finish(annotator, answers_a_turn=4).phase == "budget"
    assert annotator.next_task() is None and len(site.human_work) < 36
    assert "Stopped at the budget" in site.hlq("run", exit_code=3)
    assert annotator.next_task() is None
    site.hlq("pause")
    assert annotator.next_task() is not None
