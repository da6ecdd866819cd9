import numpy as np
import pytest

from hlq_ls_plugin import Labeler
from hlq_ls_plugin.labeling import Forecast
from hlq_ls_plugin.simulation.run import SimulatedTeam, answer_round, slipping_team
from tests.support.data import blobs, finish


@pytest.mark.parametrize("settings", [{}, {"second_opinions": True}, {"strategy": "paper"}])
def test_a_range_lies_between_the_answers_given_and_those_possible(settings):
    X, y = blobs(200, spread=0.6)
    labeler, team, given = Labeler(X, np.unique(y), **settings), slipping_team(y, 0.03, 0), 0
    while not labeler.is_proved:
        found = labeler.forecast_range()
        assert given <= found.low <= found.middle <= found.high <= 200 * labeler.promise.people
        given += answer_round(labeler, team)
    assert labeler.forecast_range() == Forecast(given, given, given)


@pytest.mark.slow
def test_early_ranges_hold_most_totals_without_being_wide():
    """From clear classes to ones that overlap so much that forecasts run low."""
    held, widths = [], []
    for seed, spread in enumerate(np.linspace(0.6, 1.1, 7)):
        X, y = blobs(800, classes=4, spread=spread, seed=seed)
        labeler, given = Labeler(X, np.unique(y), seed=seed), 0
        while given < 100:
            given += answer_round(labeler, SimulatedTeam(y, y))
        early = labeler.forecast_range()
        held.append(early.low <= finish(labeler, y).by_human.sum() <= early.high)
        widths.append(early.high / early.low)
    assert np.mean(held) > 0.5 and np.median(widths) < 3


def test_a_stricter_promise_is_forecast_to_cost_more():
    X, y = blobs(800, spread=0.5)
    labeler = Labeler(X, np.unique(y))
    given = finish(labeler, y).by_human.sum()
    assert given < labeler.forecast(0.02) < labeler.forecast(0.005) <= 800


def test_tasks_that_kept_advice_leaves_out_are_counted_in_full():
    X, y = blobs(1000)
    advice = [None if row < 600 else label for row, label in enumerate(y.tolist())]
    labeler = Labeler(X, np.unique(y), advice=advice, keep_advice=True)
    rows = labeler.ask()
    labeler.tell(rows, y[rows])
    assert 600 <= labeler.forecast() < 900
