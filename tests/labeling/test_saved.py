from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from hlq_ls_plugin import InputError, Labeler
from hlq_ls_plugin.labeling import with_classes
from tests.support.data import blobs, errors, finish, stored

pytestmark = pytest.mark.usefixtures("coarse_plans")

X, Y = blobs(1500, classes=2, spread=0.5)
NAMES = np.array(["ham", "spam"])


def written_by_first_release(name):
    return dict(np.load(Path(__file__).parent / "format1" / f"{name}.npz"))


@pytest.mark.parametrize("classes", [["spam", "ham"], None])
def test_a_run_resumes_by_the_names_of_its_classes(classes):
    labeler = Labeler(X, NAMES)
    result = finish(labeler, NAMES[Y])
    resumed = Labeler(X, classes, state=stored(labeler)).result()
    assert resumed.labels.tolist() == result.labels.tolist()
    assert resumed.certificate == result.certificate


@pytest.mark.parametrize(
    "classes", [[1, "1"], [("a",), ("a", "b")], [True, False], [0.5, np.float32(2)], ["é'", "\0"]]
)
def test_classes_come_back_with_their_types(classes):
    assert Labeler(X[:2], None, state=stored(Labeler(X[:2], classes))).classes == classes


def test_classes_that_are_not_literals_must_be_passed():
    classes = [Fraction(1, 2), Fraction(1, 3)]
    state = stored(Labeler(X[:2], classes))
    assert Labeler(X[:2], classes[::-1], state=state).classes == classes
    with pytest.raises(InputError, match="Pass classes"):
        Labeler(X[:2], state=state)


def test_renaming_keeps_the_certificate():
    labeler = Labeler(X, [0, 1])
    result = finish(labeler, Y)
    renamed = Labeler(X, NAMES, state=with_classes(stored(labeler), NAMES)).result()
    assert renamed.labels.tolist() == NAMES[result.labels].tolist()
    with pytest.raises(InputError, match="2 classes, but 1 names"):
        with_classes(stored(labeler), ["one"])


@pytest.mark.parametrize("strategy", ["adaptive", "paper"])
@pytest.mark.parametrize("stage", ["midway", "finished"])
def test_a_state_of_the_first_release_carries_on_with_no_question_asked_twice(strategy, stage):
    old = written_by_first_release(f"{strategy}-{stage}")
    labeler = Labeler(X, NAMES, epsilon=0.1, strategy=strategy, state=old)
    assert labeler.pending().tolist() == old["expected_pending"].tolist()
    assert labeler.result().labels.astype(str).tolist() == old["expected_labels"].tolist()
    assert str(labeler.result().certificate) == old["expected_sentence"]
    answered = set(np.flatnonzero(old["current"] >= 0))
    while len(rows := labeler.ask()):
        assert not answered & set(rows)
        answered |= set(rows)
        labeler.tell(rows, NAMES[Y[rows]])
    result, whole_run = labeler.result(), written_by_first_release(f"{strategy}-finished")
    assert errors(result, NAMES[Y]) <= result.certificate.max_errors
    assert len(answered) <= 1.5 * (whole_run["current"] >= 0).sum()


def test_a_state_of_the_first_release_needs_names_for_its_classes():
    old = written_by_first_release("adaptive-finished")
    with pytest.raises(InputError, match="2 unnamed classes"):
        Labeler(X, epsilon=0.1, state=old)
    assert Labeler(X, epsilon=0.1, state=with_classes(old, NAMES)).is_proved
    assert not Labeler(X, [*NAMES, "eggs"], epsilon=0.1, state=old).is_proved


def test_a_state_of_a_later_release_is_refused():
    with pytest.raises(InputError, match="needs a newer"):
        Labeler(X, state=stored(Labeler(X)) | {"format": np.array(99)})
