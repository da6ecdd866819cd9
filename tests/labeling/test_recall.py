"""The recall promise, one event at a time. test_recall_promise.py counts its failures."""

import itertools
import math

import numpy as np
import pytest

from hlq_ls_plugin import InputError, Labeler
from hlq_ls_plugin.labeling.audit.recall import recall_allowance
from hlq_ls_plugin.simulation.run import simulate
from tests.support.data import finish, recomputed_bound, stored

CLASSES = ["ham", "spam"]
PROMISE = {"spam": 0.8}


def messages(n=600, spam=60, seed=0):
    rng = np.random.default_rng(seed)
    is_spam = rng.permutation(n) < spam
    return rng.normal(size=(n, 3)) + 4 * is_spam[:, None], np.array(CLASSES)[is_spam * 1]


X, Y = messages()


@pytest.fixture(scope="module")
def finished():
    labeler = Labeler(X, CLASSES, recall=PROMISE)
    finish(labeler, Y)
    return stored(labeler)


@pytest.fixture(scope="module")
def finished_without():
    labeler = Labeler(X, CLASSES)
    finish(labeler, Y)
    return stored(labeler)


def texts(labeler, kind):
    return [notice.text for notice in labeler.notices() if notice.kind == kind]


def share_of_delta_in_use(state):
    """The ledgers' wealth, as far as it is in `carried`, and the shares kept for restarts."""
    carried = [state[key] for key in state if key.endswith("live_carried")]
    return np.exp(carried).sum() + 0.05 * 0.4 ** state["restarts"]


@pytest.mark.parametrize("target", [0.3, 0.5, 0.7, 0.9, 0.95])
def test_no_errors_within_the_allowance_can_break_the_target(target):
    for found in range(40):
        allowance = recall_allowance(found, target)
        for false, missed in itertools.product(range(allowance + 1), repeat=2):
            if false + missed <= allowance:
                assert found - false >= target * (found - false + missed) - 1e-9
        assert target < 0.5 or found < target * (found + allowance + 1)


def test_the_certificate_states_the_recall_and_can_be_recomputed(finished):
    result = Labeler(X, CLASSES, recall=PROMISE, state=finished).result()
    certificate, (bound,) = result.certificate, result.certificate.recall
    assert (bound.label, bound.target, bound.found) == ("spam", 0.8, sum(result.labels == "spam"))
    assert bound.bound == bound.found / (bound.found + bound.max_missed) >= 0.8
    assert recomputed_bound(certificate, recall=0) == bound.max_missed
    assert recomputed_bound(certificate) == certificate.max_errors
    assert f"({bound.found} found, at most {bound.max_missed} missed)" in str(certificate)
    assert result.by_machine.mean() > 0.6 and result.by_machine[Y == "spam"].any()


def test_the_ledgers_share_one_delta_however_often_the_promise_changes():
    state = stored(Labeler(X, CLASSES))
    for change in [{"recall": PROMISE}, {"second_opinions": True}, {"recall": {"ham": 0.9}}] * 2:
        state = stored(Labeler(X, CLASSES, state=state, **change))
        assert share_of_delta_in_use(state) == pytest.approx(1)
    both = stored(Labeler(X, CLASSES, recall={"ham": 0.9, "spam": 0.9}))
    assert share_of_delta_in_use(both) == pytest.approx(1)


def test_a_finished_run_reopens_for_a_new_promise_and_keeps_its_answers(finished_without):
    labeler = Labeler(X, CLASSES, recall=PROMISE, state=finished_without)
    before = labeler.result()
    assert before.certificate is None and "recall of 0.8 for spam" in labeler.withdrawal
    result = finish(labeler, Y)
    assert result.certificate.recall[0].bound >= 0.8 and result.by_human[before.by_human].all()
    assert result.by_machine.mean() > 0.5


def test_accepted_labels_do_not_block_a_new_promise(finished_without):
    labeler = Labeler(X, CLASSES, state=finished_without)
    accepted = np.flatnonzero(labeler.result().by_machine)[:100]
    labeler.tell(accepted, labeler.result().labels[accepted], blind=False)
    result = finish(Labeler(X, CLASSES, recall=PROMISE, state=stored(labeler)), Y)
    assert result.certificate.accepted_earlier == 100 and result.by_machine.sum() > 200


def test_a_promise_can_be_lowered_or_dropped_and_taken_up_again(finished):
    assert Labeler(X, CLASSES, recall={"spam": 0.7}, state=finished).is_proved
    assert not Labeler(X, CLASSES, recall={"spam": 0.95}, state=finished).is_proved
    dropped = Labeler(X, CLASSES, state=finished)
    assert dropped.is_proved and dropped.result().certificate.recall == ()
    assert Labeler(X, CLASSES[::-1], recall=PROMISE, state=stored(dropped)).is_proved


