"""Every write of a prediction or an annotation. None of them can touch a person's work."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from hlq_ls_plugin.errors import HlqError, Unavailable
from hlq_ls_plugin.studio.client import Refused
from hlq_ls_plugin.studio.project import Filter, Project, stamped, where
from hlq_ls_plugin.studio.tasks import LABELS_VERSION, Annotation, Prediction, Task

IMPORT_BATCH = 50_000  # large, since the server recounts the whole project after each import
CONVERT_BATCH = 4_000
DELETE_BATCH = 300  # on SQLite a deletion holds up every annotator

# The server's time in milliseconds. Only their ratios matter.
CREATE_COST = 17
RECOUNT_COST = 0.35  # for each task that has a prediction or an annotation
SCAN_COST = 0.02  # for each task of the project

UNLABELLED = where("total_annotations", "equal", 0)
NO_DRAFT = where("draft_exists", "equal", False, "Boolean")


def import_pays(predictions: int, tasks: Collection[Task]) -> bool:
    """Whether an import into a project of `tasks` is quicker than one call a prediction."""
    recounted = sum(bool(task.predictions or task.annotations) for task in tasks)
    return predictions * CREATE_COST > recounted * RECOUNT_COST + len(tasks) * SCAN_COST


def is_importable(prediction: dict[str, Any]) -> bool:
    """The import drops nested choices, though the labelling screen makes them."""
    choices = (c for region in prediction["result"] for c in region["value"].get("choices", []))
    return not any(isinstance(choice, list) for choice in choices)


def create_prediction(project: Project, prediction: dict[str, Any]) -> None:
    try:
        project.studio.send("POST", "/api/predictions/", prediction)
    except Refused:
        if project.count(where("id", "equal", prediction["task"])):  # else it was deleted just now
            raise


def import_predictions(project: Project, predictions: Sequence[dict[str, Any]]) -> None:
    created = project.studio.send("POST", f"{project.path}/import/predictions", predictions)
    if created["created"] != len(predictions):
        # A few can be lost to tasks deleted just now; the next turn sends only the rest.
        raise (Unavailable if created["created"] else HlqError)(
            f"Label Studio kept {created['created']} of {len(predictions)} predictions. "
            "Its log says why; check that the label config still offers every label."
        )


def convert_predictions(project: Project, tasks: Sequence[Task]) -> int:
    """Turn our label predictions into annotations, unless a person has got there first.

    Returns how many were made.
    """
    ids, only = [task.id for task in tasks], (UNLABELLED, NO_DRAFT, _unchanged(tasks))
    reply = project.act("predictions_to_annotations", ids, *only, model_version=LABELS_VERSION)
    return int(reply["detail"].split()[1])  # "Created 12 annotations"


def remove_annotations(
    project: Project, doomed: Sequence[tuple[Task, Collection[Annotation]]]
) -> None:
    """Remove untouched machine annotations. The tasks must have been read a moment ago."""
    alone = []
    for task, annotations in doomed:
        if any(a.source != "ours" or a.has_draft for a in annotations):
            raise ValueError(f"Refusing to delete a person's work on task {task.id}.")
        if len(task.annotations) == 1 and not task.has_draft:
            alone.append(task)
            continue
        # The bulk action would take the task's other annotations and its drafts as well.
        for annotation in annotations:
            _delete(project, f"/api/annotations/{annotation.id}/")
    if alone:
        # A filter on the result's text would do too, but SQLite takes quadratic time over it.
        project.act(
            "delete_tasks_annotations",
            [task.id for task in alone],
            where("total_annotations", "equal", 1),
            where("cancelled_annotations", "equal", 0),
            NO_DRAFT,
            _unchanged(alone),
        )


def remove_predictions(
    project: Project, doomed: Sequence[tuple[Task, Collection[Prediction]]]
) -> None:
    """The bulk action takes all of a task's predictions, so it gets only tasks with one."""
    alone = {task.id for task, _ in doomed if len(task.predictions) == 1}
    if alone:
        still_alone = where("total_predictions", "less_or_equal", 1)
        reply = project.act("delete_tasks_predictions", sorted(alone), still_alone)
        if reply["processed_items"] != len(alone):
            alone.clear()
    for prediction in (p for task, ours in doomed if task.id not in alone for p in ours):
        _delete(project, f"/api/predictions/{prediction.id}/")


def _unchanged(tasks: Sequence[Task]) -> Filter:
    """Leaves out any of `tasks` that someone has changed since we read them."""
    return stamped("less_or_equal", max(datetime.fromisoformat(task.updated_at) for task in tasks))


def _delete(project: Project, path: str) -> None:
    try:
        project.studio.send("DELETE", path)
    except Refused as error:
        if error.status != 404:
            raise
