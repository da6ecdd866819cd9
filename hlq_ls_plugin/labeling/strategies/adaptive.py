"""The default strategy: learn from the least certain tasks, and audit the rest at random.

Each round asks for lessons, which are chosen to teach, and draws, which are chosen by chance.
"""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask, State
from hlq_ls_plugin.labeling.audit.certificate import Draws, Proof
from hlq_ls_plugin.labeling.audit.ledger import share_of_delta
from hlq_ls_plugin.labeling.audit.promise import Promise
from hlq_ls_plugin.labeling.audit.recall import JointAudit
from hlq_ls_plugin.labeling.audit.sequential import SequentialAudit
from hlq_ls_plugin.labeling.learning.calibration import ErrorCurve
from hlq_ls_plugin.labeling.learning.misses import MissEstimator
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.missed import Missed, missed_by_learner, missed_by_option
from hlq_ls_plugin.labeling.planning.costs import CostModel, in_bands
from hlq_ls_plugin.labeling.planning.lessons import least_certain, unvisited_centres
from hlq_ls_plugin.labeling.planning.parameters import (
    LESSONS,
    ROUNDS,
    SEARCH,
    SECOND_OPINIONS,
    TWO_PERSON_ROUNDS,
)
from hlq_ls_plugin.labeling.planning.plan import AuditProgress, probe
from hlq_ls_plugin.labeling.planning.recall import RecallPlanner, RecallStanding, RecallStep
from hlq_ls_plugin.labeling.planning.rounds import batch_size, round_size
from hlq_ls_plugin.labeling.planning.search import RareSearch
from hlq_ls_plugin.labeling.planning.second_opinions import SecondOpinions
from hlq_ls_plugin.labeling.strategies.strategy import Job

NO_ROWS = np.empty(0, np.intp)


