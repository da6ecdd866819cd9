"""What to do about a project: a pure function of what was observed, and the time."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.campaign.state.phases import Phase
from hlq_ls_plugin.studio.tasks import Task


@dataclass(frozen=True, slots=True)
class MachineLabel:
    label: str
    confidence: float


Labels = Mapping[int, MachineLabel]


class Stream(Enum):
    """What annotators get when they press "Label All Tasks"."""

    OURS = auto()  # our queue
    STOPPED = auto()  # nothing
    THEIRS = auto()  # whatever the project's own settings give


@dataclass(frozen=True)
class Situation:
    options: Options
    tasks: Mapping[int, Task]
    stream: Stream = Stream.THEIRS
    overlap: int = 1  # the team's own number of annotations per task
    locked_since: Mapping[int, float] = field(default_factory=dict)
    answers: int = 0  # that people have given
    queue_depth: int = 1
    questions: Sequence[int] = ()
    second_opinions: Sequence[int] = ()
    is_proved: bool = False
    certified: Labels = field(default_factory=dict)
    approved: Collection[int] = ()
    fills_whole_form: bool = True

    @property
    def is_complete(self) -> bool:
        """Whether people's share is done, and the rest is certified."""
        return self.is_proved and not self.questions

    def may_annotate(self, task_id: int) -> bool:
        """An annotation would mark a task as finished while its other questions are open."""
        is_wanted = self.options.write == "annotations" or task_id in self.approved
        return is_wanted and self.fills_whole_form


@dataclass(frozen=True)
class Decision:
    phase: Phase
    stream: Stream
    keep: Labels  # any other label of ours is removed
    questions: Sequence[int] = ()
    second_opinions: Sequence[int] = ()
    predict: Labels = field(default_factory=dict)
    annotate: Collection[int] = ()
    lower_overlap: bool = False


def is_spent(options: Options, answers: int) -> bool:
    return 0 < options.budget <= answers


def decide(situation: Situation, now: float) -> Decision:
    """The next step. Once it is taken, deciding again gives the step after it."""
    s = situation
    # With overlap, one machine annotation would send its task back to people.
    keep = {} if s.overlap > 1 and not s.is_complete else s.certified
    if any(_holds_uncertified(task, keep) for task in s.tasks.values()):
        # Tasks that lose their labels must not be served with the old guess filled in.
        stream = Stream.OURS if s.stream is Stream.OURS else Stream.STOPPED
        return Decision(Phase.WITHDRAWING, stream, keep)
    if s.is_complete:
        return _write_back(s, now)
    if is_spent(s.options, s.answers):
        return Decision(Phase.BUDGET, Stream.STOPPED, keep)
    is_running_dry = 0 < len(s.questions) < min(s.queue_depth, s.answers)
    phase = Phase.WAITING if is_running_dry else Phase.LABELLING
    return Decision(phase, Stream.OURS, keep, s.questions, s.second_opinions)


def in_hand(situation: Situation, now: float) -> dict[int, float]:
    """Certified tasks that someone may yet submit, and for how long each has been locked.

    A machine annotation on one of them would end up beside that person's.
    """
    s, deadline = situation, 60 * situation.options.deadline_minutes
    return {
        task: now - since
        for task, since in s.locked_since.items()
        if task in s.certified and s.may_annotate(task) and now - since < deadline
        if task in s.tasks and s.tasks[task].is_writable
    }


def _write_back(s: Situation, now: float) -> Decision:
    held = in_hand(s, now)
    is_waiting = any(seconds < s.options.grace_seconds for seconds in held.values())
    unwritten = [task for task in s.certified if task in s.tasks and s.tasks[task].is_writable]
    due = [task for task in unwritten if not (is_waiting and task in held)]
    predict = {task: s.certified[task] for task in due if not s.tasks[task].label_predictions}
    # A new prediction has not been reviewed, whatever the one before it was.
    is_unreviewed = s.options.write == "predictions"
    annotate = [
        task
        for task in due
        if s.may_annotate(task) and task not in held and not (is_unreviewed and task in predict)
    ]
    lower_overlap = s.overlap > 1 and any(map(s.may_annotate, s.certified))
    if (annotate and s.stream is not Stream.STOPPED) or s.stream is Stream.OURS:
        # First stop handing out tasks. Only then is the list of locked ones final.
        return Decision(Phase.WRITING, Stream.STOPPED, s.certified, lower_overlap=lower_overlap)
    if predict or annotate or (is_waiting and s.stream is Stream.STOPPED):
        return Decision(
            Phase.WRITING,
            s.stream,
            s.certified,
            predict=predict,
            annotate=annotate,
            lower_overlap=lower_overlap,
        )
    awaits_review = not all(map(s.may_annotate, unwritten))
    phase = Phase.REVIEW if awaits_review else Phase.FINISHED
    return Decision(phase, Stream.THEIRS, s.certified, lower_overlap=lower_overlap)


def _holds_uncertified(task: Task, keep: Labels) -> bool:
    """Removing a label beside a person's, or one that a reviewer deleted, is only tidying."""
    if not (task.annotations or task.predictions) or task.annotations_by("person"):
        return False
    ours = [a.label for a in task.annotations_by("ours") if not a.has_draft]
    if not (task.is_declined or task.has_draft or task.annotations_by("skip")):
        ours += [prediction.label for prediction in task.label_predictions]
    return any(task.id not in keep or label != keep[task.id].label for label in ours)
