"""What the learner makes of added vectors, of a table's columns, and of exact copies."""

import numpy as np
import pytest

from hlq_ls_plugin import Labeler
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling.learning.geometry import normalised
from hlq_ls_plugin.labeling.learning.kernel_learner import KernelLearner
from hlq_ls_plugin.labeling.learning.views import Views
from hlq_ls_plugin.labeling.learning.words import Words
from hlq_ls_plugin.labeling.planning.lessons import least_certain
from hlq_ls_plugin.trees import RULES, Tree
from tests.support.data import blobs, errors, finish, recomputed_bound, stored


def noise(n, dimensions=8, seed=1):
    return np.random.default_rng(seed).normal(size=(n, dimensions))


def answer(labeler, y, count):
    given = 0
    while given < count and not labeler.done:
        rows = labeler.ask()
        labeler.tell(rows, y[rows])
        given += len(rows)


def tree_of(X):
    return Tree(normalised(X), RULES["kmeans"], 8)


@pytest.mark.parametrize("as_tags", [False, True])
def test_vectors_added_in_mid_run_save_labels(as_tags):
    X, y = blobs(600, classes=4)
    if as_tags:
        y = np.array([frozenset(), frozenset("a"), frozenset("b"), frozenset("ab")])[y]
    labeler = Labeler(noise(600), None if as_tags else range(4), epsilon=0.1)
    answer(labeler, y, 60)
    labeler.add_vectors(X)
    result = finish(labeler, y)
    assert result.by_human.sum() < 250
    assert errors(result, y) <= result.certificate.max_errors


def test_adding_vectors_changes_no_draw_question_or_certificate():
    X, y = blobs(400)
    labeler = Labeler(X, range(3), epsilon=0.1)
    for count in (40, 400):
        answer(labeler, y, count)
        waiting, before = labeler.ask(), stored(labeler)
        labeler.add_vectors(noise(400))
        assert len(before["draw_row"]) and labeler.pending().tolist() == waiting.tolist()
        np.testing.assert_equal(stored(labeler), before)
    certificate = labeler.result().certificate
    assert recomputed_bound(certificate) == certificate.max_errors


def test_vectors_for_other_rows_are_refused():
    with pytest.raises(InputError, match="each of 50 rows, not 49"):
        Labeler(noise(50), range(2)).add_vectors(noise(49))


@pytest.mark.parametrize("useful", [0, 1])
def test_the_view_that_predicts_the_answers_counts_most(useful):
    X, y = blobs(200, spread=0.8)
    both = [normalised(noise(200))] * 2
    both[useful] = normalised(X)
    views = Views(both[0], both[1:], words=None)
    views.fit(np.arange(200), y[:, None] == np.arange(3))
    assert np.square(views.weights[8 * useful]) >= 0.75


def test_a_table_is_learnt_despite_huge_values_and_idle_columns():
    columns = noise(2000, 12)
    y = (columns[:, 0] + columns[:, 1] > 0).astype(int)
    table = np.exp(4 * columns)
    learner = KernelLearner(tree_of(table / table.std(axis=0)), None)
    guess = learner.scores(np.where(np.arange(2000) < 150, y, -1)).guess
    assert (guess != y).mean() < 0.1


def test_texts_without_spaces_share_words():
    words = Words(["我想要退款", "请给我退款吧", "天气很好", "天气不错"], []).of_tasks
    assert (words[[0]] @ words[[1, 2]].T).toarray().astype(bool).tolist() == [[True, False]]


def copied_task(answers):
    """Scores for an open copy of a task among class 0, whose other copies got `answers`."""
    X, y = blobs(300, classes=2)
    X[280:] = X[y == 0].mean(axis=0) + 0.1
    labels = np.where(np.arange(300) < 100, y, -1)
    labels[280 : 280 + len(answers)] = answers
    scores = KernelLearner(tree_of(X), None).scores(labels)
    return scores.guess[-1], scores.margin[-1]


def test_a_copy_gets_the_answer_of_its_copies_unless_they_disagree():
    assert copied_task([])[0] == 0
    guess, margin = copied_task([1])
    assert guess == 1 and margin > 0.6
    assert copied_task([1, 0, 1, 0, 1])[1] < 0.3


def test_lessons_hold_no_two_copies_and_no_copy_of_an_awaited_task():
    tree, awaited = tree_of(np.repeat(noise(30), 10, axis=0)), np.array([0])
    margin, rng = np.repeat(np.linspace(0, 0.3, 30), 10), np.random.default_rng(0)
    lessons = least_certain(tree, margin, np.arange(300) > 0, 20, rng, awaited)
    assert len(set(lessons // 10) - {0}) == 20
