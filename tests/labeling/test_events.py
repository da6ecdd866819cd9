"""Ordinary events around a run, none of which may leave a false certificate."""

import numpy as np
import pytest

from hlq_ls_plugin import Labeler
from tests.support.data import blobs, errors, finish, stored

pytestmark = pytest.mark.usefixtures("coarse_plans")

X, Y = blobs(3000, classes=2, spread=0.2)


@pytest.fixture(params=["adaptive", "paper"])
def settings(request):
    return {"classes": [0, 1], "epsilon": 0.1, "strategy": request.param}


@pytest.fixture
def finished(settings):
    labeler = Labeler(X, **settings)
    finish(labeler, Y)
    return labeler


def machine_rows(labeler):
    return np.flatnonzero(labeler.result().by_machine)


def test_skipped_tasks_earn_no_allowance(settings):
    labeler = Labeler(X, **settings)
    labeler.skip(range(1500))
    certificate = finish(labeler, Y).certificate
    assert certificate.n == 1500 and certificate.max_errors <= certificate.allowance == 150
    assert "of the 1,500 labels" in str(certificate)


def test_a_few_skips_cost_few_labels(settings, finished):
    labeler = Labeler(X, **settings)
    labeler.skip(labeler.ask()[:2])
    assert finish(labeler, Y).by_human.sum() < finished.result().by_human.sum() + 150


def test_added_tasks_earn_no_allowance_until_they_have_labels():
    first = Labeler(X[:2000], [0, 1])
    labels = finish(first, Y).labels
    grown = Labeler(X, [0, 1], state=stored(first))
    assert grown.result().certificate.n == 2000
    assert grown.result().labels[:2000].tolist() == labels.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_machine_labels_stand_while_added_tasks_are_audited(seed):
    X, y = blobs(2400, spread=0.9, seed=seed)
    first = Labeler(X[:1200], range(3), seed=seed)
    bound = finish(first, y).certificate.max_errors
    grown = Labeler(X, range(3), seed=seed, state=stored(first))
    while len(rows := grown.ask()):
        result = grown.result()
        assert result.certificate.max_errors <= bound and not result.by_machine[rows].any()
        grown.tell(rows, y[rows])


@pytest.mark.parametrize("withdrawn", [False, True])
def test_answers_out_of_turn_earn_no_credit(withdrawn):
    X, y = blobs(2000, spread=0.8)
    labeler = Labeler(X, range(3))
    while labeler.provable_error() > 1000:
        labeler.tell(rows := labeler.ask(), y[rows])
    others = np.flatnonzero(~labeler.result().by_human)[:200]
    bound = labeler.provable_error()
    labeler.tell(others, (y[others] + 1) % 3)
    if withdrawn:
        labeler.remove(others)
    assert labeler.provable_error() == bound


def test_an_imported_label_cannot_stand_in_for_one_of_the_papers_draws():
    labeler = Labeler(X, [0, 1], epsilon=0.1, strategy="paper")
    labeler.tell(range(1000), Y[:1000])
    finish(labeler, Y)
    assert labeler.draws().row.min() >= 1000


def test_answers_that_were_not_blind_prove_nothing(settings):
    labeler = Labeler(X[:200], **settings)
    while len(rows := labeler.ask()):
        labeler.tell(rows, Y[rows], blind=False)
        labeler.tell(rows, Y[rows])
    assert labeler.result().by_machine.sum() <= 20


def test_a_draw_whose_answer_is_withdrawn_loses_its_credit(finished):
    finished.skip(finished.draws().row)
    assert not finished.result().by_machine.any() and finished.withdrawal


def test_more_corrections_than_the_bound_withdraw_the_certificate(finished):
    bound = finished.result().certificate.max_errors
    rows = machine_rows(finished)[: bound + 1]
    finished.tell(rows[1:], 1 - Y[rows[1:]])
    assert finished.result().certificate.max_errors == bound and finished.done
    finished.tell(rows, 1 - Y[rows])
    assert finished.result().certificate is None and not finished.done
    assert f"corrected {bound + 1} machine labels" in finished.withdrawal
    assert finish(finished, Y).certificate.n == len(Y) and finished.withdrawal is None


def test_labels_accepted_under_a_withdrawn_certificate_lie_outside_the_next(finished):
    accepted, corrected = np.split(machine_rows(finished)[:900], [500])
    finished.tell(accepted, Y[accepted])
    finished.tell(corrected, 1 - Y[corrected])
    certificate = finish(finished, Y).certificate
    assert (certificate.n, certificate.accepted_earlier) == (2500, 500)
    assert "leaves out 500 labels accepted" in str(certificate)


def test_accepted_machine_labels_earn_their_allowance_once():
    y = Y ^ (np.random.default_rng(0).random(len(Y)) < 0.06)
    first = Labeler(X[:2950], [0, 1], epsilon=0.1)
    result = finish(first, y)
    first.tell(machine_rows(first), result.labels[result.by_machine])
    result = finish(Labeler(X, [0, 1], epsilon=0.1, state=stored(first)), y)
    assert result.certificate.n == len(y)
    assert (result.labels != y).sum() <= result.certificate.max_errors <= 300


def test_a_ledger_with_no_room_gives_no_bound_of_zero():
    labeler = Labeler(X, [0, 1])
    while not labeler.is_proved and labeler.provable_error() > 300:
        labeler.tell(rows := labeler.ask(), Y[rows])
    spare = labeler.spare(600)
    labeler.tell(spare, 1 - Y[spare])
    assert labeler.result().certificate is None and labeler.provable_error() > 2000


def test_a_new_class_voids_the_certificate_and_the_old_answers(settings, finished):
    y = np.where(X[:, 1] > np.quantile(X[:, 1], 0.75), 2, Y)
    answered = np.flatnonzero(finished.result().by_human)
    resumed = Labeler(X, **settings | {"classes": [2, 0, 1]}, state=stored(finished))
    finished.add_classes([1, 2])
    for labeler in (finished, resumed):
        assert labeler.result().certificate is None and not labeler.result().by_human.any()
        assert "classes have changed" in labeler.withdrawal
        assert set(answered) <= set(labeler.ask())
    result = finish(resumed, y)
    assert (result.labels != y).sum() == errors(result, y) <= result.certificate.max_errors


def test_replacing_an_unused_class_voids_the_certificate():
    labeler = Labeler(X, [0, 1, "unused"])
    finish(labeler, Y)
    assert Labeler(X, [0, 1, "new"], state=stored(labeler)).result().certificate is None


def test_excluded_labels_are_kept_outside_the_certificate_until_answered_anew(settings):
    labeler = Labeler(X, **settings)
    labeler.tell(range(100), Y[:100])
    labeler.exclude(range(100))
    labeler.tell(range(50), 1 - Y[:50], blind=False)
    result = finish(labeler, Y)
    assert result.by_human[:100].all()
    assert (result.certificate.n, result.certificate.excluded) == (2900, 100)
    assert "leaves out 100 labels given under older classes" in str(result.certificate)
    labeler.forget(range(10))
    labeler.tell(range(10), Y[:10])
    assert finish(labeler, Y).certificate.excluded == 90
