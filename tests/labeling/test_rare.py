"""What a run does about rare classes when nobody asks it to."""

import numpy as np
import pytest

from hlq_ls_plugin import Labeler
from hlq_ls_plugin.labeling.learning.ranking import depths
from hlq_ls_plugin.labeling.learning.words import Words
from hlq_ls_plugin.labeling.planning.parameters import SEARCH
from hlq_ls_plugin.simulation.run import simulate
from tests.support.data import blobs, finish, run, stored


def with_rare_class(n=2000, members=40, distance=3.2, seed=0):
    """Class 2 lies on the edge of class 0."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.append(np.arange(n - members) % 2, np.full(members, 2)))
    centres = np.zeros((3, 6))
    centres[1, 0], centres[2, 1] = 8, distance
    return centres[y] + rng.normal(size=(n, 6)), y


def searched(labeler):
    return int(labeler.state()["searched"].sum())


def weak_notices(labeler):
    return [notice.text for notice in labeler.notices() if notice.kind == "weak"]


def switch_search_off(monkeypatch):
    for gain in ("rare_gain", "common_gain"):
        monkeypatch.setitem(vars(SEARCH), gain, 1e9)


@pytest.mark.slow
def test_the_search_finds_members_that_the_error_bound_lets_go(monkeypatch):
    def means():
        scores = [simulate(*with_rare_class(seed=seed), seed=seed)[0] for seed in range(4)]
        return np.mean([(score.recall[2], score.answers) for score in scores], axis=0)

    recall, labels = means()
    switch_search_off(monkeypatch)
    recall_without, labels_without = means()
    assert recall >= 0.85 and recall >= recall_without + 0.1 and labels <= 2.3 * labels_without


def test_classes_of_one_size_are_not_searched_for_or_called_weak():
    labeler = simulate(*blobs(1500, classes=12, spread=0.4))[1]
    assert searched(labeler) == 0 and not weak_notices(labeler)
    assert set(labeler.result().missed) == set(range(12))


def test_free_values_are_not_chased_one_by_one():
    X, y = blobs(900, classes=3)
    y = np.where(np.arange(900) < 30, 3 + np.arange(900), y)
    labeler = Labeler(X, epsilon=0.15)
    labeler.tell(np.arange(30), y[:30])
    finish(labeler, y)
    assert searched(labeler) == 0


def test_a_finished_run_stays_finished_and_names_only_its_weak_class(monkeypatch):
    X, y = with_rare_class(distance=2.5)
    with monkeypatch.context() as patch:
        switch_search_off(patch)
        labeler = Labeler(X, ["a", "b", "rare"])
        result = finish(labeler, np.array(labeler.classes)[y])
    resumed = Labeler(X, state=stored(labeler))
    assert resumed.done and resumed.result().labels.tolist() == result.labels.tolist()
    missed, (notice,) = resumed.estimates().missed["rare"], weak_notices(resumed)
    assert missed == resumed.result().missed["rare"] and missed.found == sum(
        result.labels == "rare"
    )
    assert missed.low <= sum((y == 2) & (result.labels != "rare")) <= missed.high
    assert f"{missed.labels_to_find} more answers" in notice
    assert notice.startswith("Class rare has") and notice.count("Class") == 1


def test_the_search_leaves_a_certificate_within_a_budget():
    X, y = with_rare_class(distance=2.5)
    labeler = Labeler(X, [0, 1, 2], budget=260)
    assert finish(labeler, y).by_human.sum() <= 260 and searched(labeler) > 0


@pytest.mark.parametrize("seed", [0, 1, 2, 3])
def test_a_search_question_that_is_never_answered_does_not_hold_up_the_run(seed):
    X, y = with_rare_class(seed=seed)
    labeler, stuck = Labeler(X, [0, 1, 2]), np.empty(0, int)
    while len(rows := np.setdiff1d(labeler.ask(at_least=len(stuck) + 1), stuck)):
        if not len(stuck):
            stuck = np.flatnonzero(labeler.state()["searched"])[-1:]
        labeler.tell(rows := np.setdiff1d(rows, stuck), y[rows])
    assert len(stuck) and labeler.is_proved


def test_nothing_is_estimated_before_there_are_machine_labels():
    X, y = blobs(300)
    labeler = Labeler(X, [0, 1, 2])
    labeler.tell(rows := labeler.ask(), y[rows])
    assert labeler.result().missed == labeler.estimates().missed == {}


def test_the_papers_strategy_estimates_from_its_sample():
    X, y = blobs(6000, classes=2, spread=0.1)
    y[:120] = 2
    result = run(X, y, strategy="paper", epsilon=0.2)
    missed = result.missed[2]
    assert missed.weak and missed.low <= sum((y == 2) & (result.labels != 2)) <= missed.high


def test_a_tasks_own_label_does_not_lift_it_in_the_ranking():
    X, y = blobs(600, classes=2)
    labels = np.where(np.arange(600) < 200, y, -1)
    stray = np.flatnonzero(y == 0)[0]
    labels[stray] = 1
    (depth,) = depths(X.astype(np.float32) / 2, None, labels, y, np.array([1]))
    assert depth[y == 1].max() < 5 < depth[stray]


@pytest.mark.slow
def test_slips_are_not_chased_as_a_rare_class():
    """Class 2 exists only in a team's slips. With one opinion, that takes a short look."""
    costs = []
    for seed in range(4):
        X, y = blobs(3000, classes=2, seed=seed)
        first, second = (
            np.where(lots < 0.02, 2, y) for lots in np.random.default_rng(seed).random((2, 3000))
        )
        labeler = Labeler(X, [0, 1, 2], seed=seed, second_opinions=seed % 2 == 1)
        while not labeler.done:
            labeler.tell(rows := labeler.ask(), first[rows])
            labeler.tell_again(rows := labeler.ask_again(), second[rows])
        costs.append(searched(labeler) / labeler.result().by_human.sum())
    assert max(costs[1::2]) == 0 and np.mean(costs[::2]) < 0.4


