import numpy as np
import pytest

from hlq_ls_plugin import InputError, Labeler
from hlq_ls_plugin.simulation.run import answer_round, play, simulate, slipping_team
from tests.support.data import blobs, finish, recomputed_bound, stored

pytestmark = pytest.mark.usefixtures("coarse_plans")

X, Y = blobs(2000, classes=4, spread=0.4)
TEAM = slipping_team(Y, 0.1, seed=0)


@pytest.fixture(scope="module")
def finished():
    return play(X, Y, TEAM, second_opinions=True)


def wrong_for_both(result):
    return ((result.labels != TEAM.first) & (result.labels != TEAM.second)).sum()


def test_a_team_that_slips_keeps_its_savings(finished):
    score, _ = finished
    assert score.human_labels < score.answers < 500 and score.error < 0.01


def test_the_certificate_names_its_promise_and_can_be_recomputed(finished):
    result = finished[1].result()
    certificate = result.certificate
    assert certificate.second_opinions and "two people" in str(certificate)
    assert wrong_for_both(result) <= certificate.max_errors == recomputed_bound(certificate)
    for draw in certificate.evidence["draws"]:
        assert not (draw["first_agrees"] and draw["wrong"])
    assert any(not d["first_agrees"] and not d["wrong"] for d in certificate.evidence["draws"])


def test_without_the_setting_nothing_is_asked_again_and_the_first_answer_stands():
    labeler = Labeler(X, range(4))
    labeler.tell(rows := labeler.ask(), (Y[rows] + 1) % 4)
    assert len(labeler.ask_again()) == 0
    labeler.tell_again(rows, Y[rows])
    assert (labeler.result().labels[rows] != Y[rows]).all()


def test_the_learner_chooses_between_two_answers_unless_one_is_a_correction():
    labeler, other = Labeler(X, range(4), second_opinions=True), (Y + 1) % 4
    labeler.tell(range(100), [other[0], *Y[1:100]])
    labeler.tell_again([0, 1, 2], [Y[0], other[1], Y[2]])
    assert labeler.result().labels[:3].tolist() == Y[:3].tolist()
    labeler.tell([2], [other[2]], blind=False)
    labeler.forget_again([0])
    assert labeler.result().labels[:3].tolist() == [other[0], Y[1], other[2]]


def test_a_second_opinion_is_pending_until_it_is_told_or_skipped():
    labeler = Labeler(X, range(4), second_opinions=True)
    while len(labeler.pending_again()) < 2:
        labeler.tell(rows := labeler.ask(), TEAM.first[rows])
        assert labeler.ask_again().tolist() == labeler.pending_again().tolist()
    told, skipped, *rest = labeler.pending_again()
    labeler.tell_again([told, skipped], [TEAM.second[told], None])
    assert labeler.pending_again().tolist() == rest
    labeler.forget_again([told])
    assert told in labeler.pending_again()


@pytest.mark.parametrize(
    ("how", "is_wrong"), [({"by": 2}, False), ({"by": 1}, True), ({"blind": False}, True)]
)
def test_only_another_persons_blind_answer_clears_a_draw(how, is_wrong):
    labeler = Labeler(X, range(4), second_opinions=True)
    while len(labeler.draws().row) == 0:
        labeler.tell(rows := labeler.pending(), Y[rows])
        labeler.ask()
    row, guess = labeler.draws().row[0], labeler.draws().guess[0]
    labeler.tell([row], [(guess + 1) % 4], by=1)
    labeler.tell_again([row], [guess], **how)  # not asked for, as in a project with overlap
    assert labeler.estimates().wrong == is_wrong


def test_the_run_ends_validly_when_second_opinions_never_come():
    team = slipping_team(Y, 0.02, seed=0)
    result = finish(Labeler(X, range(4), second_opinions=True), team.first)
    assert result.by_machine.any()
    assert (result.labels != team.first).sum() <= result.certificate.max_errors <= 100


def test_a_switch_keeps_every_answer_and_starts_a_new_ledger():
    before = Labeler(X, range(4))
    while before.result().by_human.sum() < 100:
        answer_round(before, TEAM)
    answered = before.result().by_human
    after = Labeler(X, range(4), second_opinions=True, state=stored(before))
    assert (after.result().by_human == answered).all() and after.provable_error() == (
        ~answered
    ).sum()
    while not after.done:
        assert not answered[after.ask()].any()
        answer_round(after, TEAM)
    certificate = after.result().certificate
    assert certificate.evidence["carried"] <= np.log(0.03)
    assert wrong_for_both(after.result()) <= certificate.max_errors


def test_switching_second_opinions_off_withdraws_their_certificate(finished):
    labeler = Labeler(X, range(4), state=stored(finished[1]))
    assert labeler.result().certificate is None and "switched off" in labeler.withdrawal


def test_second_opinions_count_towards_the_budget():
    labeler, paid = Labeler(X, range(4), second_opinions=True, budget=100), 0
    while paid < 100:
        paid += answer_round(labeler, TEAM)
    assert paid <= 104


@pytest.mark.parametrize("slips", [-0.1, 1, "many"])
def test_a_bad_share_of_slips_is_refused(slips):
    with pytest.raises(InputError, match="slips must be"):
        simulate(X, Y, slips=slips)
