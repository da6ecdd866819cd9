"""Joins the audits, the rounds and the search, and issues the certificate when all allow it."""

from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, State
from hlq_ls_plugin.labeling.audit.certificate import Draws, Proof
from hlq_ls_plugin.labeling.audit.promise import Promise
from hlq_ls_plugin.labeling.audit.recall import JointAudit
from hlq_ls_plugin.labeling.learning.misses import MissEstimator
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.missed import Missed, missed_by_learner, missed_by_option
from hlq_ls_plugin.labeling.planning.recall import RecallStanding
from hlq_ls_plugin.labeling.planning.second_opinions import SecondOpinions
from hlq_ls_plugin.labeling.strategies.adaptive.outlook import Outlook
from hlq_ls_plugin.labeling.strategies.adaptive.questions import Questions
from hlq_ls_plugin.labeling.strategies.adaptive.rounds import Rounds
from hlq_ls_plugin.labeling.strategies.adaptive.search import ClassSearch
from hlq_ls_plugin.labeling.strategies.strategy import Job


class Adaptive:
    search_type, rounds_type = ClassSearch, Rounds

    def __init__(self, job: Job, predictor: Predictor, misses: MissEstimator, state: State) -> None:
        self._job, self._machine = job, job.machine
        self._predictor, self._misses = predictor, misses
        audits = JointAudit(
            job.answers, job.machine, job.promise, job.classes, job.promised_options, state
        )
        questions = Questions(job, SecondOpinions(job.answers, predictor, job.seed, state), state)
        self._audits, self._audit, self._questions = audits, audits.errors, questions
        self._outlook = Outlook(job, predictor, misses, audits, questions)
        self._search = self.search_type(job, predictor, misses, audits.errors, questions, state)
        self._rounds = self.rounds_type(
            job, predictor, audits, questions, self._outlook, self._search, state
        )

    def state(self) -> State:
        parts = (self._questions, self._rounds, self._audits, self._search)
        return {key: value for part in parts for key, value in part.state().items()}

    def review(self) -> None:
        self._audits.recheck()
        may_certify = not self._machine.covers_all and self._audits.can_certify()
        if may_certify and not self._search.is_unfinished():
            self._audits.certify()
        if self._machine.covers_all:
            self._questions.cancel()

    def ask(self, at_least: int) -> None:
        questions = self._questions
        while not self._machine.covers_all and len(questions.waiting()) < at_least:
            rows = self._rounds.next(self._job.answers.rng(self._job.seed, questions.rounds))
            if rows is None:
                break
            questions.add_round(rows)
            self.review()
        questions.put(self._audit.labels_to_spare)

    def ask_again(self) -> None:
        self._rounds.ask_again()

    def pending(self) -> Ints:
        return self._questions.pending()

    def spare(self, wanted: int) -> Ints:
        available = self._questions.available() & ~self._machine.standing
        rng = np.random.default_rng(self._questions.rounds)
        return self._rounds.least_certain(available, wanted, rng)

    def proof(self) -> Proof:
        return self._audits.proof()

    def provable_errors(self) -> int:
        return self._audit.provable_errors()

    def forecast(self, promise: Promise) -> float:
        labels: float = len(self._questions.waiting())
        if self._questions.available().any():
            labels += self._outlook.labels_to_go(promise)
            labels += self._search.forecast(labels)
        return labels

    def missed(self, labels: Ints) -> dict[Any, Missed]:
        misses, by_machine = self._misses(), self._machine.standing
        most = self._audit.proof().max_errors
        proved = {audit.label: audit.proof().max_errors for audit in self._audits.recalls}

        def bound(name: Any) -> int:
            return min(most, proved.get(name, most))

        if misses.scores.option_chance:
            return missed_by_option(misses, self._job.combinations, labels, by_machine, bound)
        bounds = np.array(list(map(bound, self._job.classes)), int)
        return self._job.by_name(missed_by_learner(misses, labels, by_machine, bounds))

    def recall_standings(self) -> list[RecallStanding]:
        waiting = len(self._questions.waiting())
        return [planner.standing(waiting) for planner in self._outlook.recall_planners()]

    def confidence(self) -> Floats:
        return self._misses().confidence(self._machine.label)

    def draws(self) -> Draws:
        return self._audit.draws
