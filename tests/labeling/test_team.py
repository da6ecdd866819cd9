import numpy as np
import pytest

from hlq_ls_plugin import Labeler
from hlq_ls_plugin.simulation.run import SimulatedTeam, answer_round, slipped, slipping_team
from tests.support.data import blobs

pytestmark = pytest.mark.usefixtures("coarse_plans")

X, Y = blobs(4000, classes=5, spread=0.5)


def after(answers, team, **settings):
    labeler = Labeler(X, range(5), **settings)
    while answers > 0 and not labeler.done:
        answers -= answer_round(labeler, team)
    return labeler


def kinds(labeler):
    return [notice.kind for notice in labeler.notices()]


def four_annotators(rates):
    rng = np.random.default_rng(0)
    by = rng.integers(4, size=len(Y))
    people = (by, (by + 1) % 4)
    return SimulatedTeam(*(slipped(Y, np.take(rates, who), rng) for who in people), *people)


def test_a_slipping_team_hears_early_what_each_promise_costs():
    labeler = after(150, slipping_team(Y, 0.1, seed=1))
    (notice,) = labeler.notices()
    one, two = labeler.forecast(), labeler.forecast(second_opinions=True)
    assert notice.kind == "slips" and f"{one:,}" in notice.text and f"{two:,}" in notice.text
    assert two < one / 2


def test_a_careful_team_gets_no_notice():
    assert kinds(after(90, four_annotators([0.0] * 4))) == []


@pytest.mark.parametrize("second_opinions", [False, True])
def test_a_random_clicker_is_named_within_50_answers(second_opinions):
    labeler = after(120, four_annotators([0.02, 0.02, 0.8, 0.02]), second_opinions=second_opinions)
    assert [n.annotator for n in labeler.notices() if n.kind == "annotator"] == [2]
    *careful, clicker = sorted(labeler.estimates().team.annotators, key=lambda a: a.id == 2)
    assert clicker.is_unreliable and clicker.answers <= 50
    assert clicker.slips.low > max(annotator.slips.estimate for annotator in careful)


def test_a_random_clicker_stops_misleading_the_learner():
    team, errors = four_annotators([0.0, 0.0, 0.8, 0.0]), []
    for by in (None, team.first_by[:120]):
        labeler = Labeler(X, range(5), epsilon=0.99)  # so loose that the guesses are issued at once
        labeler.tell(range(120), team.first[:120], by=by)
        labeler.skip(labeler.ask())
        labeler.skip(labeler.ask())
        errors.append((labeler.result().labels != Y)[labeler.result().by_machine].mean())
    assert errors[1] < errors[0] / 2


def test_most_suspects_are_slips_and_most_slips_are_suspects():
    team = slipping_team(Y, 0.05, seed=0)
    labeler = after(400, team)
    suspects = labeler.estimates().suspects
    slips = set(np.flatnonzero(labeler.result().by_human & (team.first != Y)))
    found = [s for s in suspects if s.row in slips and s.suggested == Y[s.row]]
    assert len(found) >= max(0.7 * len(suspects), 0.6 * len(slips), 5)


def test_the_disagreement_and_the_confused_classes_are_estimated():
    rng = np.random.default_rng(0)
    first, second = (np.where((Y == 1) & (rng.random(len(Y)) < 0.3), 3, Y) for _ in range(2))
    labeler = Labeler(X, range(5), second_opinions=True)
    assert labeler.estimates().team.disagreement is None
    labeler.tell(range(400), first[:400])
    labeler.tell_again(range(200), second[:200])
    team = labeler.estimates().team
    assert team.pairs == 200 and team.confusions[0].classes == (1, 3)
    assert team.disagreement.low < (first != second).mean() < team.disagreement.high


@pytest.mark.parametrize("seed", range(3))
def test_a_small_project_with_many_slips_hears_of_second_opinions(seed):
    X, y = blobs(800, seed=seed)
    labeler, team = Labeler(X, range(3), seed=seed), slipping_team(y, 0.12, seed)
    while labeler.result().by_human.sum() < 150:
        answer_round(labeler, team)
    assert any("second opinions" in notice.text for notice in labeler.notices())
