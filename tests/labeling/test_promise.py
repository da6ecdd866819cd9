"""Repeated runs on labels chosen to break the promise, counting how often it breaks."""

import numpy as np
import pytest
from scipy.stats import binom

from hlq_ls_plugin import Labeler
from hlq_ls_plugin.labeling.audit import ledger, purity
from tests.support.data import blobs, errors, finish

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("coarse_plans")]

EPSILON, DELTA = 0.15, 0.2  # large, so that failures are frequent enough to count
TASKS = {"adaptive": 400, "paper": 3000}


def pure_noise(X, y, rng):
    return rng.integers(2, size=len(y))


def noise_just_above_epsilon(X, y, rng):
    return y ^ (rng.permutation(len(y)) < 1.3 * EPSILON * len(y))


def minority_among_the_most_certain(X, y, rng):
    lean = X @ (X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0))
    most_certain = np.argsort(-np.abs(lean - lean.mean()))[: len(y) // 2]
    hidden = rng.choice(most_certain, int(1.3 * EPSILON * len(y)), replace=False)
    return y ^ np.isin(np.arange(len(y)), hidden)


def unruly_team(labeler, y, seed):
    """Slow where our guess is wrong, skips some of those, and takes back some disagreements."""
    rng = np.random.default_rng(seed)
    looks_like = blobs(len(y), classes=2, dimensions=2, seed=seed)[1]
    while not labeler.done:
        rows = labeler.ask(at_least=10)
        hard = y[rows] != looks_like[rows]
        now = rng.random(len(rows)) < np.where(hard, 0.2, 0.9)
        skipped = now & hard & (rng.random(len(rows)) < 0.2)
        labeler.skip(rows[skipped])
        labeler.tell(rows[now & ~skipped], y[rows[now & ~skipped]])
        rechecked = rows[now & hard & ~skipped & (rng.random(len(rows)) < 0.5)]
        labeler.tell(rechecked, looks_like[rechecked])
    return labeler.result()


def failures(strategy, hostile, runs, team=lambda labeler, y, seed: finish(labeler, y)):
    count = 0
    for seed in range(runs):
        X, y = blobs(TASKS[strategy], classes=2, dimensions=2, seed=seed)
        y = hostile(X, y, np.random.default_rng([1, seed]))
        labeler = Labeler(X, [0, 1], epsilon=EPSILON, delta=DELTA, strategy=strategy, seed=seed)
        result = team(labeler, y, seed)
        assert result.certificate.max_errors <= EPSILON * (len(y) - result.unresolved.sum())
        count += errors(result, y) > result.certificate.max_errors
    return count


def tolerated(runs):
    return binom.ppf(0.999, runs, DELTA)


@pytest.mark.parametrize("strategy", TASKS)
@pytest.mark.parametrize(
    ("hostile", "runs"),
    [(pure_noise, 20), (noise_just_above_epsilon, 70), (minority_among_the_most_certain, 70)],
)
def test_the_promise_holds_on_hostile_labels(strategy, hostile, runs):
    assert failures(strategy, hostile, runs) <= tolerated(runs)


@pytest.mark.parametrize("strategy", TASKS)
def test_the_promise_holds_with_slow_skipping_and_correcting_annotators(strategy):
    assert failures(strategy, noise_just_above_epsilon, 50, unruly_team) <= tolerated(50)


@pytest.mark.parametrize("strategy", TASKS)
def test_the_count_notices_a_loosened_bound(strategy, monkeypatch):
    true_charge = ledger.charge
    monkeypatch.setattr(ledger, "charge", lambda *terms: true_charge(*terms) / 4)
    monkeypatch.setattr(purity, "is_pure", lambda minority, draws, eps: minority / draws <= 3 * eps)
    assert failures(strategy, noise_just_above_epsilon, 40) > tolerated(40)
