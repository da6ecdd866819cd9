"""The central decision, with no server."""

from dataclasses import replace

import pytest

from hlq_ls_plugin.campaign.decide import MachineLabel, Situation, Stream, decide
from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.studio.tasks import LABELS_VERSION, Annotation, Prediction, Task

NOW = 10_000.0
CAT = MachineLabel("cat", 0.9)
OUR_PREDICTION = Prediction(1, LABELS_VERSION, "cat", 0.9, is_our_label=True)
OURS, PERSONS = Annotation(1, 1, "ours", "cat"), Annotation(2, 2, "person", "dog")


def situation(*tasks, **facts):
    """Tasks 1 and 2 are certified, unless the facts say otherwise."""
    options = Options(**{n: facts.pop(n) for n in [*facts] if n in {"write", "budget"}})
    known = {task.id: task for task in (Task(1), Task(2), *tasks)}
    defaults = {"is_proved": True, "certified": {1: CAT, 2: CAT}, "stream": Stream.STOPPED}
    return Situation(options, known, **defaults | facts)


def labelling(*tasks, **facts):
    defaults = {"is_proved": False, "certified": {}, "questions": [1, 2], "stream": Stream.OURS}
    return situation(*tasks, **defaults | facts)


def written(task_id, *others):
    return Task(task_id, annotations=(OURS, *others), predictions=(OUR_PREDICTION,))


def test_questions_are_served_and_no_guess_is_written():
    decision = decide(labelling(second_opinions=[7]), NOW)
    assert (decision.phase, decision.stream) == ("labelling", Stream.OURS)
    assert (decision.questions, decision.second_opinions) == ([1, 2], [7])
    assert not decision.predict and not decision.annotate


def test_the_last_few_questions_are_waited_for():
    assert decide(labelling(answers=50, queue_depth=10), NOW).phase == "waiting"


def test_a_spent_budget_stops_the_stream_unless_the_promise_is_proved():
    decision = decide(labelling(answers=5, budget=5), NOW)
    assert (decision.phase, decision.stream, decision.questions) == ("budget", Stream.STOPPED, ())
    assert decide(situation(answers=5, budget=5), NOW).phase == "writing"


@pytest.mark.parametrize("stream", [Stream.OURS, Stream.THEIRS])
def test_the_stream_stops_before_any_annotation_is_written(stream):
    decision = decide(situation(stream=stream), NOW)
    assert (decision.phase, decision.stream) == ("writing", Stream.STOPPED)
    assert not decision.predict and not decision.annotate
    assert decide(situation(), NOW).annotate == [1, 2]


@pytest.mark.parametrize(
    ("seconds", "phase", "predict", "annotate"),
    [(5, "writing", [], []), (300, "writing", [2], []), (1800, "writing", [2], [2])],
)
def test_a_locked_task_is_annotated_only_at_the_deadline(seconds, phase, predict, annotate):
    decision = decide(situation(written(1), locked_since={2: NOW - seconds}), NOW)
    assert (decision.phase, [*decision.predict], decision.annotate) == (phase, predict, annotate)


def test_the_run_ends_after_the_grace_though_a_task_is_still_locked():
    predicted = Task(2, predictions=(OUR_PREDICTION,))
    decision = decide(situation(written(1), predicted, locked_since={2: NOW - 300}), NOW)
    assert (decision.phase, decision.stream) == ("finished", Stream.THEIRS)


@pytest.mark.parametrize(
    "task", [Task(2, has_draft=True), Task(2, is_declined=True), Task(2, annotations=(PERSONS,))]
)
def test_a_task_that_a_person_has_touched_is_not_written(task):
    assert decide(situation(task), NOW).annotate == [1]


def test_predictions_become_annotations_only_where_approved():
    tasks = [Task(task, predictions=(OUR_PREDICTION,)) for task in (1, 2)]
    waiting = situation(*tasks, write="predictions")
    assert decide(waiting, NOW).phase == "review"
    assert decide(replace(waiting, approved={1}), NOW).annotate == [1]
    assert decide(replace(waiting, approved={1}, fills_whole_form=False), NOW).phase == "review"
    assert not decide(situation(write="predictions", approved={1}), NOW).annotate


@pytest.mark.parametrize("certified", [{}, {1: MachineLabel("dog", 0.9)}])
def test_a_label_that_is_not_certified_is_withdrawn_first(certified):
    decision = decide(labelling(written(1), certified=certified, stream=Stream.THEIRS), NOW)
    assert (decision.phase, decision.stream) == ("withdrawing", Stream.STOPPED)


def test_a_doubled_label_is_no_withdrawal():
    tidy = situation(written(1), written(2, PERSONS), certified={1: CAT}, stream=Stream.THEIRS)
    assert (decide(tidy, NOW).phase, decide(tidy, NOW).keep) == ("finished", {1: CAT})


def test_labels_stand_while_new_tasks_are_labelled_except_with_overlap():
    standing = labelling(written(1), certified={1: CAT}, questions=[2])
    assert decide(standing, NOW).keep == {1: CAT}
    assert decide(replace(standing, overlap=2), NOW).phase == "withdrawing"
    assert decide(situation(overlap=2), NOW).lower_overlap
