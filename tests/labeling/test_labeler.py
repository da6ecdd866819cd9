"""The contract that every strategy keeps."""

import json

import numpy as np
import pytest

from hlq_ls_plugin import InputError, Labeler
from hlq_ls_plugin.labeling.method import STRATEGIES
from tests.support.data import blobs, errors, finish, run, stored

pytestmark = pytest.mark.usefixtures("coarse_plans")


@pytest.fixture(params=STRATEGIES)
def strategy(request):
    return request.param


@pytest.fixture
def job(strategy):
    X, y = blobs(4000, classes=2, spread=0.1)
    return X, y, {"classes": [0, 1], "epsilon": 0.2, "strategy": strategy}


def test_clean_clusters_need_few_labels(job):
    X, y, settings = job
    result = finish(Labeler(X, **settings), y)
    assert result.by_human.sum() == result.certificate.human_labels < len(y) / 2
    assert result.labels.tolist() == y.tolist() and result.labels.dtype == y.dtype
    assert (result.by_human ^ result.by_machine).all()
    assert json.loads(json.dumps(result.certificate.as_dict()))["allowance"] == 800


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1.0, 2.0]], ["only"]),
        (blobs(300)[0], ["same"] * 300),
        (np.ones((300, 4)), ["a", "b", "c"] * 100),
        (np.arange(60).reshape(60, 1), [0] * 30 + [1] * 30),
        (blobs(200)[0] * 1e200, blobs(200)[1]),
        (np.vstack([blobs(199)[0], np.full(8, 1e9)]), blobs(200)[1]),
        (blobs(120, dimensions=700)[0], blobs(120)[1]),
    ],
    ids=["one row", "one class", "identical rows", "integers", "huge", "an outlier", "wide"],
)
def test_odd_but_valid_input(strategy, X, y):
    result = run(X, np.array(y), strategy=strategy)
    assert (result.labels != np.array(y)).mean() <= 0.05


def test_the_same_seed_asks_the_same_and_a_stored_state_carries_on(job):
    X, y, settings = job
    first, twin = Labeler(X, **settings), Labeler(X, **settings)
    for _ in range(2):
        rows = first.ask()
        assert rows.tolist() == twin.ask().tolist() == first.ask().tolist()
        assert Labeler(X, **settings, state=stored(first)).ask().tolist() == rows.tolist()
        first.tell(rows, y[rows]), twin.tell(rows, y[rows])
    result = finish(Labeler(X, **settings, state=stored(first)), y)
    assert errors(result, y) == 0


def test_no_guess_is_shown_before_the_certificate(job):
    X, y, settings = job
    labeler = Labeler(X, **settings)
    rows = labeler.ask()
    labeler.tell(rows, y[rows])
    result = labeler.result()
    assert result.certificate is None
    assert np.flatnonzero([label is not None for label in result.labels]).tolist() == sorted(rows)


def test_answers_may_be_late_unasked_corrected_or_skipped(job):
    X, y, settings = job
    labeler = Labeler(X, **settings)
    late, skipped, *rest = labeler.ask()
    labeler.tell(rest[::-1], y[rest[::-1]])
    labeler.tell([skipped], [None])
    assert late in labeler.ask() and skipped not in labeler.ask()
    labeler.tell([0, 0], [y[0], 1 - y[0]])
    result = finish(labeler, y)
    assert result.labels[0] == 1 - y[0] and result.by_human[0]
    assert result.labels[skipped] is None and result.unresolved.sum() == 1


def test_unasked_answers_prove_nothing(job):
    X, y, settings = job
    labeler = Labeler(X, **settings)
    labeler.tell(np.arange(2500), y[:2500])
    assert not labeler.done


def test_a_correction_can_take_the_certificate_away_but_never_give_it_back(job):
    X, y, settings = job
    labeler = Labeler(X, **settings)
    finish(labeler, y)
    drawn = np.unique(labeler.draws().row)
    labeler.tell(drawn, 1 - y[drawn])
    assert not labeler.result().by_machine.any()
    labeler.tell(drawn, y[drawn])
    assert not labeler.done


