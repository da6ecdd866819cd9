import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from hlq_ls_plugin.labeling.audit.answers import DISPUTED, OPEN
from hlq_ls_plugin.labeling.audit.ledger import Ledger, charge, draw_rate

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)
weights = st.lists(st.floats(-3, 3), min_size=1, max_size=7).map(np.array)


@seeded
@given(stake=st.floats(1e-7, 5), effort=st.floats(1.01, 100))
def test_each_coin_is_a_fair_bet(stake, effort):
    missed = math.exp(stake - effort * stake)
    caught = draw_rate(stake, effort) * math.exp(-charge(stake, effort))
    assert missed + caught == pytest.approx(1, abs=1e-12)


@seeded
@given(weights)
def test_max_errors_is_the_worst_case_over_all_labellings(weight):
    n = len(weight)
    ledger = Ledger(np.zeros(n, int), weight, carried=-0.5)
    sets = map(np.array, itertools.product([False, True], repeat=n))
    worst = max(wrong.sum() for wrong in sets if weight[wrong].sum() - 0.5 < math.log(20))
    assert ledger.max_errors(np.ones(n, bool), np.full((1, n), OPEN), 0.05) == worst


@seeded
@given(weights, st.integers(0, 1000), st.sampled_from([1, 2]))
def test_changing_guesses_never_overstates_the_evidence(weight, seed, people):
    old, new, *truth = np.random.default_rng(seed).integers(3, size=(4, len(weight)))
    before, truth = Ledger(old, weight, people=people), np.array(truth)
    after = before.with_guesses(np.arange(len(weight)), new)
    everyone = np.ones(len(weight), bool)
    assert after.balance(truth, everyone) <= before.balance(truth, everyone) + 1e-12


@pytest.mark.parametrize("code", [OPEN, DISPUTED])
def test_a_draw_without_one_clear_answer_counts_as_wrong(code):
    ledger = Ledger(np.zeros(2, int), np.array([-1.0, 0.5]))
    assert ledger.counted_wrong(np.array([[code, code]])).tolist() == [True, False]


def test_a_ledger_with_no_room_has_no_bound():
    ledger = Ledger(np.zeros(3, int), np.full(3, 2.0))
    assert ledger.max_errors(np.array([False, False, True]), np.array([[1, 1, OPEN]]), 0.05) is None


@pytest.mark.slow
def test_the_bound_is_valid_and_nearly_tight_against_an_auditor_who_stops_when_lucky():
    n, delta, runs, broken = 300, 0.2, 1000, 0
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        truth = (rng.random(n) < 0.2).astype(int)
        ledger, evidence = Ledger(np.zeros(n, int), np.zeros(n)), np.full(n, OPEN)
        for level in np.arange(1, 25) * 0.008:
            rows = np.flatnonzero(evidence == OPEN)
            flip = rng.random(len(rows)) < 0.002
            ledger = ledger.with_guesses(rows, ledger.guess[rows] ^ flip)
            effort, coins = rng.uniform(1.5, 4, len(rows)), rng.random(len(rows))
            ledger, drawn, _ = ledger.after_round(rows, level, effort, coins)
            evidence[rows[drawn]] = truth[rows[drawn]]
            machine = evidence == OPEN
            bound = ledger.max_errors(machine, evidence[None], delta)
            if bound is None or (truth != ledger.guess)[machine].sum() > bound:
                broken += 1
                break
    assert runs * delta / 2 < broken <= binom.ppf(0.999, runs, delta)
