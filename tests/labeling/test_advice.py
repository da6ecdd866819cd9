"""Advice from models: what it saves, what it is ignored for, and what is reported of it."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from hlq_ls_plugin import InputError, Labeler, Parts
from tests.support.data import blobs, errors, finish, run, stored

pytestmark = pytest.mark.usefixtures("coarse_plans")

X, Y = blobs(800, spread=2.0)  # the classes overlap, so the vectors alone save little
ROWS, CLASSES = np.arange(len(Y)), [0, 1, 2]


def advised(y, seed=0):
    """Labels that are right as often as their scores say, which is about 93% of the time."""
    rng = np.random.default_rng(seed)
    scores, classes = rng.beta(2, 0.15, len(y)), y.max() + 1
    other = (y + rng.integers(1, classes, len(y))) % classes
    return np.where(rng.random(len(y)) < scores, y, other), scores


ADVICE, SCORES = advised(Y)
RANDOM = np.random.default_rng(1).integers(3, size=len(Y))


@pytest.fixture(scope="module")
def unadvised():
    return int(run(X, Y).by_human.sum())


def answer(labeler, y, rounds):
    for _ in range(rounds):
        rows = labeler.ask()
        labeler.tell(rows, y[rows])
    return labeler


@pytest.mark.parametrize("vectors", [X, None], ids=["with vectors", "without"])
def test_good_advice_saves_labels(vectors, unadvised):
    result = run(vectors, Y, advice=ADVICE, advice_scores=1000 * SCORES - 5000)
    assert result.by_human.sum() < unadvised / 2
    assert errors(result, Y) <= result.certificate.max_errors


def test_texts_stand_in_for_missing_vectors():
    texts = [f"about topic{label}" for label in Y]
    assert run(None, Y, texts=texts, advice=RANDOM).by_human.sum() < 200


@pytest.mark.parametrize("advice", [RANDOM, [0] * len(Y), ["other"] * len(Y)])
def test_advice_that_knows_nothing_changes_nothing_and_is_reported(advice):
    labeler = answer(Labeler(X, CLASSES, advice={"oracle": advice}), Y, 8)
    assert labeler.ask().tolist() == answer(Labeler(X, CLASSES), Y, 8).ask().tolist()
    assert labeler.advisers()[0].weight == 0
    (notice,) = (notice for notice in labeler.notices() if notice.kind == "adviser")
    assert "oracle" in notice.text


def test_each_adviser_has_its_own_weight_accuracy_and_mistakes():
    confused = np.where(Y == 2, 1, ADVICE)
    labeler = Labeler(X, CLASSES, advice={"random": RANDOM, "confused": confused})
    labeler.advise(ROWS[:400], ADVICE[:400], SCORES[:400], adviser="good")
    result = finish(labeler, Y)
    random, wrong, good = labeler.advisers()
    assert random.is_useless and not wrong.is_useless and good.weight > 1
    assert (good.advised, good.checked) == (400, result.by_human[:400].sum())
    for standing, right in ((random, RANDOM == Y), (wrong, confused == Y)):
        assert standing.accuracy.low <= right.mean() <= standing.accuracy.high
        assert standing.accuracy.high - standing.accuracy.low < 0.15
    worst = wrong.mistakes[0]
    assert (worst.advised, worst.answered) == (1, 2)
    assert worst.rows == tuple(np.flatnonzero(result.by_human & (Y == 2)))


def test_advice_can_come_late_be_repeated_and_be_taken_away():
    labeler = answer(Labeler(X, CLASSES), Y, 3)
    alone = labeler.guesses()
    labeler.advise(ROWS, ADVICE, SCORES)
    guesses, margins = labeler.guesses()
    assert (guesses == Y).mean() > (alone[0] == Y).mean() + 0.1
    labeler.advise(ROWS, ADVICE, SCORES)
    assert np.array_equal(labeler.guesses()[1], margins)
    labeler.advise(ROWS, [None] * len(Y))
    assert np.array_equal(labeler.guesses()[1], alone[1])


def test_a_resumed_run_takes_the_advice_again_and_survives_a_new_class(unadvised):
    settings = {"advice": ADVICE, "advice_scores": SCORES}
    state = stored(answer(Labeler(X, [0, 1, 2], **settings), Y, 4))
    labeler = Labeler(X, [2, 1, 0], state=state, **settings)
    assert labeler.advisers()[0].weight > 1
    labeler.add_classes([3])
    assert finish(labeler, Y).by_human.sum() < unadvised


def test_without_classes_a_label_counts_only_once_a_person_has_given_it():
    advice = [label if row % 9 else "nonsense" for row, label in enumerate(ADVICE.tolist())]
    labeler = Labeler(X, advice=advice, advice_scores=SCORES)
    finish(labeler, Y)
    assert sorted(labeler.classes) == CLASSES
    assert labeler.advisers()[0].mistakes[0].advised == "nonsense"


@pytest.mark.parametrize("has_vectors", [True, False])
def test_advice_is_weighed_tag_by_tag(has_vectors):
    rng = np.random.default_rng(0)
    has = rng.random((500, 12)) < 0.3
    said = has ^ (rng.random(has.shape) < 0.002)
    tags, advice = (
        np.array([frozenset(np.flatnonzero(row).tolist()) for row in table])
        for table in (has, said)
    )
    vectors = rng.normal(size=(500, 4)) if has_vectors else None
    result = finish(Labeler(vectors, advice=advice, epsilon=0.1), tags)
    assert result.by_human.sum() < 250
    assert not set(result.labels[result.by_machine]) <= set(tags[result.by_human])


def test_an_adviser_is_trusted_only_on_the_questions_that_it_knows():
    rng, questions = np.random.default_rng(0), ("topic", "mood")
    vectors, topics = blobs(600, classes=4)
    moods = rng.integers(3, size=600)
    parts = Parts(
        lambda label: zip(questions, label, strict=True),
        lambda pairs: tuple(dict(pairs).get(question) for question in questions),
        exclusive=questions,
    )
    labels, advice = (
        np.fromiter(zip(first.tolist(), moods.tolist(), strict=True), object)
        for first in (topics, rng.integers(4, size=600))
    )
    assert finish(Labeler(vectors, parts=parts, advice=advice), labels).by_human.sum() < 300


def test_advice_works_with_second_opinions_and_recall():
    labeler = Labeler(None, CLASSES, advice=Y, second_opinions=True, recall={0: 0.8})
    while not labeler.done:
        rows = labeler.ask()
        labeler.tell(rows, Y[rows])
        rows = labeler.ask_again()
        labeler.tell_again(rows, Y[rows])
    result = labeler.result()
    assert result.certificate.recall[0].bound >= 0.8
    assert result.by_human.sum() < 300


def consult(labeler, y, advice, scores):
    """A run whose adviser answers a round late. Returns the rows that it was asked about."""
    asked, late = [], ROWS[:0]
    while not labeler.done:
        rows = labeler.ask()
        labeler.advise(late, advice[late], scores[late], "llm")
        asked += late.tolist()
        late = labeler.worth_advice("llm", len(y))
        labeler.tell(rows, y[rows])
    assert not len(labeler.worth_advice("llm", 10))
    return asked


def test_a_paid_adviser_is_asked_once_about_each_task_that_the_learner_doubts(unadvised):
    labeler = Labeler(X, CLASSES)
    asked = consult(labeler, Y, ADVICE, SCORES)
    assert len(set(asked)) == len(asked) > len(Y) / 2
    assert labeler.result().by_human.sum() < 0.8 * unadvised


def test_a_paid_adviser_is_spared_the_tasks_that_are_clear():
    vectors, y = blobs(2000, spread=0.6)
    assert 60 < len(consult(Labeler(vectors, CLASSES), y, *advised(y))) < len(y) / 2


@pytest.mark.parametrize("advice", [RANDOM, np.full(len(Y), None)], ids=["random", "silent"])
def test_a_useless_adviser_is_soon_left_alone(advice):
    assert 20 < len(consult(Labeler(X, CLASSES), Y, advice, SCORES)) <= 60


class TestKeptAdvice:
    VERDICTS, ALL_RIGHT = np.where(ADVICE == Y, "right", "wrong"), np.full(len(Y), "right")

    def labeler(self, advice=ALL_RIGHT, **settings):
        settings |= {"advice": advice, "advice_scores": SCORES, "keep_advice": True}
        return Labeler(X, ["wrong", "right"], **settings)

    def test_every_machine_label_is_the_advice_even_where_we_know_better(self):
        vectors, y = blobs(800)
        advice = np.where(ROWS % 25, y, (y + 1) % 3)
        result = run(vectors, y, advice=advice, keep_advice=True, epsilon=0.1)
        assert np.array_equal(result.labels[result.by_machine], advice[result.by_machine])
        assert result.by_human.sum() < 200

    def test_tasks_with_no_advice_go_to_people_and_teach_nothing(self):
        has_advice = ROWS % 8 > 0
        labeler = self.labeler(np.where(has_advice, "right", None))
        result = finish(labeler, np.where(has_advice, self.VERDICTS, "wrong"))
        assert result.by_human[~has_advice].all()
        assert result.by_human[has_advice].sum() < 300

    @pytest.mark.parametrize("second_opinions", [False, True])
    def test_advice_that_changes_before_the_certificate_is_followed(self, second_opinions):
        advice = Y.astype(object)
        settings = {"keep_advice": True, "second_opinions": second_opinions}
        labeler = Labeler(X, CLASSES, advice=Y, **settings)
        while not labeler.done:
            before, rows = stored(labeler), labeler.ask()
            labeler.tell(rows, Y[rows])
        changed = np.flatnonzero(labeler.result().by_machine)[:2]
        advice[changed] = None, (Y[changed[1]] + 1) % 3
        labeler = Labeler(X, CLASSES, advice=advice, state=before, **settings)
        result = finish(labeler, Y)
        assert (result.labels == advice)[result.by_machine].all()

    def test_a_flawless_model_needs_no_search_for_the_other_class(self):
        labeler = self.labeler()
        result = finish(labeler, self.ALL_RIGHT)
        assert result.by_human.sum() < 130
        assert (result.missed, labeler.notices()) == ({}, [])

    def test_the_models_errors_are_not_called_slips(self):
        labeler = self.labeler(second_opinions=True)
        while not labeler.done:
            rows = labeler.ask()
            labeler.tell(rows, self.VERDICTS[rows], by=rows % 2)
            rows = labeler.ask_again()
            labeler.tell_again(rows, self.VERDICTS[rows], by=2)
        result = labeler.result()
        assert errors(result, self.VERDICTS) <= result.certificate.max_errors
        assert result.by_human.sum() < 400
        assert labeler.estimates().suspects == labeler.notices() == []


@pytest.mark.parametrize(
    ("vectors", "settings", "message"),
    [
        (None, {}, "X is needed"),
        (X, {"advice": Y[:5]}, "5 in the advice"),
        (X, {"advice": "yes"}, "must be a list"),
        (X, {"advice": np.eye(3)[Y]}, "must be a list"),
        (X, {"advice": {1: Y}}, "must be a string"),
        (X, {"advice_scores": SCORES}, "needs advice"),
        (X, {"advice": Y, "advice_scores": SCORES[:5]}, "one number"),
        (X, {"advice": Y, "advice_scores": ["high"] * len(Y)}, "one number"),
        (X, {"advice": {"a": Y}, "advice_scores": {"b": SCORES}}, "names 'b'"),
        (X, {"advice": {"a": Y, "b": Y}, "keep_advice": True}, "one adviser"),
        (X, {"advice": Y, "keep_advice": True, "recall": {0: 0.9}}, "recall promise"),
        (None, {"advice": Y, "strategy": "paper"}, "adaptive"),
    ],
)
def test_bad_advice_is_refused(vectors, settings, message):
    with pytest.raises(InputError, match=message):
        Labeler(vectors, CLASSES, **settings)


def test_missing_values_are_no_advice_and_no_score():
    labeler = Labeler(None, CLASSES, advice=[0, None, np.nan, [1], 7], advice_scores=[None] * 5)
    (standing,) = labeler.advisers()
    assert (standing.advised, standing.unusable, standing.accuracy) == (1, 1, None)


def test_the_example_puts_most_of_a_models_errors_right(capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples/certify_a_model.py")
    output = capsys.readouterr().out
    before, after = map(float, re.search(r"([\d.]+)% before, ([\d.]+)% now", output).groups())
    assert after < 5 < before
