import numpy as np
import pytest

from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.simulation import pilot
from hlq_ls_plugin.simulation.run import simulate
from tests.support.data import blobs


def test_an_easy_project_costs_little_more_than_its_pilot():
    X, y = blobs(3000, classes=3)
    forecast = pilot.scaled(X[:200], y[:200], 3000, least=0)
    assert forecast.low <= simulate(X, y)[0].human_labels <= forecast.high < 500


def test_slips_cost_a_share_of_the_project_unless_there_are_second_opinions():
    X, y = blobs(300, classes=3)
    one, two = (
        pilot.scaled(X, y, 50_000, 0, slips=0.2, second_opinions=both) for both in (False, True)
    )
    assert one.middle > 20_000 and two.high < 2000 and one.high <= 50_000


@pytest.mark.parametrize(
    ("rows", "classes", "tasks", "settings", "cause"),
    [
        (300, 2, 300, {}, "more than the pilot's 300"),
        (300, 2, 10**30, {}, "at most"),
        (50, 2, 5000, {}, "at least 100"),
        (120, 60, 5000, {}, "at least 180"),
        (300, 1, 5000, {}, "the same label"),
        (300, 2, 5000, {"strategy": "paper"}, "adaptive"),
        (300, 2, 5000, {"recall": {1: 0.9}}, "--recall"),
    ],
)
def test_what_cannot_be_scaled_is_refused(rows, classes, tasks, settings, cause):
    with pytest.raises(InputError, match=cause):
        pilot.check(np.arange(rows) % classes, tasks, settings)
