"""Writes to Label Studio that leave the cache true.

The server takes longer to send a task back than to label it. So after a bulk write that it has
confirmed, the cache is told what was written, and only doubtful tasks are read again.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from hlq_ls_plugin.batches import batches
from hlq_ls_plugin.campaign.observe.cache import TaskCache
from hlq_ls_plugin.errors import Unavailable
from hlq_ls_plugin.progress import progress
from hlq_ls_plugin.studio import writes
from hlq_ls_plugin.studio.tasks import (
    Annotation,
    Prediction,
    RawTask,
    Task,
    with_conversion,
    with_prediction,
)

Work = tuple[list[Annotation], list[Prediction]]
Pick = Callable[[Task], Work]
REMOVAL_TRIES = 4  # a task that someone changes during one try is left to the next


def add_predictions(
    cache: TaskCache,
    version: str,
    predictions: Sequence[dict[str, Any]],
    one_by_one: Collection[int] = (),
) -> None:
    """Each prediction has a `task` of its own, a `result` and a `score`."""
    of_task = {p["task"]: {**p, "model_version": version} for p in predictions}
    imported = [task for task in of_task if task not in one_by_one]
    if not imported or not writes.import_pays(len(imported), cache.tasks.values()):
        imported = []
    with progress("Writing predictions", len(of_task)) as advance:
        for batch in batches(imported, writes.IMPORT_BATCH):
            with cache.writing(batch):
                writes.import_predictions(cache.project, [of_task[task] for task in batch])
                cache.keep([with_prediction(t, of_task[t["id"]]) for t in cache.raw(batch)])
            advance(len(batch))
        if others := sorted(of_task.keys() - set(imported), key=lambda t: of_task[t]["score"]):
            with cache.writing(others):
                for task in others:
                    writes.create_prediction(cache.project, of_task[task])
                    advance(1)
                cache.reread(others)


def convert_predictions(cache: TaskCache, tasks: Sequence[Task]) -> None:
    created = []
    with cache.writing([task.id for task in tasks]):
        with progress("Writing annotations", len(tasks)) as advance:
            for batch in batches(tasks, writes.CONVERT_BATCH):
                count = writes.convert_predictions(cache.project, batch)
                created.append(({task.id for task in batch}, count))
                advance(len(batch))
        with progress("Checking annotations", len(tasks)) as advance:
            for ids, count in created:
                converted = _plainly_converted(cache, ids, count)
                cache.keep(converted)
                cache.reread(ids - {raw["id"] for raw in converted})
                advance(len(ids))


def remove(cache: TaskCache, pick: Pick) -> None:
    """Remove what `pick` finds, in small batches, each checked afresh just before."""
    ids = sorted(task.id for task, _ in _found(cache, pick, cache.tasks))
    with progress("Removing", len(ids)) as advance:
        for batch in batches(ids, writes.DELETE_BATCH):
            cache.reread(batch)
            for tries in range(REMOVAL_TRIES + 1):
                if not (left := [task.id for task, _ in _found(cache, pick, batch)]):
                    break
                if tries == REMOVAL_TRIES:
                    raise Unavailable(f"Label Studio did not remove our work on task {left[0]}.")
                with cache.writing(left):
                    _remove_annotations(cache, pick, left)
                    # Predictions go last: they are what shows an annotation to be ours, to an
                    # undo that has lost its state.
                    doomed = [(t, p) for t, (a, p) in _found(cache, pick, left) if p and not a]
                    writes.remove_predictions(cache.project, doomed)
                    cache.reread([task.id for task, _ in doomed])
            advance(len(batch))


def _remove_annotations(cache: TaskCache, pick: Pick, ids: Sequence[int]) -> None:
    """No delete rests on a stale read: the server checks it, or it follows a read of its own."""
    doomed = [(t, a) for t, (annotations, _) in _found(cache, pick, ids) for a in annotations]
    in_bulk = [(task, a) for task, a in doomed if writes.is_bulk_removable(task, a)]
    if in_bulk:
        writes.remove_in_bulk(cache.project, in_bulk)
    for task, annotation in doomed:
        if not writes.is_bulk_removable(task, annotation):
            cache.reread([task.id])
            if any(annotation in now for _, (now, _) in _found(cache, pick, [task.id])):
                writes.remove_annotation(cache.project, annotation)
    cache.reread({task.id for task, _ in doomed})


def _found(cache: TaskCache, pick: Pick, ids: Iterable[int]) -> list[tuple[Task, Work]]:
    tasks = (cache.tasks[task_id] for task_id in ids if task_id in cache.tasks)
    return [(t, work) for t in tasks if (t.annotations or t.predictions) and any(work := pick(t))]


def _plainly_converted(cache: TaskCache, ids: set[int], created: int) -> list[RawTask]:
    """The tasks that gained our annotation and nothing else, as they are now.

    A conversion gives all its tasks one stamp. Any later change gives a task another.
    """
    outlines = cache.project.outlines(ids)
    stamps = Counter(o["updated_at"] for o in outlines.values() if o["total_annotations"])
    stamp, count = max(stamps.items(), key=lambda item: item[1], default=("", 0))
    if not 1 < count <= created:  # the stamp could be someone else's
        return []
    plain = [
        task
        for task, outline in outlines.items()
        if (outline["updated_at"], outline["total_annotations"]) == (stamp, 1)
        and outline["cancelled_annotations"] == len(cache.tasks[task].annotations) == 0
    ]
    cache.disregard(stamp)
    return [with_conversion(raw, outlines[raw["id"]]) for raw in cache.raw(plain)]
