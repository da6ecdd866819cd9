"""Whether the form still asks the question that the audit so far is about."""

from collections.abc import Mapping
from datetime import datetime

from hlq_ls_plugin.campaign.observe.verdicts import Verdict
from hlq_ls_plugin.campaign.state.records import AskedQuestion, AskedQuestions
from hlq_ls_plugin.forms.config import Form
from hlq_ls_plugin.forms.questions import Questions

Verdicts = Mapping[int, Verdict]


def carried_on(stored: AskedQuestions, form: Form, verdicts: Verdicts) -> AskedQuestion | None:
    """The audit's question in today's words. None if people now have a choice that they lacked."""
    questions = form.questions
    before = stored.by_control.get(questions.name)
    if before is None or before.kind != questions.kind:
        return None
    added = [path for path in questions.paths if path not in before.paths]
    dropped = [path for path in before.paths if path not in questions.paths]
    if not added:
        return before.but(paths=questions.paths)
    is_one_swap = len(added) == len(dropped) == 1 and added[0][:-1] == dropped[0][:-1]
    if questions.has_regions or not is_one_swap:
        return None
    # A renaming rewrites people's answers. An option that nobody had used was replaced.
    control, old, new = added[0][0], dropped[0][-1], added[0][-1]
    example = verdicts.get(before.examples.get(control, {}).get(old, 0))
    if not (example and example.label and new in _choices(questions, example.label, control)):
        return None
    classes = [questions.renamed(name, control, old, new) for name in before.classes]
    is_distinct = len(set(classes)) == len(classes)
    return before.but(paths=questions.paths, classes=classes) if is_distinct else None


def asked_anew(stored: AskedQuestions, form: Form, verdicts: Verdicts) -> AskedQuestion:
    """If the form has changed, the answers so far were given to another question."""
    questions = form.questions
    on_form = {name for asked in stored.by_control.values() for name in asked.on_form}
    has_changed = questions.name in stored.by_control or (
        on_form and questions.by_name.keys() - on_form
    )
    stamps = map(_answered_at, verdicts.values()) if has_changed else ()
    return AskedQuestion(
        kind=questions.kind,
        paths=questions.paths,
        classes=questions.classes or [],
        changed_at=max(filter(None, stamps), default=None),
    )


def as_saved(asked: AskedQuestion, form: Form, verdicts: Verdicts) -> AskedQuestion:
    """With what a later change of the form will be judged by."""
    questions = form.questions
    task_of = {verdict.label: task for task, verdict in verdicts.items() if verdict.label}
    examples = {
        name: {o: task for label, task in task_of.items() for o in _choices(questions, label, name)}
        for name in questions.by_name
    }
    return asked.but(examples=examples, on_form=[*questions.by_name, *form.also_needed])


def is_older(verdict: Verdict, asked: AskedQuestion) -> bool:
    """Whether the task's label was given before the form changed, and not confirmed since."""
    if asked.changed_at is None or verdict.state != "labelled":
        return False
    return (_answered_at(verdict) or asked.changed_at) <= asked.changed_at


def _answered_at(verdict: Verdict) -> datetime | None:
    stamps = [answer.updated_at for answer in verdict.answers if answer.updated_at]
    return max(map(datetime.fromisoformat, stamps), default=None)


def _choices(questions: Questions, label: str, control: str) -> set[str]:
    return set(questions.by_name[control].choices_in(questions.answers(label).get(control, [])))
