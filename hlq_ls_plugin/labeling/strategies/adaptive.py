"""The default strategy: learn from the least certain tasks, and audit the rest at random.

Each round asks for lessons, which are chosen to teach, and draws, which are chosen by chance.
"""

import math
from dataclasses import replace

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask, State
from hlq_ls_plugin.labeling.audit.certificate import Draws, Proof
from hlq_ls_plugin.labeling.audit.ledger import share_of_delta
from hlq_ls_plugin.labeling.audit.promise import Promise
from hlq_ls_plugin.labeling.audit.sequential import SequentialAudit
from hlq_ls_plugin.labeling.learning.calibration import ErrorCurve
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.planning.costs import CostModel, in_bands
from hlq_ls_plugin.labeling.planning.lessons import least_certain, unvisited_centres
from hlq_ls_plugin.labeling.planning.parameters import (
    LESSONS,
    ROUNDS,
    SECOND_OPINIONS,
    TWO_PERSON_ROUNDS,
)
from hlq_ls_plugin.labeling.planning.plan import AuditProgress, probe
from hlq_ls_plugin.labeling.planning.rounds import batch_size, round_size
from hlq_ls_plugin.labeling.planning.second_opinions import SecondOpinions
from hlq_ls_plugin.labeling.strategies.strategy import Job

NO_ROWS = np.empty(0, np.intp)


class Adaptive:
    def __init__(self, job: Job, predictor: Predictor, state: State) -> None:
        self._job, self._answers, self._machine = job, job.answers, job.machine
        self._predictor = predictor
        self._audit = SequentialAudit(job.answers, job.machine, job.promise, state)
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
        return {**own, **self._audit.state(), **self._second_opinions.state()}

    def review(self) -> None:
        self._audit.recheck()
        if not self._machine.covers_all and self._audit.can_certify() and not self._is_searching():
            self._audit.certify()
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
            self._second_opinions.ask(
                self._audit.ledger, self._price, self._rounds, self._budget_left()
            )

    def pending(self) -> Ints:
        waiting = self._waiting()
        return waiting[self._answers.first.asked[waiting]]

    def spare(self, wanted: int) -> Ints:
        available = self._available() & ~self._machine.standing
        return self._least_certain(available, wanted, np.random.default_rng(self._rounds))

    def proof(self) -> Proof:
        return self._audit.proof()

    def provable_errors(self) -> int:
        return self._audit.provable_errors()

    def forecast(self, promise: Promise) -> float:
        if not self._available().any():
            return len(self._waiting())
        slips, curve = self._predictor.slips(), self._curve(promise)
        if slips.team_slips and not promise.second_opinions:
            # Few draws test the confident guesses, so the usual curve is slow to show slips.
            curve = self._predictor.curve(second_opinions=True).with_slips(slips.overall_rate)
        firsts = len(self._waiting()) + self._costs(promise, curve=curve)[0].forecast()
        seconds = SECOND_OPINIONS.usual_share + slips.rate if promise.second_opinions else 0
        return firsts * (1 + seconds)

    def confidence(self) -> Floats:
        return 1 - self._error(self._curve(self._job.promise))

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
            clusters = LESSONS.cover_per_class * len(self._job.classes)
            return self._centres(max(LESSONS.min_cover, clusters))
        if self._must_wait():
            return None
        self._predictor.record_guesses()
        self.ask_again()
        if 0 < self._budget_left() <= ROUNDS.min_batch / 2:
            # Draws that are unanswered when a budget ends count as errors, so it ends on lessons.
            return self._least_certain(self._available(), int(self._budget_left()), rng)
        self._adopt_guesses()
        aim, unsearched = self._aim(), self._unsearched()
        if self._has_drawn_enough(aim):
            if len(unsearched):
                return unsearched[: 2 * batch_size(self._labels(), to_go=0)]
            if len(self._waiting()):
                return None
        self._restart_if_cheaper(aim)
        return self._lessons_and_draws(aim, unsearched, rng)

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
        self._audit.adopt(np.flatnonzero(adopts), self._predictor.scores().guess)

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

    def _has_drawn_enough(self, aim: Promise) -> bool:
        """Whether the draws so far should prove `aim`, once they are answered."""
        is_level = (self._audit.ledger.weight[self._available()] >= self._audit.level).all()
        return bool(is_level) and self._costs(aim, hopeful=True)[0].progress.shortfall <= 0

    def _restart_if_cheaper(self, aim: Promise) -> None:
        """Early errors can leave a ledger so far behind that a new one is quicker."""
        if self._costs(aim, hopeful=True)[0].restart_pays(self._shortfall_after_restart()):
            self._audit.restart()

    def _lessons_and_draws(self, aim: Promise, unsearched: Ints, rng: np.random.Generator) -> Ints:
        costs, band = self._costs(aim, hopeful=True)
        available, plan = self._available(), costs.plan()
        self._price, self._stake_left = plan.price, plan.stake
        size = round_size(costs, plan, aim.epsilon)
        if self._budget_left() > 0:
            size = size.within(self._budget_left())
        searched = unsearched[: round(LESSONS.search_share * size.lessons)]
        lessons = np.union1d(searched, self._least_certain(available, size.lessons, rng))
        if size.is_probing:
            stake, effort = probe(costs.progress.sizes, size.draws, costs.rounds.probing_effort)
        else:
            stake, effort = plan.step(costs.progress.sizes, size.draws)
        rows = np.flatnonzero(available)
        audited = ~np.isin(rows, lessons)
        drawn = self._audit.draw(rows[audited], stake, effort[band[audited]], rng)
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
        level, shortfall = self._audit.level, self._shortfall(allowance, error)
        if promise.people != self._job.promise.people:
            level, shortfall = 0.0, self._shortfall_after_restart()
        progress = AuditProgress(sizes, level, shortfall, allowance)
        return CostModel(progress, band_error, curve, self._labels(), rounds), band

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

    def _shortfall(self, allowance: int, error: Floats) -> float:
        """The evidence expected to be missing once the waiting tasks are answered."""
        ledger, level, is_open = self._audit.ledger, self._audit.level, self._answers.open
        # Waiting tasks add their weight if wrong. Open ones below the level must catch up,
        # at a charge of about the gap if wrong.
        gap = np.where(is_open, ledger.weight - level, 0)
        gap[self._waiting()] = ledger.weight[self._waiting()]
        expected = ledger.balance(self._answers.evidence(), ~is_open) + float(gap @ error)
        if self._job.promise.second_opinions:
            expected += self._second_opinions.expected_gain(ledger, self._rounds)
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
        visited = self._answers.labelled
        visited[self._questions] = True
        return unvisited_centres(self._job.tree, clusters, visited, self._available())

    def _class_is_unseen(self) -> bool:
        return len(self._answers.unseen(len(self._job.classes))) > 0

    def _unsearched(self) -> Ints:
        """Where a class that nobody has seen yet could still be."""
        return self._centres(LESSONS.search_clusters) if self._class_is_unseen() else NO_ROWS

    def _is_searching(self) -> bool:
        if not self._job.classes:  # there is no label to give yet
            return bool(self._answers.open.any())
        return self._class_is_unseen() and len(self._waiting()) + len(self._unsearched()) > 0
