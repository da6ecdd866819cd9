"""What the annotators have decided about each task."""

import statistics
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

from hlq_ls_plugin.studio.tasks import Annotation, Task


@dataclass(frozen=True, slots=True)
class Verdict:
    state: Literal["open", "begun", "labelled", "unresolved", "other model"]
    labels: tuple[str, ...] = ()  # the label, or those that are tied
    reason: str = ""

    @property
    def is_open(self) -> bool:
        return self.state in ("open", "begun")


OPEN = Verdict("open")
DECLINED = Verdict("unresolved", reason="its machine label was deleted")


def verdict(task: Task, votes_needed: int, skips_needed: int) -> Verdict:
    """The label of the team's own procedure: ground truth first, then the majority."""
    if task.is_declined and task.is_unlabelled:
        return DECLINED
    if not task.annotations:
        return OPEN
    votes = _votes(task)
    truths = [a.label for a in task.annotations_by("person") if a.ground_truth and a.label]
    if truths:
        return Verdict("labelled", (truths[-1],))
    if not votes and task.annotations_by("other model"):
        return Verdict("other model")
    skippers = {a.author for a in task.annotations_by("skip")} - {vote.author for vote in votes}
    if len(votes) < votes_needed:
        if skippers and len(skippers) + len(votes) >= skips_needed:
            return Verdict("unresolved", reason="skipped")
        return Verdict("begun") if votes else OPEN
    counts = Counter(vote.label for vote in votes if vote.label is not None)
    if not counts:
        return Verdict("unresolved", reason="submitted empty")
    leaders = tuple(label for label, count in counts.items() if count == max(counts.values()))
    if len(leaders) > 1:
        return Verdict("unresolved", leaders, "annotators are tied")
    return Verdict("labelled", leaders)


def annotators(tasks: Iterable[Task]) -> set[int | None]:
    return {a.author for task in tasks for a in task.annotations if a.source in ("person", "skip")}


def agreement(tasks: Collection[Task]) -> float | None:
    """The share of pairs of annotators, on the same task, who chose the same label."""
    shared = (task for task in tasks if len(task.annotations) > 1)
    pairs = [a.label == b.label for task in shared for a, b in combinations(_votes(task), 2)]
    return statistics.fmean(pairs) if pairs else None


def seconds_per_label(tasks: Collection[Task]) -> float | None:
    times = [a.seconds for t in tasks for a in t.annotations if a.seconds and a.source == "person"]
    return statistics.median(times) if times else None


def _votes(task: Task) -> list[Annotation]:
    """Each person's latest annotation. Imports share one author, so each of those counts."""
    latest = {
        annotation.author if annotation.seconds is not None else -annotation.id: annotation
        for annotation in task.annotations_by("person")
    }
    return list(latest.values())
