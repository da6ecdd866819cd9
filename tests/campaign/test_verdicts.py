import pytest

from hlq_ls_plugin.campaign.observe.pace import Pace
from hlq_ls_plugin.campaign.observe.verdicts import Procedure, verdict
from hlq_ls_plugin.campaign.state.records import Waits
from hlq_ls_plugin.studio.tasks import QUEUE_VERSION, Annotation, Prediction, Task


def task(*labels):
    """One annotator for each label. None is a skip."""
    annotations = [
        Annotation(person, person, "person" if label else "skip", label, seconds=3)
        for person, label in enumerate(labels, start=1)
    ]
    return Task(1, annotations=tuple(annotations))


@pytest.mark.parametrize(
    ("labels", "votes", "state", "label"),
    [
        ("", 1, "open", None),
        ("a", 2, "begun", None),
        ("ab", 2, "unresolved", None),
        ("abb", 3, "labelled", "b"),
        ([None], 1, "open", None),
        ([None, None], 1, "unresolved", None),
    ],
)
def test_the_teams_own_procedure(labels, votes, state, label):
    found = verdict(task(*labels), Procedure(votes, skips=2))
    assert (found.state, found.label) == (state, label)


@pytest.mark.parametrize(
    ("labels", "first", "second"),
    [("a", "a", "no second"), ("ab", "a", "b"), (["a", None], "a", None), ("abb", "b", "b")],
)
def test_two_opinions_are_no_tie(labels, first, second):
    found = verdict(task(*labels), Procedure(1, 1, second_opinions=True))
    assert (found.label, found.second.label if found.second else "no second") == (first, second)


def test_a_stuck_task_is_overdue_once_overtaken_enough_or_at_the_deadline():
    queued = {task: task / 100 for task in range(1, 20)}
    later = Task(50, predictions=(Prediction(1, QUEUE_VERSION, None, 0.015),))
    once = Pace().waits(Waits(), queued, [later], {1}, deadline_seconds=60, now=0)
    assert (once.passed, once.overdue) == ({1: (1, 0)}, set())
    assert Pace().waits(once, queued, [later] * 29, {1}, 60, now=1).overdue == {1}
    assert Pace().waits(once, queued, [], {1}, 60, now=61).overdue == {1}
    assert Pace().waits(Waits(), queued, [later] * 99, (), 60, now=0) == Waits(), "a loose order"
