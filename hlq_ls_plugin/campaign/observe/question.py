"""Whether the form still asks the question that the audit so far is about."""

from collections.abc import Mapping
from datetime import datetime

from hlq_ls_plugin.campaign.observe.verdicts import Verdict
from hlq_ls_plugin.campaign.state.records import Question
from hlq_ls_plugin.forms.controls import Control


def first_asked(control: Control) -> Question:
    return Question(kind=control.kind, paths=control.paths, classes=control.classes or [])


def carried_on(
    before: Question, control: Control, verdicts: Mapping[int, Verdict]
) -> Question | None:
    """The same question in today's words, or None if people now have a choice that they lacked."""
    added = [path for path in control.paths if path not in before.paths]
    dropped = [path for path in before.paths if path not in control.paths]
    if before.kind != control.kind:
        return None
    if not added:
        return before.but(paths=control.paths)
    if len(added) != 1 or len(dropped) != 1 or added[0][:-1] != dropped[0][:-1]:
        return None
    # A renaming rewrites people's answers. An option that nobody had used was replaced.
    old, new = dropped[0][-1], added[0][-1]
    example = verdicts.get(before.examples.get(old, 0))
    if not (example and example.label and new in control.choices_in(example.label)):
        return None
    classes = [control.renamed(name, old, new) for name in before.classes]
    is_distinct = len(set(classes)) == len(classes)
    return before.but(paths=control.paths, classes=classes) if is_distinct else None


def asked_anew(control: Control, verdicts: Mapping[int, Verdict]) -> Question:
    stamps = [answered_at(verdict) for verdict in verdicts.values()]
    return first_asked(control).but(changed_at=max(filter(None, stamps), default=None))


def is_older(verdict: Verdict, question: Question) -> bool:
    """Whether the task's label was given before the form changed, and not confirmed since."""
    if question.changed_at is None or verdict.state != "labelled":
        return False
    return (answered_at(verdict) or question.changed_at) <= question.changed_at


def answered_at(verdict: Verdict) -> datetime | None:
    stamps = [answer.updated_at for answer in verdict.answers if answer.updated_at]
    return max(map(datetime.fromisoformat, stamps), default=None)


def examples(control: Control, verdicts: Mapping[int, Verdict]) -> dict[str, int]:
    task_of = {verdict.label: task for task, verdict in verdicts.items() if verdict.label}
    return {option: task for label, task in task_of.items() for option in control.choices_in(label)}
