"""The order in which Label Studio hands out tasks: empty predictions, lowest score first."""

from collections.abc import Callable, Collection, Mapping, Sequence

from hlq_ls_plugin.campaign.act import changes
from hlq_ls_plugin.campaign.observe.cache import TaskCache
from hlq_ls_plugin.campaign.observe.pace import queue_score
from hlq_ls_plugin.studio.tasks import QUEUE_VERSION

SPARE_SCORE = 0.5  # spare tasks wait above this score, and are served only if questions run out
SCORE_STEP = 1e-7
MIN_SPARES = 40
MAX_AHEAD = 600
MAX_SINGLE_REMOVALS = 20  # in one turn


def top_up(
    cache: TaskCache,
    queued: Mapping[int, float],
    questions: Sequence[int],
    spare: Callable[[int], list[int]],
    depth: int,
) -> None:
    """Queue `questions` in order, with spare tasks behind them."""
    asked = {task for task, score in queued.items() if score < SPARE_SCORE}
    spares = [task for task in queued if task not in asked]
    wanted_spares = max(MIN_SPARES, 2 * depth)
    room = MAX_AHEAD - len(asked) if len(asked) < MAX_AHEAD / 2 else 0
    new = [task for task in questions if task not in asked][:room]
    if not new and len(spares) >= wanted_spares / 2:
        return
    taken = {*asked, *new}
    useful = [task for task in spare(4 * wanted_spares) if task not in taken]
    kept = set(spares) & set(useful)
    outdated = [task for task in spares if task not in kept and task not in taken]
    # Beside another model's prediction ours takes a call of its own, and people would outrun us.
    kept.update([t for t in outdated if len(cache.tasks[t].predictions) > 1][MAX_SINGLE_REMOVALS:])
    joining = [task for task in useful if task not in kept][: max(wanted_spares - len(kept), 0)]
    # Add before removing, since an empty queue makes Label Studio serve random tasks. A spare
    # that becomes a question just gains a second prediction, and the lower score counts.
    _append(cache, {0.0: new, SPARE_SCORE: joining})
    dequeue(cache, set(spares) - kept - set(new))


def ask_again(cache: TaskCache, ids: Sequence[int]) -> None:
    """A task that was a question still has its place, which by now is at the front."""
    scores = {task: queue_score(cache.tasks[task]) for task in ids}
    _append(cache, {0.0: [t for t, s in scores.items() if s is None or s >= SPARE_SCORE]})


def dequeue(cache: TaskCache, ids: Collection[int]) -> None:
    if ids:
        changes.remove(cache, lambda t: ([], t.predictions_of(QUEUE_VERSION) * (t.id in ids)))


def _append(cache: TaskCache, by_lowest_score: dict[float, list[int]]) -> None:
    if not any(by_lowest_score.values()):
        return
    scores = [queue_score(task) or 0 for task in cache.tasks.values() if task.predictions]
    predictions = []
    for lowest, ids in by_lowest_score.items():
        last = max((s for s in scores if 0 <= s - lowest < SPARE_SCORE), default=lowest)
        predictions += [
            {"task": task, "result": [], "score": last + place * SCORE_STEP}
            for place, task in enumerate(ids, start=1)
        ]
    changes.add_predictions(cache, QUEUE_VERSION, predictions)
