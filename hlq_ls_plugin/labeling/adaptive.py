"""The default strategy: learn from the least certain tasks, and audit the rest at random.

Each round asks for lessons, which are chosen to teach, and draws, which are chosen by chance.
"""

import math
from dataclasses import replace

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints, Mask, State
from hlq_ls_plugin.labeling.answers import OPEN
from hlq_ls_plugin.labeling.audit import Audit
from hlq_ls_plugin.labeling.beliefs import Beliefs
from hlq_ls_plugin.labeling.outlook import Outlook, in_bands
from hlq_ls_plugin.labeling.plan import Plan, Position, probe
from hlq_ls_plugin.labeling.promise import Promise
from hlq_ls_plugin.labeling.questions import least_certain, unvisited_centres
from hlq_ls_plugin.labeling.strategy import Draws, Job, Proof

MIN_COVER = 20
COVER_PER_CLASS = 2
SEARCH_CLUSTERS = 256  # a class with 0.5% of the tasks fills more than one of these
SEARCH_SHARE = 0.25  # of each batch of lessons, while a class is unseen
MIN_BATCH = 8
BATCH_GROWTH = 0.08
LATE_BATCH_GROWTH = 0.12  # by then a round is slow, and a batch hardly overshoots
LATE_LABELS = 5000
FAR_BATCH_GROWTH = 0.3  # while the end is so far off that no batch can overshoot it
FAR_LABELS = 100_000
MIN_LESSONS = 2.5  # times 1 / epsilon; less than any audit costs, and it steadies the plan
PROBE_SHARE = 0.08  # draws for each lesson; they keep the error curve honest
MAX_PROBES = 12
NEAR_ERRORS = 1.6  # in allowances; below this the audit begins in earnest, beside the lessons
NEAR_SHARE = 0.2
HOPE = 0.8  # scales the errors that a round plans for: an audit that is lucky stops early
CERTAIN_SHARE = 0.25
AUDIT_STEP = 0.1  # of the planned audit, in one round