@pytest.mark.slow
def test_the_intervals_usually_hold_the_number_missed():
    inside = []
    for seed in range(6):
        X, y = with_rare_class(distance=2.5, seed=seed)
        X[y == 1, 0] -= 4  # so that the large classes overlap too
        result = run(X, y, seed=seed)
        for code, missed in result.missed.items():
            inside.append(missed.low <= sum((y == code) & (result.labels != code)) <= missed.high)
            assert missed.high <= result.certificate.max_errors
    assert np.mean(inside) >= 0.8


@pytest.mark.slow
def test_confidence_falls_only_in_the_class_whose_clear_guesses_are_wrong():
    expected, wrong = np.zeros((2, 3))
    for seed in range(3):
        X, y = blobs(3000, seed=seed)
        y[(y == 0) & (np.random.default_rng(seed).random(3000) < 0.12)] = 1
        result = run(X, y, seed=seed)
        given = result.labels[result.by_machine]
        expected += np.bincount(given, 1 - result.confidence[result.by_machine])
        wrong += np.bincount(given, given != y[result.by_machine])
    assert expected[0] == pytest.approx(wrong[0], rel=0.5)
    assert max(expected[1:]) < expected[0] / 4


def test_shared_words_lift_a_task_that_the_vectors_cannot_tell_apart():
    X = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32) / 2
    texts = ["win a prize" if row % 30 == 0 else f"see you at {row % 7}" for row in range(300)]
    labels = np.where(np.arange(300) < 150, np.arange(300) % 30 == 0, -1)
    with_words, without = (
        depths(X, words, labels, np.zeros(300, int), np.array([1]))[0][150::30]
        for words in (Words(texts, [0, 1]), None)
    )
    assert with_words.max() < 20 < without.max()
