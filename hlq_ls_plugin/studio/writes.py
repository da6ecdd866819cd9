"""Every write to a task. None of them can touch a person's work."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

from hlq_ls_plugin.errors import HlqError, Unavailable
from hlq_ls_plugin.studio.filters import Filter, all_of, drafted, selection, stamped, where
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.session import Refused
from hlq_ls_plugin.studio.tasks import LABELS_VERSION, Annotation, Prediction, Task

IMPORT_BATCH = 50_000  # large, since the server recounts the whole project after each import
CONVERT_BATCH = 4_000
DELETE_BATCH = 300  # on SQLite a deletion holds up every annotator

# The server's time in milliseconds. Only their ratios matter.
CREATE_COST = 17
RECOUNT_COST = 0.35  # for each task that has a prediction or an annotation
SCAN_COST = 0.02  # for each task of the project


def import_pays(predictions: int, tasks: Collection[Task]) -> bool:
    """Whether an import into a project of `tasks` is quicker than one call a prediction."""
    recounted = sum(bool(task.predictions or task.annotations) for task in tasks)
    return predictions * CREATE_COST > recounted * RECOUNT_COST + len(tasks) * SCAN_COST


def create_prediction(project: Project, prediction: dict[str, Any]) -> None:
    try:
        project.studio.sdk.predictions.create(**prediction)
    except Refused:
        if project.count(where("id", "equal", prediction["task"])):  # else it was deleted just now
            raise


def import_predictions(project: Project, predictions: Sequence[dict[str, Any]]) -> None:
    """After `Unavailable`, read the tasks again and send what is missing."""
    try:
        reply = project.studio.sdk.projects.import_predictions(project.id, request=predictions)
    except Refused:
        if deleted := {p["task"] for p in predictions} - project.stamps().keys():
            raise Unavailable(f"Task {min(deleted)} was deleted while we wrote to it.") from None
        raise
    if reply.created != len(predictions):
        raise (Unavailable if reply.created else HlqError)(
            f"Label Studio kept {reply.created} of {len(predictions)} predictions. "
            "Its log says why; check that the label config still offers every label."
        )


def convert_predictions(project: Project, tasks: Sequence[Task]) -> int:
    """Turn our label predictions into annotations, unless a person has got there first.

    Returns how many were made.
    """
    only = (where("total_annotations", "equal", 0), drafted(False), _unchanged(tasks))
    ids = [task.id for task in tasks]
    reply = act(project, "predictions_to_annotations", ids, *only, model_version=LABELS_VERSION)
    return int(reply["detail"].split()[1])  # "Created 12 annotations"


def is_bulk_removable(task: Task, annotation: Annotation) -> bool:
    """The bulk action takes all of one account's annotations on a task, and its drafts."""
    by_its_author = [other for other in task.annotations if other.author == annotation.author]
    return by_its_author == [annotation] and annotation.author is not None and not task.has_draft


def remove_in_bulk(project: Project, doomed: Sequence[tuple[Task, Annotation]]) -> None:
    """The server leaves out each task that has changed or gained a draft since we read it.

    No filter is on a count of annotations, which is wrong after a crash of the server.
    """
    _check_ours(annotation for _, annotation in doomed)
    as_read = _unchanged(task for task, _ in doomed)
    for author in {annotation.author for _, annotation in doomed}:
        ids = [task.id for task, annotation in doomed if annotation.author == author]
        act(project, "delete_tasks_annotations", ids, drafted(False), as_read, annotator=author)


def remove_annotation(project: Project, annotation: Annotation) -> None:
    """This call takes no filter, so the annotation must have been read in the call before it."""
    _check_ours([annotation])
    _delete(project.studio.sdk.annotations.delete, annotation.id)


def remove_predictions(
    project: Project, doomed: Sequence[tuple[Task, Collection[Prediction]]]
) -> None:
    """The bulk action takes all of a task's predictions, so it gets only tasks with one."""
    alone = {task.id for task, _ in doomed if len(task.predictions) == 1}
    if alone:
        still_alone = where("total_predictions", "less_or_equal", 1)
        reply = act(project, "delete_tasks_predictions", sorted(alone), still_alone)
        if reply["processed_items"] != len(alone):
            alone.clear()
    for prediction in (p for task, ours in doomed if task.id not in alone for p in ours):
        _delete(project.studio.sdk.predictions.delete, prediction.id)


def set_overlap(project: Project, task_id: int, overlap: int, is_labelled: bool) -> None:
    """The server does not work out again whether the task is finished, so it is told."""
    try:
        project.studio.sdk.tasks.update(str(task_id), overlap=overlap, is_labeled=is_labelled)
    except Refused as error:
        if error.status != 404:
            raise


def act(
    project: Project, action: str, ids: Sequence[int], *only: Filter, **form: Any
) -> dict[str, Any]:
    """Run a Data Manager action on those of `ids` that pass the filters.

    The SDK's call drops the reply, which says how many tasks the action took.
    """
    body = {"selectedItems": selection(ids), "filters": all_of(*only), **form}
    return project.studio.send("POST", "/api/dm/actions/", body, id=action, project=project.id)


def _unchanged(tasks: Iterable[Task]) -> Filter:
    """Leaves out any of `tasks` that someone has changed since we read them."""
    return stamped("less_or_equal", max(datetime.fromisoformat(task.updated_at) for task in tasks))


def _check_ours(annotations: Iterable[Annotation]) -> None:
    for annotation in annotations:
        if annotation.source != "ours" or annotation.has_draft:
            raise ValueError(f"Refusing to delete a person's work in annotation {annotation.id}.")


def _delete(delete: Callable[[int], None], item_id: int) -> None:
    try:
        delete(item_id)
    except Refused as error:
        if error.status != 404:
            raise