class Adaptive:
    def __init__(self, job: Job, state: State) -> None:
        self._job = job
        self._answers = job.answers
        self._audit = Audit(job.answers, job.promise, state)
        self._beliefs = Beliefs(job, state)
        self._asked: Ints = state.get("asked", np.empty(0, np.intp))
        self._rounds = int(state.get("rounds", 0))

    def state(self) -> State:
        own = {"asked": self._asked, "rounds": np.asarray(self._rounds)}
        return {**own, **self._audit.state(), **self._beliefs.state()}

    def review(self) -> bool:
        self._audit.recheck()
        if not self._audit.covers_all() and self._audit.can_certify() and not self._searching():
            self._audit.certify()
            self._asked = self._asked[:0]
        return self._audit.covers_all()

    def ask(self, at_least: int) -> Ints:
        while not self.review() and len(self._waiting()) < max(at_least, 1):
            waiting = self._waiting()
            rng = self._answers.rng(self._job.seed, self._rounds)
            questions = self._next_round(waiting, rng)
            if questions is None:
                break
            self._rounds += 1
            self._asked = np.concatenate([waiting, questions])
        return self._waiting()

    def spare(self, wanted: int) -> Ints:
        return self._least_certain(self._available(), wanted, np.random.default_rng(self._rounds))

    def proof(self) -> Proof | None:
        proof = self._audit.proof()
        if proof:
            proof.label[self._waiting()] = OPEN  # a question must reach people blind
        return proof

    def provable_errors(self) -> int:
        return self._audit.provable_errors()

    def forecast(self, promise: Promise) -> float:
        outlook = self.outlook(promise)
        return len(self._waiting()) + (outlook.forecast() if outlook else 0)

    def outlook(self, promise: Promise) -> Outlook | None:
        """For the tasks that have not been asked for, if there are any."""
        available = self._available()
        return self._outlook(available, promise)[0] if available.any() else None

    def confidence(self) -> Floats:
        return 1 - self._beliefs.error()

    def noise(self) -> float:
        """The estimated share of wrong guesses among even the most certain tasks."""
        return float(np.quantile(self._beliefs.error(), CERTAIN_SHARE))

    def draws(self) -> Draws:
        return self._audit.draws

    def _next_round(self, waiting: Ints, rng: np.random.Generator) -> Ints | None:
        """New questions, or None if the answers awaited should come first."""
        available, labels = self._available(), int(self._answers.labelled.sum())
        if self._rounds == 0:
            return self._centres(max(MIN_COVER, COVER_PER_CLASS * len(self._job.classes)))
        if len(waiting) > labels or not available.any():
            return None
        # Draws that are unanswered when a budget ends count as errors, so it ends on lessons.
        left = (self._job.budget or math.inf) - labels - len(waiting)
        if left <= 0 and len(waiting):
            return None
        if 0 < left <= MIN_BATCH / 2:
            return self._least_certain(available, int(left), rng)
        rows, remote = np.flatnonzero(available), self._remote_tasks()
        self._audit.adopt(rows, self._beliefs.guesses().label)
        aim = self._aim(available, labels + len(waiting))
        outlook, band = self._outlook(available, aim, HOPE)
        if outlook.position.shortfall <= 0 and self._audit.is_level(available):
            if len(remote):
                return remote[: 2 * _batch_size(labels, to_go=0)]
            if len(waiting):
                return None

        if outlook.restart_pays(self._audit.shortfall_after_restart()):
            self._audit.restart()
            outlook, band = self._outlook(available, aim, HOPE)
        plan = outlook.plan()
        lessons, draws, is_probing = _round_size(outlook, plan, aim.epsilon)
        if left > 0:
            lessons, draws = int(min(lessons, left / 3)), min(draws, left / 3)
        searched = remote[: round(SEARCH_SHARE * lessons)]
        chosen = np.union1d(searched, self._least_certain(available, lessons, rng))
        stake, effort = (probe if is_probing else plan.step)(outlook.position.sizes, draws)
        audited = ~np.isin(rows, chosen)
        drawn = self._audit.draw(rows[audited], stake, effort[band[audited]], rng)
        return rng.permutation(np.concatenate([chosen, drawn]))

    def _aim(self, available: Mask, spent: int) -> Promise:
        """The promise to plan for. The second half of a budget goes to one that is in reach."""
        aim, budget = self._job.promise, self._job.budget
        if budget is None or spent < budget / 2:
            return aim
        while aim.epsilon < 0.5 and spent + self._outlook(available, aim)[0].forecast() > budget:
            looser = replace(aim, epsilon=1.2 * aim.epsilon)
            if self._outlook(available, looser)[0].position.shortfall <= 0:
                break  # that one is proved already
            aim = looser
        return aim

    def _outlook(self, available: Mask, promise: Promise, hope: float = 1) -> tuple[Outlook, Ints]:
        """The outlook for the `available` tasks, and the band of each."""
        error = hope * self._beliefs.error()
        band, sizes, band_error = in_bands(error[available])
        allowance = promise.allowance(self._answers.tasks)
        shortfall = self._audit.shortfall(allowance, self._waiting(), error)
        position = Position(sizes, self._audit.level, shortfall, allowance)
        labels = int(self._answers.labelled.sum())
        return Outlook(position, band_error, self._beliefs.curve(), labels), band

    def _waiting(self) -> Ints:
        return self._asked[self._answers.open[self._asked]]

    def _available(self) -> Mask:
        available = self._answers.open
        available[self._asked] = False
        return available

    def _least_certain(self, available: Mask, wanted: int, rng: np.random.Generator) -> Ints:
        return least_certain(self._job.tree, self._beliefs.guesses().margin, available, wanted, rng)

    def _centres(self, clusters: int) -> Ints:
        visited = self._answers.labelled
        visited[self._asked] = True
        return unvisited_centres(self._job.tree, clusters, visited, self._available())

    def _class_is_unseen(self) -> bool:
        seen = np.unique(self._answers.current[self._answers.labelled])
        return len(seen) < len(self._job.classes)

    def _remote_tasks(self) -> Ints:
        """Where a class that nobody has seen yet could still be."""
        return self._centres(SEARCH_CLUSTERS) if self._class_is_unseen() else self._asked[:0]

    def _searching(self) -> bool:
        if not self._job.classes:  # there is no label to give yet
            return True
        return self._class_is_unseen() and len(self._waiting()) + len(self._remote_tasks()) > 0


def _batch_size(labels: int, to_go: float) -> int:
    growth = BATCH_GROWTH if labels < LATE_LABELS else LATE_BATCH_GROWTH
    return max(MIN_BATCH, round((growth if to_go < FAR_LABELS else FAR_BATCH_GROWTH) * labels))


def _round_size(outlook: Outlook, plan: Plan, epsilon: float) -> tuple[int, float, bool]:
    """The next round's lessons and expected draws, and whether those draws only probe."""
    sizes, batch = outlook.position.sizes, _batch_size(outlook.labels, plan.cost)
    if outlook.labels >= MIN_LESSONS / epsilon and not outlook.learning_pays(batch, plan):
        return int(sizes @ plan.outright), max(batch / 2, AUDIT_STEP * plan.cost), False
    lessons = min(batch, math.ceil(max(plan.cost, 1)))
    if sizes @ outlook.error < NEAR_ERRORS * outlook.position.allowance:
        return lessons, NEAR_SHARE * batch, False
    return lessons, min(PROBE_SHARE * batch, MAX_PROBES), True
