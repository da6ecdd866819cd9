"""Every write of a prediction or an annotation. None of them can touch a person's work."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import filterfalse
from typing import Any

from hlq_ls_plugin.batches import batches
from hlq_ls_plugin.errors import HlqError, Unavailable
from hlq_ls_plugin.progress import progress
from hlq_ls_plugin.studio.client import Refused
from hlq_ls_plugin.studio.project import Project, where
from hlq_ls_plugin.studio.tasks import LABELS_VERSION, MARKER, Annotation, Prediction, Task

IMPORT_BATCH = 25_000  # large, since the server recounts the whole project after each import
CONVERT_BATCH = 2_000
DELETE_BATCH = 300  # on SQLite a deletion holds up every annotator

UNTOUCHED = (
    where("annotations_results", "contains", MARKER, "String"),
    where("annotations_results", "not_contains", '"origin"', "String"),
    where("total_annotations", "equal", 1),
    where("cancelled_annotations", "equal", 0),
    where("draft_exists", "equal", False, "Boolean"),
)
UNLABELLED = (
    where("total_annotations", "equal", 0),
    where("draft_exists", "equal", False, "Boolean"),
)


def add_predictions(project: Project, version: str, predictions: Sequence[dict[str, Any]]) -> None:
    """Each prediction has a `task`, a `result` and a `score`."""
    predictions = [{**prediction, "model_version": version} for prediction in predictions]
    with progress("Writing predictions", len(predictions)) as advance:
        for prediction in filter(_has_nested_choices, predictions):
            project.studio.send("POST", "/api/predictions/", prediction)
            advance(1)
        for batch in batches([*filterfalse(_has_nested_choices, predictions)], IMPORT_BATCH):
            created = project.studio.send("POST", f"{project.path}/import/predictions", batch)
            if created["created"] != len(batch):
                # A few can be lost to tasks deleted just now; the next turn sends only the rest.
                raise (Unavailable if created["created"] else HlqError)(
                    f"Label Studio kept {created['created']} of {len(batch)} predictions. "
                    "Its log says why; check that the label config still offers every label."
                )
            advance(len(batch))


def remove_predictions(
    project: Project, doomed: Sequence[tuple[Task, Collection[Prediction]]]
) -> None:
    # The bulk action takes all of a task's predictions, whoever made them.
    whole = [task.id for task, ours in doomed if len(ours) == len(task.predictions)]
    single = [p for task, ours in doomed if len(ours) < len(task.predictions) for p in ours]
    with progress("Removing predictions", len(whole) + len(single)) as advance:
        for batch in batches(whole, DELETE_BATCH):
            project.act("delete_tasks_predictions", batch)
            advance(len(batch))
        for prediction in single:
            _delete(project, f"/api/predictions/{prediction.id}/")
            advance(1)


def convert_predictions(project: Project, ids: Sequence[int]) -> None:
    """Turn our label predictions into annotations, unless a person has got there first."""
    with progress("Writing annotations", len(ids)) as advance:
        for batch in batches(ids, CONVERT_BATCH):
            project.act(
                "predictions_to_annotations", batch, *UNLABELLED, model_version=LABELS_VERSION
            )
            advance(len(batch))


def remove_annotations(
    project: Project, doomed: Sequence[tuple[Task, Collection[Annotation]]]
) -> None:
    """Remove untouched machine annotations. The tasks must have been read a moment ago."""
    alone = []
    for task, annotations in doomed:
        if any(a.source != "ours" or a.has_draft for a in annotations):
            raise ValueError(f"Refusing to delete a person's work on task {task.id}.")
        if len(task.annotations) == 1 and not task.has_draft:
            alone.append(task.id)
            continue
        # The bulk action would take the task's other annotations and its drafts as well.
        for annotation in annotations:
            _delete(project, f"/api/annotations/{annotation.id}/")
    if alone:
        project.act("delete_tasks_annotations", alone, *UNTOUCHED)


def lock(project: Project, task_id: int) -> None:
    """Take a task as an annotator would, which keeps it from everyone else."""
    with _unless_gone():
        project.act("next_task", [task_id])


def _has_nested_choices(prediction: dict[str, Any]) -> bool:
    """The bulk import drops these, though the labelling screen makes them."""
    choices = (c for region in prediction["result"] for c in region["value"].get("choices", []))
    return any(isinstance(choice, list) for choice in choices)


def _delete(project: Project, path: str) -> None:
    with _unless_gone():
        project.studio.send("DELETE", path)


@contextmanager
def _unless_gone() -> Iterator[None]:
    try:
        yield
    except Refused as error:
        if error.status != 404:
            raise