def test_labels_that_were_certified_while_it_was_dropped_are_not_under_the_promise(finished):
    more_X, more_y = map(np.concatenate, zip((X, Y), messages(300, 30, seed=1), strict=True))
    dropped = Labeler(more_X, CLASSES, state=finished)
    finish(dropped, more_y)
    assert not Labeler(more_X, CLASSES, recall=PROMISE, state=stored(dropped)).is_proved


def test_added_tasks_are_audited_while_the_old_labels_stand(finished):
    more_X, more_y = map(np.concatenate, zip((X, Y), messages(300, 30, seed=1), strict=True))
    labeler = Labeler(more_X, CLASSES, recall=PROMISE, state=finished)
    assert labeler.result().certificate.recall and not labeler.is_proved
    result = finish(labeler, more_y)
    assert result.certificate.recall[0].found >= 85 and result.by_machine[600:].mean() > 0.5


def test_more_corrections_into_the_class_than_its_bound_withdraw_the_certificate(finished):
    labeler = Labeler(X, CLASSES, recall=PROMISE, state=finished)
    result = labeler.result()
    most = result.certificate.recall[0].max_missed
    assert most < result.certificate.max_errors
    rows = np.flatnonzero(result.by_machine & (result.labels == "ham"))[: most + 1]
    labeler.tell(rows[1:], ["spam"] * most, blind=False)
    assert labeler.is_proved
    labeler.tell(rows[:1], ["spam"], blind=False)
    assert labeler.result().certificate is None and "corrected" in labeler.withdrawal
    assert finish(labeler, Y).certificate.recall[0].bound >= 0.8


def test_deleting_members_shrinks_what_may_be_missed(finished):
    labeler = Labeler(X, CLASSES, recall=PROMISE, state=finished)
    labeler.remove(np.flatnonzero(Y == "spam")[:30])
    assert not labeler.is_proved
    assert finish(labeler, Y).certificate.recall[0].max_missed <= 30 / 4


@pytest.mark.parametrize(("spam", "words"), [(0, "has no member"), (3, "only a handful")])
def test_a_class_with_hardly_a_member_ends_with_a_plain_statement(spam, words):
    X, y = messages(200, spam)
    labeler = Labeler(X, CLASSES, recall={"spam": 0.9})
    while labeler.result().by_human.sum() < 60:
        labeler.tell(rows := labeler.ask(), y[rows])
    assert labeler.forecast() > 170 and texts(labeler, "recall")
    certificate = finish(labeler, y).certificate
    assert (certificate.recall[0].found, certificate.recall[0].max_missed) == (spam, 0)
    assert words in texts(labeler, "recall")[0]
    assert ("none of the labelled tasks belongs to spam" in str(certificate)) == (spam == 0)


@pytest.mark.slow
def test_a_budget_too_small_for_the_recall_still_proves_the_error_bound():
    labeler = Labeler(X, CLASSES, recall={"spam": 0.98}, budget=260)
    while labeler.result().by_human.sum() < 260:
        labeler.tell(rows := labeler.ask(), Y[rows])
    assert labeler.result().certificate is None
    assert "more answers" in texts(labeler, "recall")[0]
    assert Labeler(X, CLASSES, state=stored(labeler), budget=260).is_proved


@pytest.mark.slow
def test_the_price_is_known_early_and_is_near_the_least_possible():
    X, y = messages(4000, 120)
    labeler, forecasts = Labeler(X, CLASSES, recall={"spam": 0.9}), []
    while not labeler.done:
        labeler.tell(rows := labeler.ask(), y[rows])
        if labeler.result().by_human.sum() > 150:
            forecasts.append(labeler.forecast())
    labels, least = labeler.result().by_human.sum(), 4000 * -math.expm1(math.log(0.05) / 14)
    assert forecasts[0] == pytest.approx(labels, rel=0.3) and labels < 1.5 * least


@pytest.mark.slow
def test_second_opinions_keep_slips_from_counting_as_missed_members():
    X, y = messages(2000, 200)
    one, two = (
        simulate(X, y, slips=0.04, recall=PROMISE, second_opinions=both)[0]
        for both in (False, True)
    )
    assert two.answers < one.answers / 2 and two.recall["spam"] >= 0.8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"recall": {"eggs": 0.9}}, "'eggs', which is no class"),
        ({"recall": {"spam": 90}}, "90% is 0.9"),
        ({"recall": {"spam": 1}}, "below 1"),
        ({"recall": 0.9}, "a share for each class"),
        ({"recall": PROMISE, "strategy": "paper"}, "adaptive"),
    ],
)
def test_a_bad_promise_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Labeler(X, **{"classes": CLASSES, **settings})
