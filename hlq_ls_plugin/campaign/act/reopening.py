"""Opens an answered task for a second person, for just as long as their answer is awaited."""

from collections.abc import Collection

from hlq_ls_plugin.campaign.observe.cache import TaskCache
from hlq_ls_plugin.campaign.state.records import Overrides
from hlq_ls_plugin.studio import writes
from hlq_ls_plugin.studio.tasks import Task


def reopen_only(cache: TaskCache, wanted: Collection[int]) -> None:
    """Raise the overlap of the `wanted` tasks, and give every other task its own back."""
    store, tasks = cache.store, cache.tasks
    originals = store.get(Overrides).overlaps
    opening = [tasks[t] for t in wanted if t in tasks and tasks[t].overlap <= _answers(tasks[t])]
    closing = [tasks[task] for task in originals if task not in wanted and task in tasks]
    if not opening and originals.keys() <= set(wanted):
        return
    originals = {task.id: task.overlap for task in opening} | originals
    store.amend(Overrides, overlaps=originals)
    ids = [task.id for task in opening + closing]
    with cache.writing(ids):
        for task in opening:
            writes.set_overlap(cache.project, task.id, _answers(task) + 1, is_labelled=False)
        for task in closing:
            overlap = originals[task.id]
            writes.set_overlap(cache.project, task.id, overlap, _answers(task) >= overlap)
        cache.reread(ids)
    store.amend(Overrides, overlaps={task: n for task, n in originals.items() if task in wanted})


def _answers(task: Task) -> int:
    return sum(annotation.source != "skip" for annotation in task.annotations)
