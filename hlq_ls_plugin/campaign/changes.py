"""Writes to Label Studio that leave the mirror true.

The server takes longer to send a task back than to label it. So after a bulk write that it has
confirmed, the mirror is told what was written, and only doubtful tasks are read again.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from hlq_ls_plugin.batches import batches
from hlq_ls_plugin.campaign.mirror import Mirror
from hlq_ls_plugin.errors import Unavailable
from hlq_ls_plugin.progress import progress
from hlq_ls_plugin.studio import writes
from hlq_ls_plugin.studio.tasks import (
    Annotation,
    Prediction,
    Task,
    with_conversion,
    with_prediction,
)

Work = tuple[list[Annotation], list[Prediction]]


def add_predictions(mirror: Mirror, version: str, predictions: Sequence[dict[str, Any]]) -> None:
    """Each prediction has a `task` of its own, a `result` and a `score`."""
    of_task = {p["task"]: {**p, "model_version": version} for p in predictions}
    imported = [task for task in of_task if writes.is_importable(of_task[task])]
    if not writes.import_pays(len(imported), mirror.tasks.values()):
        imported = []
    with progress("Writing predictions", len(of_task)) as advance:
        for batch in batches(imported, writes.IMPORT_BATCH):
            with mirror.writing(batch):
                writes.import_predictions(mirror.project, [of_task[task] for task in batch])
                mirror.keep([with_prediction(t, of_task[t["id"]]) for t in mirror.raw(batch)])
            advance(len(batch))
        if others := sorted(of_task.keys() - set(imported), key=lambda t: of_task[t]["score"]):
            with mirror.writing(others):
                for task in others:
                    writes.create_prediction(mirror.project, of_task[task])
                    advance(1)
                mirror.reread(others)


def convert_predictions(mirror: Mirror, tasks: Sequence[Task]) -> None:
    created = []
    with mirror.writing([task.id for task in tasks]):
        with progress("Writing annotations", len(tasks)) as advance:
            for batch in batches(tasks, writes.CONVERT_BATCH):
                count = writes.convert_predictions(mirror.project, batch)
                created.append(({task.id for task in batch}, count))
                advance(len(batch))
        with progress("Checking annotations", len(tasks)) as advance:
            for ids, count in created:
                converted = _plainly_converted(mirror, ids, count)
                mirror.keep(converted)
                mirror.reread(ids - {raw["id"] for raw in converted})
                advance(len(ids))


def sweep(mirror: Mirror, pick: Callable[[Task], Work]) -> None:
    """Remove what `pick` finds, in small batches, each checked afresh just before."""

    def found(ids: Sequence[int]) -> list[tuple[Task, Work]]:
        tasks = [mirror.tasks[task_id] for task_id in ids if task_id in mirror.tasks]
        return [(task, work) for task in tasks if any(work := pick(task))]

    ids = sorted(task.id for task, _ in found(list(mirror.tasks)))
    with progress("Removing", len(ids)) as advance:
        for batch in batches(ids, writes.DELETE_BATCH):
            mirror.reread(batch)
            doomed = found(batch)
            with mirror.writing(batch):
                writes.remove_annotations(mirror.project, [(t, a) for t, (a, _) in doomed if a])
                writes.remove_predictions(mirror.project, [(t, p) for t, (_, p) in doomed if p])
                mirror.reread(batch)
            if left := found(batch):
                raise Unavailable(f"Label Studio did not remove our work on task {left[0][0].id}.")
            advance(len(batch))


def _plainly_converted(mirror: Mirror, ids: set[int], created: int) -> list[dict[str, Any]]:
    """The tasks that gained our annotation and nothing else, as they are now.

    A conversion gives all its tasks one stamp. Any later change gives a task another.
    """
    outlines = mirror.project.outlines(ids)
    stamps = Counter(o["updated_at"] for o in outlines.values() if o["total_annotations"])
    stamp, count = max(stamps.items(), key=lambda item: item[1], default=("", 0))
    if not 1 < count <= created:  # the stamp could be someone else's
        return []
    plain = [
        task
        for task, outline in outlines.items()
        if (outline["updated_at"], outline["total_annotations"]) == (stamp, 1)
        and outline["cancelled_annotations"] == len(mirror.tasks[task].annotations) == 0
    ]
    mirror.disregard(stamp)
    return [with_conversion(raw, outlines[raw["id"]]) for raw in mirror.raw(plain)]
