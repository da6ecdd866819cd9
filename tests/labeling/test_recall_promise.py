"""Repeated runs in which part of the promised class hides among another's most certain tasks."""

import numpy as np
import pytest
from scipy.stats import binom

from hlq_ls_plugin import Labeler
from hlq_ls_plugin.labeling.audit import ledger
from hlq_ls_plugin.labeling.planning.parameters import ROUNDS
from tests.support.data import stored

pytestmark = pytest.mark.slow

TASKS, VISIBLE, HIDDEN = 300, 48, 23  # missing 17 of the hidden members breaks the promise
SETTINGS = {"epsilon": 0.15, "delta": 0.2}  # large, so that failures are frequent enough to count
PROMISE = {1: 0.75}


@pytest.fixture(autouse=True)
def few_rounds(monkeypatch, coarse_plans):
    """Larger batches only steer, and make the runs three times as quick."""
    monkeypatch.setitem(vars(ROUNDS), "min_batch", 32)


def hostile(seed):
    rng = np.random.default_rng(seed)
    y = (rng.permutation(TASKS) < VISIBLE) * 1
    X = rng.normal(size=(TASKS, 2)) + 5 * y[:, None]
    most_certain = np.argsort(X.sum(axis=1))[: TASKS // 2]
    y[rng.choice(most_certain, HIDDEN, replace=False)] = 1
    return X, y, rng


def answer(labeler, y, rounds=np.inf):
    while rounds > 0 and not labeler.done:
        labeler.tell(rows := labeler.ask(), y[rows])
        rounds -= 1
    return labeler


def from_the_start(X, y, rng, seed):
    return answer(Labeler(X, [0, 1], recall=PROMISE, seed=seed, **SETTINGS), y), y


def added_later(X, y, rng, seed):
    """In mid-run or after the end, and tasks are added too."""
    labeler = answer(Labeler(X[:240], [0, 1], seed=seed, **SETTINGS), y, rng.choice([2, np.inf]))
    for tasks, rounds in ((240, rng.choice([1, np.inf])), (TASKS, np.inf)):
        settings = {"recall": PROMISE, "seed": seed, "state": stored(labeler), **SETTINGS}
        labeler = answer(Labeler(X[:tasks], [0, 1], **settings), y, rounds)
    return labeler, y


def unruly_team(X, y, rng, seed):
    """Slow on the hidden members, skips some, and takes back some of its answers to them."""
    labeler = Labeler(X, [0, 1], recall=PROMISE, seed=seed, **SETTINGS)
    is_hidden = (y == 1) & (X.sum(axis=1) < 2)
    while not labeler.done:
        rows = labeler.ask(at_least=10)
        rows = rows[rng.random(len(rows)) < np.where(is_hidden[rows], 0.3, 0.9)]
        fate = np.where(is_hidden[rows], rng.random(len(rows)), 1)
        labeler.skip(rows[fate < 0.3])
        labeler.tell(rows[fate >= 0.3], y[rows[fate >= 0.3]])
        labeler.tell(taken_back := rows[(fate >= 0.3) & (fate < 0.6)], 0 * taken_back)
    result = labeler.result()
    return labeler, np.where(result.by_machine, y, result.labels)


def two_people(X, y, rng, seed):
    """Both slip, and a third of the second opinions never come."""
    first, second = (y ^ ((rng.random(TASKS) < 0.04) & (y == 0)) for _ in range(2))
    comes = rng.random(TASKS) < 2 / 3
    labeler = Labeler(X, [0, 1], recall=PROMISE, seed=seed, second_opinions=True, **SETTINGS)
    while not labeler.done:
        labeler.tell(rows := labeler.ask(), first[rows])
        again = labeler.ask_again()
        labeler.tell_again(again[comes[again]], second[again[comes[again]]])
    labels = labeler.result().labels
    return labeler, np.where(labels == first, first, second)


def failures(team, runs):
    count = 0
    for seed in range(runs):
        labeler, truth = team(*hostile(seed), seed)
        result = labeler.result()
        certificate, labels = result.certificate, result.labels[~result.unresolved]
        truth, (bound,) = truth[~result.unresolved], certificate.recall
        assert bound.bound >= PROMISE[1] and certificate.max_errors <= 0.15 * len(labels)
        recall, errors = (labels[truth == 1] == 1).mean(), (labels != truth).sum()
        count += recall < bound.bound - 1e-9 or errors > certificate.max_errors
    return count


def tolerated(runs):
    return binom.ppf(0.999, runs, SETTINGS["delta"])


@pytest.mark.parametrize(
    ("team", "runs"),
    [(from_the_start, 120), (added_later, 40), (unruly_team, 30), (two_people, 30)],
)
def test_the_error_bound_and_the_recall_hold_together(team, runs):
    assert failures(team, runs) <= tolerated(runs)


def test_the_count_notices_a_loosened_recall_bound(monkeypatch):
    """Finding a hidden member costs a ledger too little. The errors stay far below epsilon."""
    true_charge = ledger.charge
    monkeypatch.setattr(ledger, "charge", lambda *terms: true_charge(*terms) / 8)
    assert failures(from_the_start, 50) > tolerated(50)
