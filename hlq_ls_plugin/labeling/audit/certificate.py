"""The certificate, which shows that a promise was kept."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.labeling.audit.machine_labels import MachineLabels
from hlq_ls_plugin.labeling.audit.promise import Promise


@dataclass(frozen=True)
class Draws:
    """The tasks that the audit drew at random, one entry for each draw."""

    row: Ints
    guess: Ints
    rate: Floats  # the probability that it was drawn with
    stake: Floats  # the weight that it stood to gain; stake / rate undoes the unequal rates


@dataclass(frozen=True)
class RecallBound:
    """At least `bound` of a class's tasks have its label, and `bound` is at least `target`."""

    label: Any
    target: float
    found: int  # tasks that have the label
    max_missed: int  # tasks of the class that lack the label, plus others that have it
    evidence: dict[str, Any] = field(repr=False)
    bound: float = field(init=False)

    def __post_init__(self) -> None:
        share = self.found / (self.found + self.max_missed) if self.max_missed else 1.0
        object.__setattr__(self, "bound", share)

    def __str__(self) -> str:
        if self.found == 0:
            return f"none of the labelled tasks belongs to {self.label}, so it has no recall"
        return (
            f"at least {math.floor(1000 * self.bound + 1e-9) / 10:g}% of those that belong to "
            f"{self.label} have that label ({self.found:,} found, at most "
            f"{self.max_missed:,} missed)"
        )


@dataclass(frozen=True)
class Proof:
    """A bound on the wrong machine labels, and the numbers that it follows from."""

    max_errors: int
    evidence: dict[str, Any]
    recall: tuple[RecallBound, ...] = ()


@dataclass(frozen=True)
class Certificate:
    """With probability at least 1 - `delta`, at most `max_errors` of the `n` labels are wrong.

    `n` is `human_labels + machine_labels`. `max_errors` is at most `allowance`, which is
    `epsilon * n` rounded down. docs/how-it-works.md shows how to recompute it from `evidence`.
    """

    strategy: str
    epsilon: float
    delta: float
    n: int
    allowance: int
    max_errors: int
    human_labels: int
    machine_labels: int
    evidence: dict[str, Any]
    second_opinions: bool = False  # a label is wrong only if two people disagree with it
    excluded: int = 0  # labels outside `n`, given under older classes
    accepted_earlier: int = 0  # labels outside `n`, accepted under a withdrawn certificate
    recall: tuple[RecallBound, ...] = ()  # these hold together with `max_errors`

    def as_dict(self) -> dict[str, Any]:
        """The certificate as values that `json.dumps` accepts."""
        return asdict(self)

    def __repr__(self) -> str:
        wrong = (
            "differ from what both of two people, working apart, would have chosen"
            if self.second_opinions
            else "differ from what people would have chosen"
        )
        sentence = (
            f"With {100 * (1 - self.delta):g}% confidence, at most {self.max_errors:,} of the "
            f"{self.n:,} labels ({self.max_errors / max(self.n, 1):.1%}) {wrong}."
        )
        if self.recall:
            sentence += f" At the same time, {'; and '.join(map(str, self.recall))}."
            if self.second_opinions:
                sentence += " A task is missed only if both people would have chosen that class."
        for count, origin in (
            (self.excluded, "given under older classes"),
            (self.accepted_earlier, "accepted from the machine under a withdrawn certificate"),
        ):
            if count:
                sentence += f" This leaves out {count:,} label{'s' * (count > 1)} {origin}."
        return sentence


def certificate(
    strategy: str, promise: Promise, proof: Proof, machine: MachineLabels, excluded: int
) -> Certificate:
    n = machine.labels_now
    return Certificate(
        strategy=strategy,
        epsilon=promise.epsilon,
        delta=promise.delta,
        n=n,
        allowance=promise.allowance(n),
        max_errors=proof.max_errors,
        human_labels=machine.human_labels,
        machine_labels=int(machine.standing.sum()),
        evidence=proof.evidence,
        second_opinions=promise.second_opinions,
        excluded=excluded,
        accepted_earlier=int(machine.lapsed.sum()),
        recall=proof.recall,
    )
