"""Algorithm 1 of Kpotufe, Urner and Ben-David, "Hierarchical Label Queries" (COLT 2015)."""

import json
import math
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask, State, padded
from hlq_ls_plugin.labeling.answers import OPEN, REMOVED
from hlq_ls_plugin.labeling.promise import Promise
from hlq_ls_plugin.labeling.strategy import Draws, Job, Proof
from hlq_ls_plugin.trees import split
from hlq_ls_plugin.trees.levels import diameter, split_to_diameter

ACTIVE, PURE, CLOSED = "active", "pure", "closed"
UNPLACED, FOR_PEOPLE = -1, -2  # in place of a cluster's index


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


class Paper:
    def __init__(self, job: Job, state: State, halve_diameters: bool = False) -> None:
        self._job, self._answers = job, job.answers
        self._diameter = diameter(job.tree.points) if halve_diameters else None
        n = len(job.answers.current)
        self._cluster_of = padded(state.get("cluster_of", np.empty(0, np.int32)), n, UNPLACED)
        self._sampled = [Sampled(**kept) for kept in json.loads(str(state.get("sampled", "[]")))]
        self._level = int(state.get("next_level", 0))

    def state(self) -> State:
        return {
            "cluster_of": self._cluster_of,
            "sampled": np.asarray(json.dumps([asdict(cluster) for cluster in self._sampled])),
            "next_level": np.asarray(self._level),
        }

    def review(self) -> bool:
        """Run the listing until it needs an answer that has not come."""
        while not len(self._awaited_draws()) and (clusters := self._judge_level()):
            self._begin_level(clusters)
        self._reopen_unproven()
        return not len(self._waiting()) and not self._unplaced().any()

    def _begin_level(self, clusters: list[Ints]) -> None:
        epsilon, delta = self._job.promise.epsilon, self._job.promise.delta
        draws = sample_size(epsilon, level_delta(delta, len(clusters), self._level))
        rng = self._answers.rng(self._job.seed, self._level)
        for rows in clusters:
            if len(rows) < epsilon * self._answers.tasks:
                self._cluster_of[rows] = FOR_PEOPLE
                continue
            sample = rng.choice(rows, draws, replace=True).tolist()
            self._cluster_of[rows] = len(self._sampled)
            self._sampled.append(Sampled(self._level, len(clusters), len(rows), epsilon, sample))
        self._level += 1

    def _judge_level(self) -> list[Ints]:
        """Label the pure clusters, and return the children of the others."""
        following = []
        for index, cluster in self._with_status(ACTIVE):
            answers = self._answers.evidence[cluster.sample]
            cluster.label = int(np.bincount(answers[answers >= 0], minlength=1).argmax())
            cluster.status = PURE if self._passes(cluster) else CLOSED
            if cluster.status == CLOSED:
                rows = np.flatnonzero(self._cluster_of == index)
                self._cluster_of[rows] = FOR_PEOPLE  # unless it can be split
                following += self._children(rows)
        # The root at first; later, added tasks and clusters that lost their proof.
        unplaced = np.flatnonzero(self._unplaced())
        return following + [unplaced] * (len(unplaced) > 0)

    def _children(self, rows: Ints) -> list[Ints]:
        points, rule, seed = self._job.tree.points, self._job.tree.rule, self._job.seed
        children = split(points, rows, rule, self._level - 1, seed)
        if self._diameter is None or not children:
            return children
        return split_to_diameter(points, rows, self._diameter / 2**self._level, rule, seed)

    def _minority(self, cluster: Sampled) -> int:
        return int(np.count_nonzero(self._answers.evidence[cluster.sample] != cluster.label))

    def _passes(self, cluster: Sampled) -> bool:
        return is_pure(self._minority(cluster), len(cluster.sample), cluster.epsilon)

    def _reopen_unproven(self) -> None:
        """Take back the clusters that a correction, a deletion or a lower epsilon has undone."""
        too_many = self._max_errors() > self._job.promise.allowance(self._answers.tasks)
        for index, cluster in self._with_status(PURE):
            if too_many or not self._passes(cluster):
                cluster.status = CLOSED
                self._cluster_of[self._cluster_of == index] = UNPLACED

    def ask(self, at_least: int) -> Ints:
        while not self.review() and not len(self._waiting()):
            pass  # clusters were reopened, and the next review samples them
        return self._waiting()

    def spare(self, wanted: int) -> Ints:
        idle = self._answers.open & (self._labels() == OPEN)
        idle[self._waiting()] = False
        return np.random.default_rng(self._level).permutation(np.flatnonzero(idle))[:wanted]

    def proof(self) -> Proof | None:
        if self._unplaced().any() or len(self._waiting()):
            return None
        clusters = [
            {
                **{key: value for key, value in asdict(cluster).items() if key != "label"},
                "draws": len(cluster.sample),
                "minority": self._minority(cluster),
            }
            for cluster in self._sampled
        ]
        label = np.where(self._answers.open, self._labels(), OPEN)
        return Proof(label, self._max_errors(), {"clusters": clusters})

    def provable_errors(self) -> int:
        unproven = int((self._answers.open & (self._labels() == OPEN)).sum())
        return unproven + self._max_errors()

    def forecast(self, promise: Promise) -> float:
        """The worst case, since the listing learns nothing that would predict purity."""
        return float((self._answers.open & (self._labels() == OPEN)).sum())

    def confidence(self) -> Floats:
        shares = [1 - self._minority(c) / len(c.sample) for c in self._sampled]
        return np.array([*shares, 0, 0])[self._cluster_of]

    def draws(self) -> Draws:
        pure = [cluster for _, cluster in self._with_status(PURE)]
        counts = [len(cluster.sample) for cluster in pure]
        return Draws(
            row=np.array([row for cluster in pure for row in cluster.sample], np.intp),
            guess=np.repeat(np.array([cluster.label for cluster in pure], np.intp), counts),
            rate=np.repeat([len(cluster.sample) / cluster.size for cluster in pure], counts),
            stake=np.ones(sum(counts)),
        )

    def _with_status(self, status: str) -> list[tuple[int, Sampled]]:
        return [(index, c) for index, c in enumerate(self._sampled) if c.status == status]

    def _unplaced(self) -> Mask:
        return (self._cluster_of == UNPLACED) & (self._answers.current != REMOVED)

    def _labels(self) -> Ints:
        labels = [cluster.label if cluster.status == PURE else OPEN for cluster in self._sampled]
        return np.array([*labels, OPEN, OPEN])[self._cluster_of]

    def _awaited_draws(self) -> Ints:
        drawn = [row for _, cluster in self._with_status(ACTIVE) for row in cluster.sample]
        rows = np.array(list(dict.fromkeys(drawn)), np.intp)
        return rows[self._answers.open[rows]]

    def _waiting(self) -> Ints:
        for_people = np.flatnonzero((self._cluster_of == FOR_PEOPLE) & self._answers.open)
        return np.concatenate([self._awaited_draws(), for_people])

    def _max_errors(self) -> int:
        pure = (cluster for _, cluster in self._with_status(PURE))
        return sum(replace(self._job.promise, epsilon=c.epsilon).allowance(c.size) for c in pure)
