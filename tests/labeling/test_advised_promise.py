"""Repeated runs with advice chosen to break the promise, counting how often it breaks."""

import numpy as np
import pytest
from scipy.stats import binom

from hlq_ls_plugin import Labeler
from hlq_ls_plugin.labeling.audit import ledger
from tests.support.data import blobs, errors, finish

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("coarse_plans")]

TASKS, EPSILON, DELTA = 200, 0.15, 0.2  # large, so that failures are frequent enough to count
RUNS = 25


def random_adviser(X, y, rng):
    return {"X": X, "advice": rng.integers(4, size=TASKS), "advice_scores": rng.random(TASKS)}


def confidently_wrong(X, y, rng):
    """Wrong on a little more than the allowance, all in one class and with the best scores."""
    is_wrong = (y == 0) & (np.cumsum(y == 0) <= 1.3 * EPSILON * TASKS)
    return {"X": None, "advice": y + is_wrong, "advice_scores": is_wrong + rng.random(TASKS)}


def wrong_without_a_sign(X, y, rng):
    """Nothing gives its errors away, and its labels are kept."""
    is_wrong = rng.permutation(TASKS) < 1.3 * EPSILON * TASKS
    return {"X": None, "advice": y ^ is_wrong, "keep_advice": True}


def count_failures(adviser, runs):
    """The runs whose bound was broken, and those whose interval missed the adviser's accuracy."""
    broken = missed = 0
    for seed in range(runs):
        X, y = blobs(TASKS, classes=4, dimensions=2, seed=seed)
        settings = adviser(X, y, np.random.default_rng([1, seed]))
        labeler = Labeler(classes=range(4), epsilon=EPSILON, delta=DELTA, seed=seed, **settings)
        result = finish(labeler, y)
        broken += errors(result, y) > result.certificate.max_errors
        accuracy = labeler.advisers()[0].accuracy
        missed += not accuracy.low <= np.mean(settings["advice"] == y) <= accuracy.high
    return broken, missed


@pytest.mark.parametrize("adviser", [random_adviser, confidently_wrong, wrong_without_a_sign])
def test_the_promise_holds_and_the_accuracy_is_honest(adviser):
    broken, missed = count_failures(adviser, RUNS)
    assert broken <= binom.ppf(0.999, RUNS, DELTA)
    assert missed <= binom.ppf(0.999, RUNS, 0.05)


def test_the_count_notices_a_loosened_bound(monkeypatch):
    true_charge = ledger.charge
    monkeypatch.setattr(ledger, "charge", lambda *terms: true_charge(*terms) / 8)
    assert count_failures(wrong_without_a_sign, RUNS)[0] > binom.ppf(0.999, RUNS, DELTA)
