"""Chooses a round: lessons, which are chosen to teach, and draws, which are chosen by chance."""

from dataclasses import replace

import numpy as np

from hlq_ls_plugin.arrays import Ints, Mask, State
from hlq_ls_plugin.labeling.audit.promise import Promise
from hlq_ls_plugin.labeling.audit.recall import JointAudit
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.planning.lessons import least_certain
from hlq_ls_plugin.labeling.planning.parameters import LESSONS, ROUNDS, SECOND_OPINIONS
from hlq_ls_plugin.labeling.planning.plan import probe
from hlq_ls_plugin.labeling.planning.recall import RecallStep
from hlq_ls_plugin.labeling.planning.rounds import batch_size, round_size
from hlq_ls_plugin.labeling.strategies.adaptive.outlook import Outlook
from hlq_ls_plugin.labeling.strategies.adaptive.questions import Questions
from hlq_ls_plugin.labeling.strategies.adaptive.search import ClassSearch
from hlq_ls_plugin.labeling.strategies.strategy import Job


class Rounds:
    def __init__(
        self,
        job: Job,
        predictor: Predictor,
        audits: JointAudit,
        questions: Questions,
        outlook: Outlook,
        search: ClassSearch,
        state: State,
    ) -> None:
        self._job, self._predictor = job, predictor
        self._audits, self._audit = audits, audits.errors
        self._questions, self._outlook, self._search = questions, outlook, search
        self._stake_left = float(state.get("stake_left", 0))  # by the latest plan
        self._price = float(state.get("price", 0))  # of evidence, by the latest plan

    def state(self) -> State:
        return {"price": np.asarray(self._price), "stake_left": np.asarray(self._stake_left)}

    def next(self, rng: np.random.Generator) -> Ints | None:
        """New questions, or None if the answers awaited should come first."""
        questions = self._questions
        if questions.rounds == 0 and not len(questions.waiting()):
            return self._search.cover()
        if questions.must_wait():
            return None
        self._predictor.record_guesses()
        self.ask_again()
        if 0 < (left := questions.budget_left()) <= ROUNDS.min_batch / 2:
            # Draws that are unanswered when a budget ends count as errors, so it ends on lessons.
            return self.least_certain(questions.available(), int(left), rng)
        self._adopt_guesses()
        aim, unsearched = self._aim(), self._search.unsearched()
        is_enough = self._outlook.costs(aim, hopeful=True)[0].progress.shortfall <= 0
        steps = self._recall_steps(is_enough)
        lessons = [step.lessons for step in steps]
        if is_enough and not steps:
            is_level = self._audit.is_level(questions.available())
            if is_level and len(unsearched):
                return unsearched[: 2 * batch_size(questions.labels(), to_go=0)]
            lessons = [self._search.lessons()]
            if is_level and len(questions.waiting()) and not len(lessons[0]):
                return None
        self._restart_if_cheaper(aim)
        return self._lessons_and_draws(aim, unsearched, lessons, steps, rng)

    def ask_again(self) -> None:
        questions = self._questions
        if self._job.promise.second_opinions and (left := questions.budget_left()) > 0:
            questions.second_opinions.ask(self._audits, self._price, questions.rounds, left)

    def least_certain(self, available: Mask, wanted: int, rng: np.random.Generator) -> Ints:
        margin, awaited = self._predictor.scores().margin, self._questions.waiting()
        return least_certain(self._job.tree, margin, available, wanted, rng, awaited)

    def _adopt_guesses(self) -> None:
        """Bring the ledger's guesses up to date, where that pays.

        With second opinions a changed guess loses its weight, and must earn it again. Late in
        the audit, that costs more than a slightly better guess saves.
        """
        adopts, scores = self._questions.available(), self._predictor.scores()
        if self._job.promise.second_opinions and self._stake_left > 0:
            curve, ledger = self._outlook.curve(self._job.promise), self._audit.ledger
            new_error, old_error = curve(scores.margin), self._outlook.error(curve)
            loss = SECOND_OPINIONS.change_cost * ledger.weight * new_error
            adopts &= (ledger.weight <= 0) | (self._stake_left * (old_error - new_error) >= loss)
            adopts |= self._search.unadopted()
        self._audits.adopt(np.flatnonzero(adopts), scores.guess)

    def _aim(self) -> Promise:
        """The promise to plan for. The second half of a budget goes to one that is in reach."""
        aim, left = self._job.promise, self._questions.budget_left()
        if not self._job.budget or left > self._job.budget / 2:
            return aim
        while aim.epsilon < 0.5 and self._outlook.costs(aim)[0].forecast() > left:
            looser = replace(aim, epsilon=1.2 * aim.epsilon)
            if self._outlook.costs(looser)[0].progress.shortfall <= 0:
                break  # that one is proved already
            aim = looser
        return aim

    def _recall_steps(self, errors_are_proved: bool) -> list[RecallStep]:
        """For the recall promises that the draws so far will not prove.

        One that the budget cannot pay for waits, so that the error bound is proved first.
        """
        left = self._questions.budget_left()
        return [
            planner.step(self._questions.labels(), left)
            for planner in self._outlook.recall_planners()
            if not planner.has_drawn_enough(len(self._questions.waiting()) > 0)
            and (errors_are_proved or not 0 < left < planner.forecast())
        ]

    def _restart_if_cheaper(self, aim: Promise) -> None:
        """Early errors can leave a ledger so far behind that a new one is quicker."""
        costs = self._outlook.costs(aim, hopeful=True)[0]
        if costs.restart_pays(self._outlook.shortfall_after_restart()):
            self._audit.restart()

    def _lessons_and_draws(
        self,
        aim: Promise,
        unsearched: Ints,
        other_lessons: list[Ints],
        steps: list[RecallStep],
        rng: np.random.Generator,
    ) -> Ints:
        costs, band = self._outlook.costs(aim, hopeful=True)
        available, plan = self._questions.available(), costs.plan()
        self._price, self._stake_left = plan.price, plan.stake
        size = round_size(costs, plan, aim.epsilon)
        if (left := self._questions.budget_left()) > 0:
            size = size.within(left)
        searched = unsearched[: round(LESSONS.search_share * size.lessons)]
        doubtful = self.least_certain(available, size.lessons, rng)
        lessons = np.unique(np.concatenate([searched, doubtful, *other_lessons]))
        if size.is_probing:
            stake, effort = probe(costs.progress.sizes, size.draws, costs.rounds.probing_effort)
        else:  # draws that are made together are shared, so wait for the recall promises
            size = size.at_pace([step.pace for step in steps], plan.cost)
            stake, effort = plan.step(costs.progress.sizes, size.draws)
        rows = np.flatnonzero(available)
        audited = ~np.isin(rows, lessons)
        rows, coins = rows[audited], rng.random(audited.sum())
        drawn = self._audit.draw(rows, stake, effort[band[audited]], coins)
        for step in (step for step in steps if step.stake > 0):
            also = step.audit.draw(rows, step.stake, step.effort[audited], coins)
            drawn = np.union1d(drawn, also)
        return rng.permutation(np.concatenate([lessons, drawn]))
