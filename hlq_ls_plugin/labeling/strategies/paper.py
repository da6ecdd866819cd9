"""Algorithm 1 of Kpotufe, Urner and Ben-David, "Hierarchical Label Queries" (COLT 2015)."""

from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask, State
from hlq_ls_plugin.labeling.audit.answers import OPEN
from hlq_ls_plugin.labeling.audit.certificate import Draws, Proof
from hlq_ls_plugin.labeling.audit.promise import Promise
from hlq_ls_plugin.labeling.audit.purity import ACTIVE, FOR_PEOPLE, UNPLACED, PurityAudit
from hlq_ls_plugin.labeling.learning.misses import MissEstimator
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.missed import Missed, missed_by_sample
from hlq_ls_plugin.labeling.planning.recall import RecallStanding
from hlq_ls_plugin.labeling.strategies.strategy import Job
from hlq_ls_plugin.trees import split
from hlq_ls_plugin.trees.levels import diameter, split_to_diameter


class Paper:
    """A cluster's label is its sample's majority, so this strategy leaves the learner unused."""

    def __init__(
        self,
        job: Job,
        predictor: Predictor,
        misses: MissEstimator,
        state: State,
        halve_diameters: bool = False,
    ) -> None:
        self._job, self._answers = job, job.answers
        self._audit = PurityAudit(job.answers, job.machine, job.promise, state)
        if "questions" in state:  # tasks to ask again, after a change of classes
            self._audit.cluster_of[state["questions"]] = FOR_PEOPLE
        self._diameter = diameter(job.tree.points) if halve_diameters else None

    def state(self) -> State:
        return self._audit.state()

    def review(self) -> None:
        self._audit.mark_pure_clusters()
        self._audit.recheck()
        self._audit.certify_if_complete()

    def ask(self, at_least: int) -> None:
        """Run the listing until it needs an answer that has not come."""
        while not self._job.machine.stands and not len(self._audit.awaited_draws()):
            clusters = self._next_clusters()
            if not clusters:
                break
            self._begin_level(clusters)
            self.review()
        self._answers.first.asked[self._needed()] = True

    def _next_clusters(self) -> list[Ints]:
        """The children of the clusters that were not pure."""
        following = []
        for index, _ in self._audit.with_status(ACTIVE):
            rows = self._audit.close(index, FOR_PEOPLE)  # unless it can be split
            following += self._children(rows)
        # The root at first; later, added tasks and clusters that lost their proof.
        unplaced = self._audit.cluster_of == UNPLACED
        if (unplaced & self._answers.open).any():
            following.append(np.flatnonzero(unplaced))
        return following

    def _begin_level(self, clusters: list[Ints]) -> None:
        smallest = self._job.promise.epsilon * self._job.machine.labels_at_end
        can_be_drawn, large = self._audit.can_be_drawn(), []
        for cluster in clusters:
            self._audit.cluster_of[cluster] = UNPLACED
            rows = cluster[can_be_drawn[cluster]]
            if len(rows) < smallest:
                self._audit.cluster_of[rows] = FOR_PEOPLE
            else:
                large.append(rows)
        self._audit.sample_level(large, len(clusters), self._job.seed)

    def _children(self, rows: Ints) -> list[Ints]:
        points, rule, seed = self._job.tree.points, self._job.tree.rule, self._job.seed
        children = split(points, rows, rule, self._audit.level - 1, seed)
        if self._diameter is None or not children:
            return children
        return split_to_diameter(points, rows, self._diameter / 2**self._audit.level, rule, seed)

    def pending(self) -> Ints:
        rows = self._needed()
        return rows[self._answers.first.asked[rows]]

    def spare(self, wanted: int) -> Ints:
        idle = self._unproved()
        idle[self._needed()] = False
        return np.random.default_rng(self._audit.level).permutation(np.flatnonzero(idle))[:wanted]

    def ask_again(self) -> None:
        """The listing has one oracle, so it wants no second opinions."""

    def proof(self) -> Proof:
        return self._audit.proof()

    def provable_errors(self) -> int:
        return int(self._unproved().sum()) + self._audit.max_errors()

    def forecast(self, promise: Promise) -> float:
        """The worst case, since the listing learns nothing that would predict purity."""
        return float(self._unproved().sum())

    def missed(self, labels: Ints) -> dict[Any, Missed]:
        return self._job.by_name(missed_by_sample(self.draws(), labels, self._job.machine.standing))

    def recall_standings(self) -> list[RecallStanding]:
        return []

    def confidence(self) -> Floats:
        shares = [1 - self._audit.minority(c) / len(c.sample) for c in self._audit.sampled]
        return np.array([*shares, 0, 0])[self._audit.cluster_of]

    def draws(self) -> Draws:
        return self._audit.draws()

    def _unproved(self) -> Mask:
        return self._answers.open & (self._audit.labels() == OPEN)

    def _needed(self) -> Ints:
        for_people = np.flatnonzero((self._audit.cluster_of == FOR_PEOPLE) & self._answers.open)
        return np.concatenate([self._audit.awaited_draws(), for_people])
