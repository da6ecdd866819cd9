"""How fast the team works through the queue, and which tasks are stuck in it."""

from collections.abc import Collection, Mapping

from hlq_ls_plugin.campaign.state.records import Waits
from hlq_ls_plugin.studio.tasks import QUEUE_VERSION, Task

MIN_DEPTH = 10
MAX_BURST = 150
BURST_DECAY = 0.8
HEAD_MARGIN = 5  # tasks at the head of the queue, beyond one for each annotator
PASSES_PER_ANNOTATOR = 15
ACTIVE_SECONDS = 600


def queue_score(task: Task) -> float | None:
    """Label Studio serves the lowest first. None if the task is not in the queue."""
    return min((p.score or 0 for p in task.predictions_of(QUEUE_VERSION)), default=None)


class Pace:
    def __init__(self) -> None:
        self._last_seen: dict[int | None, float] = {}
        self._burst = 0.0  # the most answers lately between two turns
        self.annotators = 0  # who have answered lately

    @property
    def depth(self) -> int:
        """Enough questions to last until the next top-up."""
        return max(MIN_DEPTH, 2 * self.annotators, round(2 * self._burst))

    def note(self, answered: Collection[Task], now: float) -> None:
        self._last_seen |= {a.author: now for task in answered for a in task.annotations}
        self.annotators = sum(now - seen < ACTIVE_SECONDS for seen in self._last_seen.values())
        served = sum(queue_score(task) is not None for task in answered)
        self._burst = min(max(served, BURST_DECAY * self._burst), MAX_BURST)

    def waits(
        self,
        before: Waits,
        queued: Mapping[int, float],
        answered: Collection[Task],
        held: Collection[int],
        deadline_seconds: float,
        now: float,
    ) -> Waits:
        """A task is overdue if it is stuck while the work goes on around it.

        Some servers follow our order only loosely, so only a task that someone has `held`
        counts as overtaken.
        """
        served = [score for task in answered if (score := queue_score(task)) is not None]
        head = list(queued)[: self.annotators + HEAD_MARGIN]
        passed = {task: passes for task, passes in before.passed.items() if task in queued}
        for task in head:
            overtaken = sum(score > queued[task] for score in served) * (task in held)
            if overtaken or len(head) == len(queued):  # at the very end, nothing can overtake
                count, since = passed.get(task, (0, now))
                passed[task] = (count + overtaken, since)
        patience = PASSES_PER_ANNOTATOR * max(self.annotators, 2)
        overdue = {
            task
            for task, (count, since) in passed.items()
            if count >= patience or now - since > deadline_seconds
        }
        return before.but(passed=passed, overdue=before.overdue | overdue)
