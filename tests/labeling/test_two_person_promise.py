"""Repeated runs on answers chosen to break the two-person promise, counting how often it breaks."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from hlq_ls_plugin import Labeler
from hlq_ls_plugin.labeling.audit.ledger import Ledger
from tests.support.data import blobs, stored

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("coarse_plans")]

TASKS, EPSILON, DELTA = 200, 0.3, 0.2  # large, so that runs are short and failures can be counted
RUNS = 40


def answers(seed, disagreement, excess):
    """Both people differ from the clusters on just over epsilon of the tasks, and one on more."""
    rng = np.random.default_rng([1, seed])
    X, y = blobs(TASKS, classes=2, dimensions=2, seed=seed)
    hidden = rng.permutation(TASKS) < excess * EPSILON * TASKS
    alone = ~hidden & (rng.random(TASKS) < disagreement)
    is_first = rng.random(TASKS) < 0.5
    return X, y ^ (hidden | alone & is_first), y ^ (hidden | alone & ~is_first)


def is_broken(seed, disagreement=0.1, turnout=1.0, switch_after=0, excess=1.3):
    """`turnout` is the chance that an awaited second opinion comes in a round."""
    X, first, second = answers(seed, disagreement, excess)
    settings = {"classes": [0, 1], "epsilon": EPSILON, "delta": DELTA, "seed": seed}
    labeler, rng = (
        Labeler(X, **settings, second_opinions=not switch_after),
        np.random.default_rng(seed),
    )
    if switch_after:
        for _ in range(switch_after):
            labeler.tell(rows := labeler.ask(), first[rows])
        labeler = Labeler(X, **settings, second_opinions=True, state=stored(labeler))
    while len(rows := labeler.ask()):
        labeler.tell(rows, first[rows])
        rows = labeler.ask_again()
        rows = rows[rng.random(len(rows)) < turnout]
        labeler.tell_again(rows, second[rows])
    result = labeler.result()
    assert result.certificate.max_errors <= EPSILON * TASKS
    wrong = (result.labels != first) & (result.labels != second)
    return wrong.sum() > result.certificate.max_errors


@pytest.mark.parametrize(
    "hostile",
    [
        {},
        {"excess": 1.6},
        {"disagreement": 0.6},
        {"turnout": 0.2},
        {"turnout": 0},
        {"switch_after": 4},
    ],
    ids=["hidden errors", "more of them", "many disagreements", "late", "never", "a switch"],
)
def test_the_promise_holds(hostile):
    assert sum(is_broken(seed, **hostile) for seed in range(RUNS)) <= binom.ppf(0.99, RUNS, DELTA)


def test_the_count_notices_a_bound_loosened_twofold(monkeypatch):
    true_bound = Ledger.max_errors
    halved = lambda *terms: (bound := true_bound(*terms)) and bound // 2  # noqa: E731
    monkeypatch.setattr(Ledger, "max_errors", halved)
    assert sum(is_broken(seed, excess=1.6) for seed in range(RUNS)) > binom.ppf(0.99, RUNS, DELTA)


def is_broken_by_flips(seed, rule):
    """An auditor flips guesses between the two answers, changing them as `rule` people allow."""
    rng, n = np.random.default_rng(seed), 300
    first = (np.arange(n) < 60).astype(int)
    second = np.where(np.arange(n) >= 200, 1, first)
    ledger, evidence = Ledger(np.zeros(n, int), np.zeros(n), people=2), np.full((2, n), -1)
    for level in np.arange(1, 13) * 0.016:
        rows = np.flatnonzero(evidence[0] < 0)
        flips = (rows >= 200) & (rng.random(len(rows)) < 0.1)
        changed = replace(ledger, people=rule).with_guesses(rows, ledger.guess[rows] ^ flips)
        ledger, drawn, _ = replace(changed, people=2).after_round(
            rows, level, np.full(len(rows), 2.5), rng.random(len(rows))
        )
        evidence[:, rows[drawn]] = first[rows[drawn]], second[rows[drawn]]
        machine = evidence[0] < 0
        wrong = machine & (ledger.guess != first) & (ledger.guess != second)
        if wrong.sum() > (ledger.max_errors(machine, evidence, DELTA) or 0):
            return True
    return False


@pytest.mark.parametrize(("rule", "holds"), [(2, True), (1, False)])
def test_guesses_that_flip_between_the_two_answers_need_the_two_person_rule(rule, holds):
    broken = sum(is_broken_by_flips(seed, rule) for seed in range(500))
    assert (broken <= binom.ppf(0.99, 500, DELTA)) == holds
