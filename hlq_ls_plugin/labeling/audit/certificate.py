"""The certificate, which shows that a promise was kept."""

from dataclasses import asdict, dataclass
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
class Proof:
    """A bound on the wrong machine labels, and the numbers that it follows from."""

    max_errors: int
    evidence: dict[str, Any]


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
    )