def test_added_rows_removed_rows_and_a_lower_epsilon_each_need_more_proof(job):
    X, y, settings = job
    first = Labeler(X[:3000], **settings)
    finish(first, y)
    grown = Labeler(X, **settings, state=stored(first))
    assert not grown.done and not grown.result().by_machine[3000:].any()
    assert finish(grown, y).certificate.n == 4000
    stricter = Labeler(X, **settings | {"epsilon": 0.05}, state=stored(grown))
    assert not stricter.done
    assert finish(stricter, y).certificate.max_errors <= 200
    grown.remove(np.arange(2000))
    assert not grown.done
    result = finish(grown, y)
    assert result.certificate.max_errors <= 400 and not result.by_machine[:2000].any()


def test_everything_skipped_ends_without_inventing_a_class(strategy):
    labeler = Labeler(blobs(200)[0], strategy=strategy)
    while not labeler.done:
        labeler.skip(labeler.ask())
    assert labeler.result().unresolved.all()


def test_classes_can_be_learnt_from_the_answers(strategy):
    X, y = blobs(300)
    labeler = Labeler(X, strategy=strategy, epsilon=0.2)
    assert finish(labeler, y.astype(str)).labels.tolist() == y.astype(str).tolist()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"X": [[1, 2], [np.nan, 0]]}, "NaN.*row 1"),
        ({"X": [[1, 2], [3]]}, "ragged"),
        ({"X": []}, "empty"),
        ({"X": [1, 2]}, "2-D"),
        ({"X": [["a"], ["b"]]}, "numbers"),
        ({"classes": []}, "classes is empty"),
        ({"classes": "ab"}, "single string"),
        ({"classes": ["a", "a"]}, "duplicate 'a'"),
        ({"epsilon": 5}, "epsilon must be above 0 and below 1"),
        ({"epsilon": 0}, "epsilon"),
        ({"delta": float("nan")}, "delta"),
        ({"strategy": "best"}, "Unknown strategy"),
        ({"tree": "oak"}, "Unknown tree"),
        ({"seed": -1}, "seed"),
        ({"classes": [["a"], ["b"]]}, "cannot be a class"),
        ({"second_opinions": "yes"}, "True or False"),
        ({"second_opinions": True, "strategy": "paper"}, "need the adaptive strategy"),
        ({"state": {"rows": np.zeros(2)}}, "what Labeler.state"),
        ({"texts": ["one"]}, "texts has 1"),
        ({"state": Labeler([[0]], ["a"], delta=0.5).state()}, "delta 0.5"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Labeler(**{"X": [[0, 1], [1, 0]], "classes": ["a", "b"], **arguments})


@pytest.mark.parametrize(
    ("rows", "answers", "cause"),
    [
        ([0, 1], ["a", "c"], "Unknown label 'c'"),
        ([0, 1], ["a", ["a"]], "Unknown label"),
        ([0, 2], ["a", "b"], "no row 2"),
        ([-1], ["a"], "no row -1"),
        ([0.5], ["a"], "whole numbers"),
        ([0, 1], "ab", "must be a list"),
        ([0, 1], ["a"], "1 answers for 2 rows"),
    ],
)
def test_a_bad_answer_records_nothing(rows, answers, cause):
    labeler = Labeler([[0, 1], [1, 0]], ["a", "b"])
    with pytest.raises(InputError, match=cause):
        labeler.tell(rows, answers)
    assert not labeler.result().by_human.any()


@pytest.mark.parametrize("classes", [None, ["a", "b"]])
@pytest.mark.parametrize(
    "call",
    [
        {"answers": ["c", ["a"]]},
        {"answers": ["c", ("a", [])]},
        {"answers": ["a", "b"], "by": "ann"},
        {"answers": ["a", "b"], "by": [1, 2, 3]},
        {"answers": ["a", "b"], "blind": [True]},
    ],
)
def test_a_bad_call_learns_no_class(classes, call):
    labeler = Labeler([[0, 1], [1, 0]], classes)
    with pytest.raises(InputError):
        labeler.tell([0, 1], **call)
    assert labeler.classes == (classes or []) and not labeler.result().by_human.any()


def test_reads_draw_nothing_and_leave_the_state_alone(job):
    X, y, settings = job
    labeler = Labeler(X, **settings)
    for _ in range(3):
        before = labeler.state()
        labeler.result(), labeler.forecast(), labeler.forecast(0.01), labeler.provable_error()
        labeler.estimates(), labeler.notices(), labeler.draws()
        assert len(labeler.pending()) == 0
        np.testing.assert_equal(labeler.state(), before)
        rows = labeler.ask()
        assert labeler.pending().tolist() == rows.tolist()
        assert not set(labeler.spare(5)) & set(rows)
        labeler.tell(rows, y[rows])
