"""The tasks that rounds have chosen, and what is left of the budget."""

import math
from collections.abc import Callable

import numpy as np

from hlq_ls_plugin.arrays import Ints, Mask, State
from hlq_ls_plugin.labeling.planning.second_opinions import SecondOpinions
from hlq_ls_plugin.labeling.strategies.strategy import Job

NO_ROWS = np.empty(0, np.intp)


class Questions:
    def __init__(self, job: Job, second_opinions: SecondOpinions, state: State) -> None:
        self._job, self._answers, self.second_opinions = job, job.answers, second_opinions
        self.chosen: Ints = state.get("questions", NO_ROWS)  # though maybe not asked
        self.rounds = int(state.get("rounds", 0))

    def state(self) -> State:
        own = {"questions": self.chosen, "rounds": np.asarray(self.rounds)}
        return {**own, **self.second_opinions.state()}

    def add_round(self, rows: Ints) -> None:
        self.chosen = np.concatenate([self.waiting(), rows])
        self.rounds += 1

    def cancel(self) -> None:
        self._job.machine.cancel_questions()
        self.chosen = NO_ROWS

    def put(self, labels_to_spare: Callable[[], int]) -> None:
        """Mark the chosen tasks as asked.

        That takes away a task's machine label, if it has one. Such tasks wait their turn while
        the certificate has no labels to spare, unless there is nothing else to ask.
        """
        waiting, asked = self.waiting(), self._answers.first.asked
        has_label = self._job.machine.standing[waiting]
        asked[waiting[~has_label]] = True
        if has_label.any():
            least = 0 if len(self.pending()) else 1
            asked[waiting[has_label][: max(labels_to_spare(), least)]] = True

    def waiting(self) -> Ints:
        """Chosen tasks that are still open."""
        return self.chosen[self._answers.open[self.chosen]]

    def pending(self) -> Ints:
        """Those of them that were asked."""
        waiting = self.waiting()
        return waiting[self._answers.first.asked[waiting]]

    def available(self) -> Mask:
        """Open tasks that have not been chosen."""
        available = self._answers.open
        available[self.chosen] = False
        return available

    def labels(self) -> int:
        return int(self._answers.labelled.sum())

    def budget_left(self) -> float:
        awaited = self.second_opinions.awaited(self.rounds)
        spent = self._answers.count + len(self.waiting()) + int(awaited.sum())
        return (self._job.budget or math.inf) - spent

    def must_wait(self) -> bool:
        """Whether the answers awaited should come before another round."""
        waiting = len(self.waiting())
        is_spent = waiting > 0 and self.budget_left() <= 0
        return waiting > self.labels() or is_spent or not self.available().any()
