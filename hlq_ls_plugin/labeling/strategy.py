"""What the labeler needs from a strategy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from hlq_ls_plugin.arrays import Floats, Ints, State
from hlq_ls_plugin.labeling.answers import Answers
from hlq_ls_plugin.labeling.promise import Promise
from hlq_ls_plugin.trees import Tree


@dataclass(frozen=True)
class Job:
    """The tasks to label. `answers` and `classes` change as people work."""

    tree: Tree
    texts: Sequence[str] | None
    classes: list[Any]
    answers: Answers
    promise: Promise
    budget: int | None
    seed: int


@dataclass(frozen=True)
class Draws:
    """The audit's draws, one entry each."""

    row: Ints
    guess: Ints
    rate: Floats  # the probability that it was drawn with
    stake: Floats  # the weight that it stood to gain; stake / rate undoes the unequal rates


@dataclass(frozen=True)
class Proof:
    """Machine labels, and the bound on their errors."""

    label: Ints  # a class index, or OPEN where there is no machine label
    max_errors: int
    evidence: dict[str, Any]


class Strategy(Protocol):
    def ask(self, at_least: int) -> Ints:
        """Open tasks that need an answer, planning ahead if fewer than `at_least` do."""

    def spare(self, wanted: int) -> Ints:
        """Other open tasks that are worth answering while those are awaited."""

    def review(self) -> bool:
        """Take the answers so far into account. True if no more are needed."""

    def proof(self) -> Proof | None:
        """The machine labels that are certified now."""

    def provable_errors(self) -> int:
        """The bound that would hold if every open task got a machine label now."""

    def forecast(self, promise: Promise) -> float:
        """An estimate of the human labels still needed to keep `promise`."""

    def confidence(self) -> Floats:
        """For each task, an estimate of the probability that our guess is right."""

    def draws(self) -> Draws: ...

    def state(self) -> State: ...