class Adaptive:
    def __init__(self, job: Job, predictor: Predictor, misses: MissEstimator, state: State) -> None:
        self._job, self._answers, self._machine = job, job.answers, job.machine
        self._predictor, self._misses = predictor, misses
        self._audits = JointAudit(
            job.answers, job.machine, job.promise, job.classes, job.promised_options, state
        )
        self._audit = self._audits.errors
        self._search = RareSearch(job.answers, state)
        self._questions: Ints = state.get("questions", NO_ROWS)  # chosen, though maybe not asked
        self._rounds = int(state.get("rounds", 0))
        self._second_opinions = SecondOpinions(job.answers, predictor, job.seed, state)
        self._stake_left = float(state.get("stake_left", 0))  # by the latest plan
        self._price = float(state.get("price", 0))  # of evidence, by the latest plan

    def state(self) -> State:
        own = {
            "questions": self._questions,
            "rounds": np.asarray(self._rounds),
            "price": np.asarray(self._price),
            "stake_left": np.asarray(self._stake_left),
        }
        return {
            **own,
            **self._audits.state(),
            **self._search.state(),
            **self._second_opinions.state(),
        }

    def review(self) -> None:
        self._audits.recheck()
        if not self._machine.covers_all and self._audits.can_certify() and not self._is_searching():
            self._audits.certify()
        if self._machine.covers_all:
            self._machine.cancel_questions()
            self._questions = NO_ROWS

    def ask(self, at_least: int) -> None:
        while not self._machine.covers_all and len(self._waiting()) < at_least:
            waiting = self._waiting()
            questions = self._next_round(self._answers.rng(self._job.seed, self._rounds))
            if questions is None:
                break
            self._rounds += 1
            self._questions = np.concatenate([waiting, questions])
            self.review()
        self._put_questions()

    def ask_again(self) -> None:
        if self._job.promise.second_opinions and self._budget_left() > 0:
            self._second_opinions.ask(self._audits, self._price, self._rounds, self._budget_left())

    def pending(self) -> Ints:
        waiting = self._waiting()
        return waiting[self._answers.first.asked[waiting]]

    def spare(self, wanted: int) -> Ints:
        available = self._available() & ~self._machine.standing
        return self._least_certain(available, wanted, np.random.default_rng(self._rounds))

    def proof(self) -> Proof:
        return self._audits.proof()

    def provable_errors(self) -> int:
        return self._audit.provable_errors()

    def forecast(self, promise: Promise) -> float:
        if not self._available().any():
            return len(self._waiting())
        slips, curve = self._predictor.slips(), self._curve(promise)
        if slips.team_slips and not promise.second_opinions:
            # Few draws test the confident guesses, so the usual curve is slow to show slips.
            curve = self._predictor.curve(second_opinions=True).with_slips(slips.overall_rate)
        # The audits share their draws, so the costliest one sets the price.
        recalls = [planner.forecast() for planner in self._recall_planners()]
        errors = self._costs(promise, curve=curve)[0].forecast()
        firsts = len(self._waiting()) + max([errors, *recalls])
        firsts += self._search.forecast(self._misses(), firsts)
        seconds = SECOND_OPINIONS.usual_share + slips.rate if promise.second_opinions else 0
        return firsts * (1 + seconds)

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
        return [planner.standing(len(self._waiting())) for planner in self._recall_planners()]

    def confidence(self) -> Floats:
        return self._misses().confidence(self._machine.label)

    def draws(self) -> Draws:
        return self._audit.draws

    def _put_questions(self) -> None:
        """Mark the chosen tasks as asked.

        That takes away a task's machine label, if it has one. Such tasks wait their turn while
        the certificate has no labels to spare, unless there is nothing else to ask.
        """
        waiting, asked = self._waiting(), self._answers.first.asked
        has_label = self._machine.standing[waiting]
        asked[waiting[~has_label]] = True
        if has_label.any():
            least = 0 if len(self.pending()) else 1
            asked[waiting[has_label][: max(self._audit.labels_to_spare(), least)]] = True

    def _next_round(self, rng: np.random.Generator) -> Ints | None:
        """New questions, or None if the answers awaited should come first."""
        if self._rounds == 0 and not len(self._waiting()):
            return self._cover()
        if self._must_wait():
            return None
        self._predictor.record_guesses()
        self.ask_again()
        if 0 < self._budget_left() <= ROUNDS.min_batch / 2:
            # Draws that are unanswered when a budget ends count as errors, so it ends on lessons.
            return self._least_certain(self._available(), int(self._budget_left()), rng)
        self._adopt_guesses()
        aim, unsearched = self._aim(), self._unsearched()
        is_enough = self._costs(aim, hopeful=True)[0].progress.shortfall <= 0
        steps = self._recall_steps(is_enough)
        lessons = [step.lessons for step in steps]
        if is_enough and not steps:
            is_level = self._audit.is_level(self._available())
            if is_level and len(unsearched):
                return unsearched[: 2 * batch_size(self._labels(), to_go=0)]
            lessons = [self._search_lessons()]
            if is_level and len(self._waiting()) and not len(lessons[0]):
                return None
        self._restart_if_cheaper(aim)
        return self._lessons_and_draws(aim, unsearched, lessons, steps, rng)

    def _cover(self) -> Ints:
        """The first questions. Half as many test earlier labels, before a draw depends on them."""
        clusters = max(LESSONS.min_cover, LESSONS.cover_per_class * self._job.expected_classes)
        if not (self._predictor.taught() >= 0).any():
            return self._centres(clusters)
        self._predictor.record_guesses()
        tree, answered = self._job.tree, self._answers.labelled
        return unvisited_centres(tree, clusters // 2, answered, self._available())

    def _adopt_guesses(self) -> None:
        """Bring the ledger's guesses up to date, where that pays.

        With second opinions a changed guess loses its weight, and must earn it again. Late in
        the audit, that costs more than a slightly better guess saves.
        """
        adopts = self._available()
        if self._job.promise.second_opinions and self._stake_left > 0:
            curve, ledger = self._curve(self._job.promise), self._audit.ledger
            new_error, old_error = curve(self._predictor.scores().margin), self._error(curve)
            loss = SECOND_OPINIONS.change_cost * ledger.weight * new_error
            adopts &= (ledger.weight <= 0) | (self._stake_left * (old_error - new_error) >= loss)
            adopts |= self._unadopted()
        self._audits.adopt(np.flatnonzero(adopts), self._predictor.scores().guess)

    def _must_wait(self) -> bool:
        waiting = len(self._waiting())
        is_spent = waiting > 0 and self._budget_left() <= 0
        return waiting > self._labels() or is_spent or not self._available().any()

    def _budget_left(self) -> float:
        awaited = self._answers.awaits_second & ~self._second_opinions.given_up(self._rounds)
        spent = self._answers.count + len(self._waiting()) + int(awaited.sum())
        return (self._job.budget or math.inf) - spent

    def _aim(self) -> Promise:
        """The promise to plan for. The second half of a budget goes to one that is in reach."""
        aim, left = self._job.promise, self._budget_left()
        if not self._job.budget or left > self._job.budget / 2:
            return aim
        while aim.epsilon < 0.5 and self._costs(aim)[0].forecast() > left:
            looser = replace(aim, epsilon=1.2 * aim.epsilon)
            if self._costs(looser)[0].progress.shortfall <= 0:
                break  # that one is proved already
            aim = looser
        return aim

    def _recall_steps(self, errors_are_proved: bool) -> list[RecallStep]:
        """For the recall promises that the draws so far will not prove.

        One that the budget cannot pay for waits, so that the error bound is proved first.
        """
        left = self._budget_left()
        return [
            planner.step(self._labels(), left)
            for planner in self._recall_planners()
            if not planner.has_drawn_enough(len(self._waiting()) > 0)
            and (errors_are_proved or not 0 < left < planner.forecast())
        ]

    def _recall_planners(self) -> list[RecallPlanner]:
        awaited = self._answers.open | self._second_opinions.awaited(self._rounds)
        return [
            RecallPlanner(
                audit,
                self._misses(),
                self._available(),
                awaited,
                partial(self._shortfall, audit, audit.spare_allowance()),
            )
            for audit in self._audits.recalls
        ]

    def _restart_if_cheaper(self, aim: Promise) -> None:
        """Early errors can leave a ledger so far behind that a new one is quicker."""
        if self._costs(aim, hopeful=True)[0].restart_pays(self._shortfall_after_restart()):
            self._audit.restart()

    def _lessons_and_draws(
        self,
        aim: Promise,
        unsearched: Ints,
        other_lessons: list[Ints],
        steps: list[RecallStep],
        rng: np.random.Generator,
    ) -> Ints:
        costs, band = self._costs(aim, hopeful=True)
        available, plan = self._available(), costs.plan()
        self._price, self._stake_left = plan.price, plan.stake
        size = round_size(costs, plan, aim.epsilon)
        if self._budget_left() > 0:
            size = size.within(self._budget_left())
        searched = unsearched[: round(LESSONS.search_share * size.lessons)]
        doubtful = self._least_certain(available, size.lessons, rng)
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

    def _costs(
        self, promise: Promise, hopeful: bool = False, curve: ErrorCurve | None = None
    ) -> tuple[CostModel, Ints]:
        """The costs of keeping `promise`, and the band of each available task."""
        curve = curve or self._curve(promise)
        rounds = TWO_PERSON_ROUNDS if promise.second_opinions else ROUNDS
        error = self._error(curve) * (rounds.optimism if hopeful else 1)
        band, sizes, band_error = in_bands(error[self._available()])
        allowance = promise.allowance(self._machine.labels_at_end)
        allowance = max(allowance - self._audit.reviewed_errors(), 0)
        level, shortfall = self._audit.level, self._shortfall(self._audit, allowance, error)
        if promise.people != self._job.promise.people:
            level, shortfall = 0.0, self._shortfall_after_restart()
        progress = AuditProgress(sizes, level, shortfall, allowance)
        head_start = self._predictor.head_start()
        return CostModel(progress, band_error, curve, self._labels(), rounds, head_start), band

    def _curve(self, promise: Promise) -> ErrorCurve:
        given_up = self._second_opinions.given_up(self._rounds)
        return self._predictor.curve(promise.second_opinions, given_up)

    def _error(self, curve: ErrorCurve) -> Floats:
        """The chance that each guess in the ledger is wrong."""
        scores, ledger = self._predictor.scores(), self._audit.ledger
        error = curve(scores.margin)
        if self._job.promise.second_opinions:
            kept = np.flatnonzero((ledger.guess != scores.guess) & (ledger.weight > 0))
            lead = scores.of(kept, scores.guess[kept]) - scores.of(kept, ledger.guess[kept])
            error[kept] = np.maximum(error[kept], 1 - curve(lead))
        return error

    def _shortfall(self, audit: SequentialAudit, allowance: int, error: Floats) -> float:
        """The evidence expected to be missing once the waiting tasks are answered."""
        ledger, level, is_open = audit.ledger, audit.level, self._answers.open
        # Waiting tasks add their weight if wrong. Open ones below the level must catch up,
        # at a charge of about the gap if wrong.
        gap = np.where(is_open, ledger.weight - level, 0)
        gap[self._waiting()] = ledger.weight[self._waiting()]
        expected = ledger.balance(audit.evidence(), ~is_open) + float(gap @ error)
        if self._job.promise.second_opinions:
            expected += self._second_opinions.expected_gain(audit, self._rounds)
        return math.log(1 / self._job.promise.delta) - expected - level * (allowance + 1)

    def _shortfall_after_restart(self) -> float:
        return -math.log(self._job.promise.delta * share_of_delta(self._audit.restarts + 1))

    def _labels(self) -> int:
        return int(self._answers.labelled.sum())

    def _waiting(self) -> Ints:
        return self._questions[self._answers.open[self._questions]]

    def _available(self) -> Mask:
        """Open tasks that have not been chosen."""
        available = self._answers.open
        available[self._questions] = False
        return available

    def _least_certain(self, available: Mask, wanted: int, rng: np.random.Generator) -> Ints:
        margin = self._predictor.scores().margin
        return least_certain(self._job.tree, margin, available, wanted, rng)

    def _centres(self, clusters: int) -> Ints:
        visited = self._answers.labelled | (self._predictor.taught() >= 0)
        visited[self._questions] = True
        return unvisited_centres(self._job.tree, clusters, visited, self._available())

    def _class_is_unseen(self) -> bool:
        return len(np.setdiff1d(self._job.unseen(), self._predictor.taught())) > 0

    def _unsearched(self) -> Ints:
        """Where a class that nobody has seen yet could still be."""
        return self._centres(LESSONS.search_clusters) if self._class_is_unseen() else NO_ROWS

    def _is_searching(self) -> bool:
        if not self._job.classes:  # there is no label to give yet
            return bool(self._answers.open.any())
        if self._class_is_unseen() and len(self._waiting()) + len(self._unsearched()) > 0:
            return True
        among = self._searchable(self._answers.open)
        return bool(among.any()) and self._search.is_wanted(
            self._misses(), among, self._unadopted()
        )

    def _search_lessons(self) -> Ints:
        among = self._searchable(self._available())
        return self._search.lessons(self._misses(), among, self._budget_left())

    def _searchable(self, rows: Mask) -> Mask:
        """The search leaves machine labels alone, and the end of a budget to the audit."""
        return rows & ~self._machine.standing & (self._budget_left() >= SEARCH.least_budget)

    def _unadopted(self) -> Mask:
        """Tasks that the latest guesses move into or out of a rare or promised class."""
        old, new = self._audit.ledger.guess, self._predictor.scores().guess
        is_watched = self._misses().is_watched
        return self._available() & (old != new) & (is_watched(old) | is_watched(new))
