"""The paper's audit: a sample from each cluster, and a test of whether the cluster is pure."""

import json
import math
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from hlq_ls_plugin.arrays import Ints, Mask, State, stored
from hlq_ls_plugin.labeling.audit.answers import OPEN, Answers
from hlq_ls_plugin.labeling.audit.certificate import Draws, Proof
from hlq_ls_plugin.labeling.audit.machine_labels import (
    MachineLabels,
    over_allowance,
    too_many_corrections,
)
from hlq_ls_plugin.labeling.audit.promise import Promise

ACTIVE, PURE, CLOSED = "active", "pure", "closed"
UNPLACED, FOR_PEOPLE = -1, -2  # in place of a cluster's index
PROVED_SHARE = 0.75  # the test rules out even this share of epsilon, which leaves room for skips
SAMPLE_CHANGED = (
    "Answers in a cluster's sample have changed, so it is no longer proved pure. "
    "Machine labels return after a new sample."
)
UNSAMPLED_TASKS = "Some tasks are in no sampled cluster. Machine labels return after a new sample."


def level_delta(delta: float, clusters: int, level: int) -> float:
    return delta / (clusters * 2 ** (level + 1))


def sample_size(epsilon: float, delta_l: float) -> int:
    return math.ceil(9 * math.log(8 / delta_l) / epsilon)


def is_pure(minority: int, draws: int, epsilon: float) -> bool:
    return minority / draws <= epsilon / 3


@dataclass
class Sampled:
    """A cluster and its sample, frozen when it was drawn."""

    level: int
    clusters: int  # active at that level
    size: int
    epsilon: float
    sample: list[int] = field(repr=False)
    status: str = ACTIVE
    label: int = OPEN


class PurityAudit:
    def __init__(
        self, answers: Answers, machine: MachineLabels, promise: Promise, state: State
    ) -> None:
        self._answers, self._machine, self._promise = answers, machine, promise
        self.cluster_of = stored(state, "cluster_of", len(answers), np.int32(UNPLACED))
        self.sampled = [Sampled(**kept) for kept in json.loads(str(state.get("sampled", "[]")))]
        self.level = int(state.get("next_level", 0))

    def state(self) -> State:
        return {
            "cluster_of": self.cluster_of,
            "sampled": np.asarray(json.dumps([asdict(cluster) for cluster in self.sampled])),
            "next_level": np.asarray(self.level),
        }

    def can_be_drawn(self) -> Mask:
        """Tasks whose answer can be trusted, or is still to come."""
        first = self._answers.first
        return self._answers.open | (self._answers.labelled & (first.current == first.trusted))

    def sample_level(self, clusters: list[Ints], active: int, seed: int) -> None:
        """Draw from `clusters`, which are some of the next level's `active` ones."""
        epsilon, delta = self._promise.epsilon, self._promise.delta
        draws = sample_size(epsilon, level_delta(delta, active, self.level))
        rng = self._answers.rng(seed, self.level)
        for rows in clusters:
            sample = rng.choice(rows, draws, replace=True).tolist()
            self.cluster_of[rows] = len(self.sampled)
            self.sampled.append(Sampled(self.level, active, len(rows), epsilon, sample))
        self.level += 1

    def awaited_draws(self) -> Ints:
        drawn = [row for _, cluster in self.with_status(ACTIVE) for row in cluster.sample]
        rows = np.array(list(dict.fromkeys(drawn)), np.intp)
        return rows[self._answers.open[rows]]

    def mark_pure_clusters(self) -> None:
        """Test the active clusters, once the whole level is answered."""
        if len(self.awaited_draws()):
            return
        evidence = self._answers.first.evidence()
        for _, cluster in self.with_status(ACTIVE):
            answers = evidence[cluster.sample]
            cluster.label = int(np.bincount(answers[answers >= 0], minlength=1).argmax())
            cluster.status = PURE if self._passes(cluster) else ACTIVE

    def close(self, index: int, then: int) -> Ints:
        """Give up on a cluster. Returns its rows, which become UNPLACED or FOR_PEOPLE."""
        rows = self.cluster_of == index
        self.sampled[index].status, self.cluster_of[rows] = CLOSED, then
        self._machine.uncover(rows)
        return np.flatnonzero(rows)

    def recheck(self) -> None:
        """Take back the clusters that corrections, deletions or a lower epsilon have undone."""
        for index, cluster in self.with_status(PURE):
            if not self._passes(cluster):
                self._machine.withdraw(SAMPLE_CHANGED)
                self.close(index, UNPLACED)
        if reason := self._fault_in_bound():
            self._machine.withdraw(reason)
            for index, _ in self.with_status(PURE):
                self.close(index, UNPLACED)
        if not self._machine.covers_all:
            self._machine.withdraw(UNSAMPLED_TASKS)

    def certify_if_complete(self) -> None:
        labels = self.labels()
        if not self._machine.stands and (labels[self._answers.open] >= 0).all():
            self._machine.issue(labels, self._machine.reviewed)

    def labels(self) -> Ints:
        """Each task's label, if its cluster is pure."""
        labels = [cluster.label if cluster.status == PURE else OPEN for cluster in self.sampled]
        return np.array([*labels, OPEN, OPEN])[self.cluster_of]

    def with_status(self, status: str) -> list[tuple[int, Sampled]]:
        return [(index, c) for index, c in enumerate(self.sampled) if c.status == status]

    def minority(self, cluster: Sampled) -> int:
        return int((self._answers.first.evidence()[cluster.sample] != cluster.label).sum())

    def max_errors(self) -> int:
        return min(self._sum_of_bounds(1), self._allowance())

    def proof(self) -> Proof:
        clusters = [
            {
                **{key: value for key, value in asdict(cluster).items() if key != "label"},
                "draws": len(cluster.sample),
                "minority": self.minority(cluster),
            }
            for cluster in self.sampled
        ]
        return Proof(self.max_errors(), {"clusters": clusters})

    def draws(self) -> Draws:
        pure = [cluster for _, cluster in self.with_status(PURE)]
        counts = [len(cluster.sample) for cluster in pure]
        return Draws(
            row=np.array([row for cluster in pure for row in cluster.sample], np.intp),
            guess=np.repeat(np.array([cluster.label for cluster in pure], np.intp), counts),
            rate=np.repeat([len(cluster.sample) / cluster.size for cluster in pure], counts),
            stake=np.ones(sum(counts)),
        )

    def _passes(self, cluster: Sampled) -> bool:
        return is_pure(self.minority(cluster), len(cluster.sample), cluster.epsilon)

    def _allowance(self) -> int:
        return self._promise.allowance(self._machine.labels_at_end)

    def _fault_in_bound(self) -> str | None:
        corrections, tightest = (
            int(self._machine.corrected.sum()),
            self._sum_of_bounds(PROVED_SHARE),
        )
        if tightest > self._allowance():
            return over_allowance(tightest, self._allowance(), self._machine.labels_at_end)
        if corrections > self.max_errors():
            return too_many_corrections(corrections, self.max_errors())
        return None

    def _sum_of_bounds(self, share: float) -> int:
        return sum(
            replace(self._promise, epsilon=share * cluster.epsilon).allowance(cluster.size)
            for _, cluster in self.with_status(PURE)
        )
