"""Labels with parts: sets of tags, and forms of several questions."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import binom

from hlq_ls_plugin import InputError, Labeler, Parts
from hlq_ls_plugin.labeling import with_classes
from hlq_ls_plugin.simulation.run import simulate
from tests.support.data import blobs, errors, finish, recomputed_bound, stored


def as_array(labels):
    return np.fromiter(labels, object)


def tagged(n=600, tags=6, spread=0.17, share=0.25, seed=0):
    """Independent tags, each of which moves a task along its own axis."""
    rng = np.random.default_rng(seed)
    has = rng.random((n, tags)) < share
    names = np.array([f"t{tag}" for tag in range(tags)])
    return has + spread * rng.normal(size=has.shape), as_array(
        frozenset(names[row].tolist()) for row in has
    )


def split(label):
    return [tuple(pair.split("=")) for pair in label.split()]


def join(pairs):
    return " ".join(sorted(map("=".join, pairs)))


def as_text(tag_sets):
    return as_array(join(("tags", tag) for tag in tags) for tags in tag_sets)


def form(n=600, questions="abc", spread=0.3):
    """Independent questions with four options each."""
    Xs, ys = zip(*(blobs(n, 4, 4, spread, seed) for seed in range(len(questions))), strict=True)
    labels = (join(zip(questions, map(str, row), strict=True)) for row in zip(*ys, strict=True))
    return np.hstack(Xs), as_array(labels)


def answer(labeler, y, rounds):
    for _ in range(rounds):
        labeler.tell(rows := labeler.ask(), y[rows])
    return labeler


@pytest.fixture(scope="module")
def tags_run():
    X, y = tagged(800, tags=10)
    labeler = Labeler(X)
    return labeler, finish(labeler, y), X, y


def test_tags_cost_under_half_of_what_whole_sets_do(tags_run):
    _, result, X, y = tags_run
    assert result.by_human.sum() < finish(Labeler(X), as_text(y)).by_human.sum() / 2
    assert errors(result, y) <= result.certificate.max_errors <= 40
    assert recomputed_bound(result.certificate) == result.certificate.max_errors


def test_a_guess_may_be_a_set_that_nobody_has_given(tags_run):
    _, result, _, y = tags_run
    is_new = as_array(label not in set(y[result.by_human]) for label in result.labels).astype(bool)
    assert is_new.sum() > 30
    assert (result.labels == y)[is_new].mean() > 0.9


def test_reports_say_nothing_of_sets_that_nobody_has_given(tags_run):
    labeler, result, _, y = tags_run
    assert labeler.notices() == []
    assert set(labeler.estimates().precision) == set(y[result.by_human])
    assert labeler.estimates().team.disagreement is None


def test_misses_are_estimated_for_each_tag(tags_run):
    _, result, _, y = tags_run
    assert set(result.missed) == set().union(*y)
    inside = 0
    for tag, missed in result.missed.items():
        assert missed.found == has_tag(result.labels, tag).sum()
        lost = has_tag(y, tag) & ~has_tag(result.labels, tag)
        inside += missed.low <= lost.sum() <= missed.high
    assert inside >= 8  # of ten 90% intervals


def test_a_task_is_as_doubtful_as_its_tags_are_together():
    X, y = tagged(400)
    X[:4] = 0
    X[1, :1] = X[2, :2] = X[3, :3] = 0.5
    labeler = Labeler(X, epsilon=0.9)
    labeler.tell(range(4, 400), y[4:])
    confidence = finish(labeler, y).confidence[:4]
    assert confidence[0] > 0.9 > confidence[1] > confidence[2] > confidence[3]


@pytest.mark.slow
def test_questions_cost_less_than_their_combinations():
    X, y = form()
    result = finish(Labeler(X, parts=Parts(split, join, set("abc"))), y)
    assert result.by_human.sum() < 0.8 * finish(Labeler(X), y).by_human.sum()
    assert errors(result, y) <= result.certificate.max_errors


def test_each_guess_answers_every_required_question_once():
    X, y = form(300, spread=1.0)
    labeler = answer(Labeler(X, parts=Parts(split, join, set("abc"))), y, 6)
    assert set(labeler.classes) - set(y[labeler.result().by_human])
    assert all([question for question, _ in split(c)] == list("abc") for c in labeler.classes)


@pytest.mark.slow
def test_a_single_choice_is_learnt_as_without_parts():
    X, y = form(400, questions="a")
    with_parts = finish(Labeler(X, parts=Parts(split, join, {"a"})), y)
    assert (with_parts.by_human == finish(Labeler(X), y).by_human).all()


@pytest.mark.slow
def test_tags_in_fixed_bundles_cost_no_more_than_classes():
    X, y = blobs(600, classes=6, spread=0.5)
    bundles = as_array(map(frozenset, ["ab", "ac", "ad", "bc", "bd", "cd"]))
    result = finish(Labeler(X), bundles[y])
    assert set(result.missed) == set(bundles)
    assert result.by_human.sum() < 1.25 * finish(Labeler(X), y).by_human.sum()


@pytest.mark.slow
def test_a_rare_bundle_is_not_searched_for():
    X, y = blobs(1500, classes=6, spread=0.5)
    kept = (y > 0) | (np.cumsum(y == 0) <= 12)
    X, y = X[kept], y[kept]
    bundles = as_array(map(frozenset, ["ab", "ac", "ad", "bc", "bd", "cd"]))
    as_classes, as_tags = Labeler(X), Labeler(X)
    finish(as_classes, y)
    finish(as_tags, bundles[y])
    assert as_classes.state()["searched"].any()
    assert not as_tags.state()["searched"].any()


@pytest.mark.slow
def test_only_labels_that_a_person_could_give_are_guessed():
    def valid(pairs):
        """One tag is required, and the first hides the second."""
        calls[pairs] += 1
        return join(pairs - {("tags", "t1")} if ("tags", "t0") in pairs else pairs) or None

    (X, tags), calls = tagged(400, spread=0.35), Counter()
    y = as_array(valid(frozenset(split(label))) or "tags=t2" for label in as_text(tags))
    calls.clear()
    labeler = Labeler(X, epsilon=0.4, parts=Parts(split, valid))
    result = finish(labeler, y)
    assert max(calls.values()) == 1
    assert result.by_machine.sum() > 50
    assert all(valid(frozenset(split(label))) == label for label in labeler.classes)


@pytest.mark.slow
def test_a_join_that_refuses_everything_leaves_the_given_labels():
    X, tags = tagged(300)
    y = as_text(tags)
    result = finish(Labeler(X, epsilon=0.2, parts=Parts(split, lambda pairs: None)), y)
    assert set(result.labels[result.by_machine]) <= set(y[result.by_human])
    assert 0 < errors(result, y) <= result.certificate.max_errors


@pytest.mark.slow
def test_a_list_of_classes_limits_the_guesses():
    X, tags = tagged(300, spread=0.35)
    classes = sorted(set(y := as_text(tags)))
    labeler = Labeler(X, classes, epsilon=0.3, parts=Parts(split, join))
    assert finish(labeler, y).by_machine.any()
    assert labeler.classes == classes


def test_a_run_with_tags_resumes_after_every_round():
    X, y = tagged(300)
    labeler = Labeler(X, epsilon=0.1)
    while len(rows := labeler.ask()):
        before, labeler = labeler, Labeler(X, epsilon=0.1, state=stored(labeler))
        assert labeler.classes == before.classes
        assert labeler.pending().tolist() == rows.tolist()
        labeler.tell(rows, y[rows])
    result = Labeler(X, epsilon=0.1, state=stored(labeler)).result()
    assert (result.labels == labeler.result().labels).all()
    assert result.by_machine.sum() > 150


@pytest.mark.slow
def test_a_run_without_parts_carries_on_with_them():
    X, tags = tagged(500, tags=8)
    y = as_text(tags)
    begun = answer(Labeler(X), y, 8)
    labeler = Labeler(X, parts=Parts(split, join), state=stored(begun))
    assert labeler.draws().row.tolist() == begun.draws().row.tolist()
    result = finish(labeler, y)
    assert result.by_human.sum() < 0.75 * finish(begun, y).by_human.sum()
    assert errors(result, y) <= result.certificate.max_errors


@pytest.mark.parametrize(
    "labels",
    [
        [frozenset()] * 2,
        [frozenset(), frozenset("a")],
        [frozenset("a"), frozenset("b"), frozenset("ab"), "no tags", ("a", 1)],
        [frozenset([1]), frozenset([(2, "b")]), frozenset([1, (2, "b")])],
    ],
)
def test_odd_sets_of_tags_are_learnt_and_stored(labels):
    X, y = blobs(200, classes=len(labels), spread=0.1)
    labeler = Labeler(X, epsilon=0.2, texts=[f"text {code}" for code in y])
    assert errors(finish(labeler, as_array(labels)[y]), as_array(labels)[y]) == 0
    assert Labeler(X, epsilon=0.2, state=stored(labeler)).classes == labeler.classes


@pytest.mark.slow
def test_a_question_that_people_answer_twice_is_not_exclusive():
    X, tags = tagged(400)
    result = finish(Labeler(X, epsilon=0.1, parts=Parts(split, join, {"tags"})), as_text(tags))
    assert any(len(split(label)) > 1 for label in result.labels[result.by_machine])


def test_a_label_that_cannot_be_split_records_nothing():
    labeler = Labeler(np.eye(3), parts=Parts(split, join))
    with pytest.raises(InputError, match=r"not a \(question, option\) pair"):
        labeler.tell([0, 1], ["a=1", "b"])
    assert labeler.classes == []
    assert not labeler.result().by_human.any()


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: Parts(split, None), "must be functions"),
        (lambda: Parts(split, join, "topic"), "set of questions"),
        (lambda: Labeler(np.eye(3), parts=(split, join)), "must be a Parts"),
        (lambda: Labeler(np.eye(3), parts=Parts(split, join), recall={"a": 0.9}), "pairs"),
        (lambda: Labeler(np.eye(3), recall={"a": 0.9}).tell([0], ["a"]), "list of classes"),
    ],
)
def test_bad_settings_are_named(make, problem):
    with pytest.raises(InputError, match=problem):
        make()


def test_a_simulation_scores_each_option():
    X, tags = tagged(300, spread=0.3)
    score, labeler = simulate(X, as_text(tags).astype(str), epsilon=0.3, parts=Parts(split, join))
    labels = labeler.result().labels
    assert set(labels) - set(as_text(tags))
    assert score.error == np.mean(labels != as_text(tags)) > 0
    assert len(score.recall) == 6
    assert score.recall["tags", "t0"] == has_tag(labels)[has_tag(tags)].mean()


def slipped(y, rate, seed):
    """A slip toggles one tag."""
    rng = np.random.default_rng(seed)
    return as_array(s ^ {f"t{rng.integers(6)}"} if rng.random() < rate else s for s in y)


@pytest.mark.slow
def test_second_opinions_save_answers_when_people_slip_on_tags():
    X, y = tagged(1500)
    first, second = slipped(y, 0.08, 1), slipped(y, 0.08, 2)
    labeler = Labeler(X, second_opinions=True)
    while len(rows := labeler.ask()):
        labeler.tell(rows, first[rows])
        labeler.tell_again(rows := labeler.ask_again(), second[rows])
    result = labeler.result()
    assert ((result.labels != first) & (result.labels != second)).sum() <= 75
    assert labeler.forecast() < finish(Labeler(X), first).by_human.sum() / 2


def with_hidden_tag(n, seed, share=0.15, hidden=0.3):
    """The vectors do not show the tag t0 for a `hidden` share of the tasks that have it."""
    X, y = tagged(n, tags=3, share=share, seed=seed)
    X[np.random.default_rng([1, seed]).random(n) < hidden, 0] = 0
    return X, y


def has_tag(labels, tag="t0"):
    return np.array([tag in label for label in labels])


@pytest.mark.slow
def test_the_recall_of_one_tag_is_proved():
    X, y = with_hidden_tag(600, seed=0)
    unpromised = finish(Labeler(X, epsilon=0.2), y)
    result = finish(Labeler(X, epsilon=0.2, recall={"t0": 0.9}), y)
    (proved,) = result.certificate.recall
    assert (proved.label, proved.found) == ("t0", has_tag(result.labels).sum())
    assert has_tag(result.labels)[has_tag(y)].mean() >= proved.bound >= 0.9
    assert has_tag(unpromised.labels)[has_tag(y)].mean() < 0.9


@pytest.mark.slow
def test_the_recall_of_an_option_survives_a_resume_but_not_a_swap_of_names():
    X, tags = tagged(500, tags=3)
    settings = {"epsilon": 0.2, "parts": Parts(split, join), "recall": {("tags", "t0"): 0.8}}
    labeler = Labeler(X, **settings)
    assert "belong to t0 (tags)" in str(finish(labeler, as_text(tags)).certificate)
    assert Labeler(X, **settings, state=stored(labeler)).is_proved
    swapped = [name.translate(str.maketrans("01", "10")) for name in labeler.classes]
    assert not Labeler(X, **settings, state=with_classes(stored(labeler), swapped)).is_proved


@pytest.mark.slow
@pytest.mark.usefixtures("coarse_plans")
@pytest.mark.parametrize("second_opinions", [False, True])
def test_both_promises_hold_over_many_runs(second_opinions):
    runs, delta, broken = 25, 0.2, 0
    for seed in range(runs):
        X, y = with_hidden_tag(150, seed, share=0.4, hidden=0.5)
        settings = {"delta": delta, "seed": seed, "second_opinions": second_opinions}
        labeler = Labeler(X, epsilon=0.25, recall={"t0": 0.7}, **settings)
        while len(rows := labeler.ask()):
            labeler.tell(rows, y[rows])
            labeler.tell_again(rows := labeler.ask_again(), y[rows])
        result = labeler.result()
        recall = has_tag(result.labels)[has_tag(y)].mean()
        proved = result.certificate
        broken += errors(result, y) > proved.max_errors or recall < proved.recall[0].bound
    assert broken <= binom.ppf(0.99, runs, delta)
