"""Which tasks are worth an adviser's answer, where each answer has a price."""

import numpy as np
from scipy.special import expit

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.labeling.advice.advisers import Adviser
from hlq_ls_plugin.labeling.advice.parameters import CALLS, TRUST
from hlq_ls_plugin.labeling.audit.promise import Promise
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.strategies.strategy import Job, Strategy

QUANTILES = np.linspace(0.1, 0.9, 5)


def worth_advice(job: Job, predictor: Predictor, strategy: Strategy, adviser: Adviser) -> Ints:
    """Rows that it has not been asked about, most useful first."""
    answers, weigher = job.answers, predictor.weigher()
    chosen = answers.labelled | (answers.open & answers.first.asked)  # for people
    unchosen = np.flatnonzero(answers.open & ~chosen & ~job.machine.standing & ~adviser.asked)
    if weigher.advice.is_kept:
        return unchosen
    tests = np.flatnonzero(chosen & ~adviser.asked)
    tests = tests[np.argsort(predictor.asked_at[tests], kind="stable")]  # lessons are the hardest
    tried = int((chosen & adviser.asked).sum())
    if adviser not in weigher.skilled:
        return tests[: max(TRUST.enough_answers - tried, 0)]
    tasks, calls = job.machine.labels_at_end, adviser.asked.sum()
    if strategy.provable_errors() <= job.promise.allowance(tasks) and not job.promise.recall:
        return tests[:0]  # a changed guess would only reopen the audit
    error = predictor.error()
    limit = _error_left_to_people(error[answers.open], job.promise, tasks)
    saving = _saving(error[unchosen], limit, weigher.added[adviser.name])
    best = np.argsort(-saving)
    is_late = calls + np.arange(len(unchosen)) >= CALLS.usual_share * tasks
    pays = saving[best] > np.where(is_late, CALLS.least_late_saving, CALLS.least_saving)
    rows = np.append(tests[: max(CALLS.trial - tried, 0)], unchosen[best[pays]])
    if not weigher.has_content:
        return rows
    pace = CALLS.per_answer * min(CALLS.few_classes / len(job.classes), 1) ** 0.5
    return rows[: max(int(pace * chosen.sum() - calls), 0)]


def _error_left_to_people(error: Floats, promise: Promise, tasks: int) -> float:
    """The chance of error above which people will have to label a task.

    The guesses have yet to improve, so it is taken to be no lower than it usually ends.
    """
    ordered = np.append(np.sort(error), 0.5)
    kept = np.searchsorted(np.cumsum(ordered[:-1]), CALLS.errors_kept * promise.allowance(tasks))
    return min(max(float(ordered[kept]), CALLS.least_limit * promise.epsilon), 0.5)


def _saving(error: Floats, limit: float, added: Floats) -> Floats:
    """The human labels that advice should save on each task, if it adds the log-odds `added`.

    A task costs its chance of error over `limit`, and at most one label. Advice is taken to choose
    between the guess and one other class.
    """
    right = expit(np.quantile(added, QUANTILES).clip(0))[:, None] if len(added) else 0.5
    error, after = np.minimum(error, 0.5), np.zeros(1)
    for holds, fails in (
        ((1 - error) * right, error * (1 - right)),  # it agrees
        ((1 - error) * (1 - right), error * right),
    ):
        after = after + np.minimum(np.minimum(holds, fails) / limit, holds + fails)
    return np.minimum(error / limit, 1) - np.atleast_2d(after).mean(axis=0)
