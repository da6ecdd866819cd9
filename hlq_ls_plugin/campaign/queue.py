"""The order in which Label Studio hands out tasks: empty predictions, lowest score first."""

import time
from collections.abc import Callable, Collection, Sequence

from hlq_ls_plugin.campaign import changes
from hlq_ls_plugin.campaign.mirror import Mirror
from hlq_ls_plugin.studio.tasks import QUEUE_VERSION, Task

SPARE_SCORE = 0.5  # spare tasks wait above this score, and are served only if questions run out
SCORE_STEP = 1e-7
MIN_DEPTH = 10
MIN_SPARES = 40
MAX_AHEAD = 600
PASSES_PER_ANNOTATOR = 15
ACTIVE_SECONDS = 600


class Queue:
    def __init__(self, mirror: Mirror, is_open: Callable[[int], bool]) -> None:
        self._mirror, self._is_open = mirror, is_open
        self._last_seen: dict[int | None, float] = {}
        self._burst = 0.0
        # For each task that later ones have overtaken: how often, and since when.
        self._passed = {t: (count, since) for t, count, since in mirror.store.note("passed", [])}

    @property
    def annotators(self) -> int:
        """How many people have answered lately."""
        return sum(time.time() - seen < ACTIVE_SECONDS for seen in self._last_seen.values())

    @property
    def depth(self) -> int:
        """Enough questions to last until the next top-up."""
        return max(MIN_DEPTH, 2 * self.annotators, round(2 * self._burst))

    def scores(self) -> dict[int, float]:
        """The open tasks in the queue, first to last."""
        found = {
            task.id: score
            for task in self._mirror.tasks.values()
            if task.predictions and (score := _score(task)) is not None and self._is_open(task.id)
        }
        return dict(sorted(found.items(), key=lambda item: item[1]))

    def note_answers(self, answered: Collection[Task]) -> None:
        """Learn the team's pace, and which tasks are being overtaken."""
        now, queued = time.time(), self.scores()
        served = [score for task in answered if (score := _score(task)) is not None]
        self._last_seen |= {a.author: now for task in answered for a in task.annotations}
        self._burst = min(max(len(served), 0.8 * self._burst), MAX_AHEAD / 4)
        head = list(queued)[: self.annotators + 5]
        self._passed = {t: self._passed[t] for t in self._passed if t in queued}
        for task in head:
            overtaken = sum(score > queued[task] for score in served)
            if overtaken or len(head) == len(queued):  # at the very end, nothing can overtake
                count, since = self._passed.get(task, (0, now))
                self._passed[task] = (count + overtaken, since)
        self._mirror.store.save(passed=[(task, *passes) for task, passes in self._passed.items()])

    def overdue(self, deadline_minutes: float) -> list[int]:
        """Tasks that are stuck, behind a lock for example, while the work goes on around them."""
        patience = PASSES_PER_ANNOTATOR * max(self.annotators, 2)
        return [
            task
            for task, (count, since) in self._passed.items()
            if count >= patience or time.time() - since > 60 * deadline_minutes
        ]

    def fill(self, questions: Sequence[int], spare: Callable[[int], list[int]]) -> None:
        """Queue `questions` in order, with spare tasks behind them."""
        queued = self.scores()
        asked = {task for task, score in queued.items() if score < SPARE_SCORE}
        spares = [task for task in queued if task not in asked]
        wanted_spares = max(MIN_SPARES, 2 * self.depth)
        room = MAX_AHEAD - len(asked) if len(asked) < MAX_AHEAD / 2 else 0
        new = [task for task in questions if task not in asked][:room]
        if not new and len(spares) >= wanted_spares / 2:
            return
        taken = {*asked, *new}
        useful = [task for task in spare(4 * wanted_spares) if task not in taken]
        kept = set(spares) & set(useful)
        joining = [task for task in useful if task not in kept][: max(wanted_spares - len(kept), 0)]
        # Add before removing, since an empty queue makes Label Studio serve random tasks. A spare
        # that becomes a question just gains a second prediction, and the lower score counts.
        self._append({0.0: new, SPARE_SCORE: joining})
        dequeue(self._mirror, set(spares) - kept - set(new))

    def close(self) -> set[int]:
        """Empty the queue. Returns the tasks that annotators may still have open.

        Label Studio does not show its locks, but annotators hold the first unanswered tasks.
        """
        queued, tasks = list(self.scores()), self._mirror.tasks
        dequeue(self._mirror, set(queued))
        unanswered = [t for t in queued if t in tasks and not tasks[t].annotations_by("person")]
        return set(unanswered[: self.annotators + len(self._passed)] if self.annotators else [])

    def _append(self, by_lowest_score: dict[float, list[int]]) -> None:
        scores = [_score(task) or 0 for task in self._mirror.tasks.values() if task.predictions]
        predictions = []
        for lowest, ids in by_lowest_score.items():
            last = max((s for s in scores if 0 <= s - lowest < SPARE_SCORE), default=lowest)
            predictions += [
                {"task": task, "result": [], "score": last + place * SCORE_STEP}
                for place, task in enumerate(ids, start=1)
            ]
        changes.add_predictions(self._mirror, QUEUE_VERSION, predictions)


def dequeue(mirror: Mirror, ids: Collection[int]) -> None:
    changes.sweep(mirror, lambda t: ([], t.predictions_of(QUEUE_VERSION) if t.id in ids else []))


def _score(task: Task) -> float | None:
    return min(
        (prediction.score or 0 for prediction in task.predictions_of(QUEUE_VERSION)), default=None
    )
