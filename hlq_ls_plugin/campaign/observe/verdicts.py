"""What the annotators have decided about each task."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from hlq_ls_plugin.studio.tasks import Annotation, Task

Agree = Callable[[str | None, str | None], bool]


@dataclass(frozen=True, slots=True)
class Verdict:
    state: Literal["open", "begun", "labelled", "unresolved", "other model"]
    answers: tuple[Annotation, ...] = ()  # the one that stands, or one for each tied label
    second: Annotation | None = None  # a second opinion, which has no label if it is a skip
    reason: str = ""

    @property
    def is_open(self) -> bool:
        return self.state in ("open", "begun")

    @property
    def label(self) -> str | None:
        return self.answers[0].label if self.state == "labelled" else None


OPEN = Verdict("open")
DECLINED = Verdict("unresolved", reason="its machine label was deleted")
OVERDUE = Verdict("unresolved", reason="not answered in time")
DRAFTED = Verdict("unresolved", reason="someone has a draft")
UNREADABLE = Verdict("unresolved", reason="Label Studio fails on its data; look for broken Unicode")


@dataclass(frozen=True)
class Procedure:
    """How the team settles a task."""

    votes: int
    skips: int  # the people who must have seen a task before a skip is final
    second_opinions: bool = False
    agree: Agree = operator.eq


def verdict(task: Task, procedure: Procedure) -> Verdict:
    """The label of the team's own procedure: ground truth first, then the majority."""
    if task.is_unlabelled and (task.is_declined or task.is_unreadable):
        return DECLINED if task.is_declined else UNREADABLE
    if not task.annotations:
        return OPEN
    votes = votes_on(task)
    if truths := [a for a in task.annotations_by("person") if a.ground_truth and a.label]:
        # Nobody is asked to second-guess ground truth.
        no_second = replace(truths[-1], label=None) if procedure.second_opinions else None
        return Verdict("labelled", (truths[-1],), no_second)
    if not votes and task.annotations_by("other model"):
        return Verdict("other model")
    voters = {vote.author for vote in votes}
    skips = {a.author: a for a in task.annotations_by("skip") if a.author not in voters}
    if len(votes) < procedure.votes:
        if skips and len(skips) + len(votes) >= procedure.skips:
            return Verdict("unresolved", reason="skipped")
        return Verdict("begun") if votes else OPEN
    answers = [vote for vote in votes if vote.label is not None]
    if not answers:
        return Verdict("unresolved", reason="submitted empty")
    leaders = _leaders(answers, procedure.agree)
    if procedure.second_opinions:
        # Among three or more, a majority has already had its second opinion.
        is_settled = len(answers) > 2 and len(leaders) == 1
        pool = [a for a in answers if not is_settled or procedure.agree(a.label, leaders[0].label)]
        others = [a for a in (*pool, *votes, *skips.values()) if a.author != pool[0].author]
        return Verdict("labelled", (pool[0],), others[0] if others else None)
    if len(leaders) > 1:
        return Verdict("unresolved", leaders, reason="annotators are tied")
    return Verdict("labelled", leaders)


def votes_on(task: Task) -> list[Annotation]:
    """Each person's latest annotation. Imports share one author, so each of those counts."""
    latest = {
        annotation.author if annotation.seconds is not None else -annotation.id: annotation
        for annotation in task.annotations_by("person")
    }
    return list(latest.values())


def _leaders(answers: list[Annotation], agree: Agree) -> tuple[Annotation, ...]:
    """The first answer with each of the commonest labels."""
    support = [sum(agree(a.label, b.label) for b in answers) for a in answers]
    leaders: list[Annotation] = []
    for answer, count in zip(answers, support, strict=True):
        if count == max(support) and not any(agree(answer.label, a.label) for a in leaders):
            leaders.append(answer)
    return tuple(leaders)
