"""Labels from an earlier project."""

import numpy as np
import pytest

from hlq_ls_plugin import InputError, Labeler
from tests.support.data import blobs, errors, finish, run, stored

pytestmark = pytest.mark.usefixtures("coarse_plans")

TASKS, CLASSES = 800, list(range(5))
X, TOPICS = blobs(TASKS + 500, classes=100, dimensions=16)
Y = TOPICS % len(CLASSES)  # each class is many small clusters, so there is much to learn
EARLIER = np.arange(TASKS, len(Y))


def taught(labels, classes=CLASSES, **settings):
    labeler = Labeler(X, classes, **settings)
    labeler.teach(EARLIER, labels)
    return labeler


@pytest.fixture(scope="module")
def untaught():
    return int(run(X[:TASKS], Y[:TASKS]).by_human.sum())


@pytest.mark.parametrize("classes", [CLASSES, None])
def test_earlier_labels_save_labels_and_stay_outside_the_job(classes, untaught):
    labeler = taught(Y[EARLIER], classes)
    result = finish(labeler, Y)
    assert result.by_human.sum() < 0.7 * untaught
    assert result.certificate.max_errors <= 0.05 * TASKS
    assert labeler.forecast() == result.by_human.sum()
    assert all(label is None for label in result.labels[EARLIER])
    assert not np.isin(labeler.draws().row, EARLIER).any()
    assert "unseen" not in [notice.kind for notice in labeler.notices()]


@pytest.mark.parametrize(
    "labels",
    [np.roll(Y[EARLIER], 1), np.where(Y < 2, 1 - Y, Y)[EARLIER]],
    ids=["shuffled", "two classes swapped"],
)
def test_misleading_labels_cost_little(labels, untaught):
    result = finish(taught(labels), Y)
    assert result.by_human.sum() < 1.3 * untaught
    assert errors(result, Y) <= result.certificate.max_errors


def test_labels_outside_the_classes_are_ignored():
    labeler, plain = taught(["other", None] * 250), Labeler(X, CLASSES)
    plain.remove(EARLIER)
    assert labeler.ask().tolist() == plain.ask().tolist()


def test_they_are_passed_again_after_a_restart():
    labeler = taught(Y[EARLIER])
    asked = labeler.ask()
    resumed = Labeler(X, CLASSES, state=stored(labeler))
    assert (resumed.guesses()[0] == Y).mean() < 0.3
    resumed.teach(EARLIER, Y[EARLIER])
    assert (resumed.guesses()[0] == Y).mean() > 0.9
    assert resumed.ask().tolist() == asked.tolist()


def test_an_answer_in_this_job_is_not_overwritten():
    labeler = Labeler(X, CLASSES)
    labeler.tell([5], [1])
    with pytest.raises(InputError, match="Row 5"):
        labeler.teach([4, 5], [0, 0])
    assert labeler.result().labels[5] == 1
