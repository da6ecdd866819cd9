"""What the labeler needs from a strategy."""

from dataclasses import dataclass
from typing import Any, Protocol

from hlq_ls_plugin.arrays import Floats, Ints, State
from hlq_ls_plugin.labeling.audit.answers import Answers
from hlq_ls_plugin.labeling.audit.certificate import Draws, Proof
from hlq_ls_plugin.labeling.audit.machine_labels import MachineLabels
from hlq_ls_plugin.labeling.audit.options import PromisedOption
from hlq_ls_plugin.labeling.audit.promise import Promise
from hlq_ls_plugin.labeling.learning.combinations import Combinations
from hlq_ls_plugin.labeling.missed import Missed
from hlq_ls_plugin.labeling.planning.recall import RecallStanding
from hlq_ls_plugin.trees import Tree


@dataclass(frozen=True)
class Job:
    """The tasks to label. `classes`, `answers` and `machine` change as people work."""

    tree: Tree
    classes: list[Any]
    answers: Answers
    machine: MachineLabels
    promise: Promise
    budget: int | None
    seed: int
    combinations: Combinations
    promised_options: list[PromisedOption]

    @property
    def expected_classes(self) -> int:
        """How many classes, from the first on, some task is expected to have."""
        return 0 if self.combinations.guesses_classes else len(self.classes)

    def by_name(self, by_code: dict[int, Missed]) -> dict[Any, Missed]:
        return {self.classes[code]: missed for code, missed in by_code.items()}

    def unseen(self) -> Ints:
        """The expected classes that no task's first answer has."""
        return self.answers.unseen(self.expected_classes)


class Strategy(Protocol):
    """The labeler calls `review` after answers have changed, before anything else."""

    def review(self) -> None:
        """Issue or withdraw machine labels, as the answers so far allow. Draws nothing."""

    def ask(self, at_least: int) -> None:
        """Choose more questions, if fewer than `at_least` are pending and that makes sense."""

    def ask_again(self) -> None:
        """Mark the tasks that need a second person's answer as asked."""

    def pending(self) -> Ints:
        """Open tasks that were asked for, most useful first."""

    def spare(self, wanted: int) -> Ints:
        """Other open tasks that are worth answering while those are awaited."""

    def proof(self) -> Proof:
        """The bound on the machine labels that stand."""

    def provable_errors(self) -> int:
        """The bound that would hold if every open task got a machine label now."""

    def forecast(self, promise: Promise) -> float:
        """An estimate of the tasks that people must still label to keep `promise`."""

    def missed(self, labels: Ints) -> dict[Any, Missed]:
        """For each class or option that people have given, what the final `labels` miss of it."""

    def recall_standings(self) -> list[RecallStanding]:
        """Where each recall promise stands, until it is proved."""

    def confidence(self) -> Floats:
        """For each task, an estimate of the probability that our guess is right."""

    def draws(self) -> Draws: ...

    def state(self) -> State: ...
