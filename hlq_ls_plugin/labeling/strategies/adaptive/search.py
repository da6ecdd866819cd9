"""Looking for classes: a first example of each, and then the missed members of rare ones."""

import numpy as np

from hlq_ls_plugin.arrays import Ints, Mask, State
from hlq_ls_plugin.labeling.audit.sequential import SequentialAudit
from hlq_ls_plugin.labeling.learning.misses import MissEstimator
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.planning.lessons import unvisited_centres
from hlq_ls_plugin.labeling.planning.parameters import LESSONS, SEARCH
from hlq_ls_plugin.labeling.planning.rounds import batch_size
from hlq_ls_plugin.labeling.planning.search import RareSearch
from hlq_ls_plugin.labeling.strategies.adaptive.questions import NO_ROWS, Questions
from hlq_ls_plugin.labeling.strategies.strategy import Job


class ClassSearch:
    def __init__(
        self,
        job: Job,
        predictor: Predictor,
        misses: MissEstimator,
        audit: SequentialAudit,
        questions: Questions,
        state: State,
    ) -> None:
        self._job, self._answers, self._predictor = job, job.answers, predictor
        self._misses, self._audit, self._questions = misses, audit, questions
        self._rare = RareSearch(job.answers, state)

    def state(self) -> State:
        return self._rare.state()

    def cover(self) -> Ints:
        """The first questions. Half as many test earlier labels, before a draw depends on them."""
        clusters = max(LESSONS.min_cover, LESSONS.cover_per_class * self._job.expected_classes)
        if not (self._predictor.taught() >= 0).any():
            return self._centres(clusters)
        self._predictor.record_guesses()
        tree, answered = self._job.tree, self._answers.labelled
        return unvisited_centres(tree, clusters // 2, answered, self._questions.available())

    def unsearched(self) -> Ints:
        """Where a class that nobody has seen yet could still be."""
        return self._centres(LESSONS.search_clusters) if self._class_is_unseen() else NO_ROWS

    def lessons(self) -> Ints:
        """Likely members of rare classes, which the caller must ask."""
        among = self._searchable(self._questions.available())
        return self._rare.lessons(self._misses(), among, self._questions.budget_left())

    def is_unfinished(self) -> bool:
        """Whether the certificate should wait."""
        if not self._job.classes:  # there is no label to give yet
            return bool(self._answers.open.any())
        if self._class_is_unseen() and len(self._questions.waiting()) + len(self.unsearched()) > 0:
            return True
        # A round is worth waiting for, but its last few answers may never come.
        waiting, batch = self._questions.waiting(), batch_size(self._questions.labels(), to_go=0)
        is_awaited = len(waiting) > SEARCH.straggler_share * batch
        among = self._searchable(self._answers.open if is_awaited else self._questions.available())
        return bool(among.any()) and self._rare.is_wanted(self._misses(), among, self.unadopted())

    def unadopted(self) -> Mask:
        """Tasks that the latest guesses move into or out of a rare or promised class."""
        old, new = self._audit.ledger.guess, self._predictor.scores().guess
        is_watched = self._misses().is_watched
        return self._questions.available() & (old != new) & (is_watched(old) | is_watched(new))

    def forecast(self, other_labels_to_go: float) -> float:
        return self._rare.forecast(self._misses(), other_labels_to_go)

    def _centres(self, clusters: int) -> Ints:
        visited = self._answers.labelled | (self._predictor.taught() >= 0)
        visited[self._questions.chosen] = True
        return unvisited_centres(self._job.tree, clusters, visited, self._questions.available())

    def _class_is_unseen(self) -> bool:
        return len(np.setdiff1d(self._job.unseen(), self._predictor.taught())) > 0

    def _searchable(self, rows: Mask) -> Mask:
        """The search leaves machine labels alone, and the end of a budget to the audit."""
        has_budget = self._questions.budget_left() >= SEARCH.least_budget
        return rows & ~self._job.machine.standing & has_budget
