"""hlq removes only what this run wrote, and only while nobody has touched it."""

import pytest

from hlq_ls_plugin.campaign.undo import undo
from hlq_ls_plugin.studio.tasks import LABELS_VERSION
from tests.support.proxy import watched
from tests.support.site import CLASSES, blob_tasks, is_machine


@pytest.mark.parametrize("by_owner", [True, False])
def test_edits_during_an_undo_survive_on_tasks_that_a_person_also_labelled(
    small_site, team, by_owner
):
    site = small_site
    site.finish()
    machine = dict([*site.machine_annotations().items()][:8])
    labeller, reviewer = site.annotator(None if by_owner else team[0]), site.annotator(team[1])
    for task in machine:
        labeller.submit(task, site.truth[task])
    to_edit = list(machine.values())[4:]

    def edit_after_the_batch_was_read(request):
        if request.method == "DELETE" or "delete_tasks_annotations" in request.path:
            while to_edit:
                reviewer.edit(to_edit.pop(), "owl")

    store = site.store
    with watched(site, edit_after_the_batch_was_read):
        undo(site.driven, store)
    assert not to_edit
    site.check_undone()


@pytest.mark.parametrize("only_results", [False, True])
def test_an_imported_run_stays_as_another_runs_labels(small_site, new_site, only_results):
    site = small_site
    people = site.finish().human_labels
    exported = site.exported()
    machine = [a for task in exported for a in task["annotations"] if is_machine(a)]
    machine[0]["result"][0]["value"]["choices"] = ["owl"]  # a correction made in the file
    for task in exported:
        whole = [
            {"result": a["result"], "model_version": LABELS_VERSION} for a in task["annotations"]
        ]
        task["predictions"] = whole * any(map(is_machine, task["annotations"]))
    if only_results:
        exported = [
            {"data": t["data"], "annotations": [{"result": a["result"]} for a in t["annotations"]]}
            for t in exported
        ]
    copy = new_site(tasks=exported, labels=list(site.truth.values()), embeddings_field="vector")
    copy.human_work = {
        a["id"]: a["result"] for t in copy.tasks().values() for a in t["annotations"]
    }
    status = copy.finish()
    assert (status.human_labels, status.certificate["n"]) == (people, people)
    assert [len(ids) for ids in status.outside_promise.values()] == [len(machine)]
    copy.check_human_work()
    copy.hlq("undo", "--yes")
    assert sum(copy.project.prediction_counts().values()) == len(machine) * (not only_results)
    copy.check_human_work()


def test_two_questions_get_predictions_and_neither_run_removes_the_others(new_site):
    options = "".join(f'<Choice value="{name}"/>' for name in CLASSES)
    controls = "".join(f'<Choices name="{n}" toName="t">{options}</Choices>' for n in ("a", "b"))
    config = f'<View><Text name="t" value="$text"/>{controls}</View>'
    site = new_site(config, *blob_tasks(150), control="a")
    first = site.finish()
    assert (first.phase, site.machine_annotations()) == ("review", {})
    assert "hlq apply" not in first.summary
    site.options["control"] = "b"
    second = site.finish()
    counts = site.project.prediction_counts()
    assert counts == {LABELS_VERSION: first.machine_labels + second.machine_labels}
    assert second.machine_labels > 0 and site.machine_annotations() == {}
    site.hlq("undo", "--yes")
    site.check_undone()
