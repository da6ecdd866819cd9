"""What the annotations themselves say about the team, and about Label Studio's export."""

import statistics
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import combinations

from hlq_ls_plugin.campaign.observe.verdicts import votes_on
from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.tasks import Task


class Names:
    """What to call each annotator."""

    def __init__(self, studio: Studio) -> None:
        self._studio = studio
        self._known: dict[int, str] = {}

    def of(self, user_id: int) -> str:
        if user_id not in self._known:
            self._known[user_id] = f"User {user_id}"
            with suppress(HlqError):  # the account may be gone, or hidden from ours
                self._known[user_id] = self._studio.sdk.users.get(user_id).email
        return self._known[user_id]


def agreement(
    tasks: Collection[Task], agree: Callable[[str | None, str | None], bool]
) -> float | None:
    """The share of pairs of annotators, on the same task, who chose the same label."""
    shared = (task for task in tasks if len(task.annotations) > 1)
    pairs = [agree(a.label, b.label) for task in shared for a, b in combinations(votes_on(task), 2)]
    return statistics.fmean(pairs) if pairs else None


def seconds_per_label(tasks: Collection[Task]) -> float | None:
    times = [a.seconds for t in tasks for a in t.annotations if a.seconds and a.source == "person"]
    return statistics.median(times) if times else None


def is_in_export(task: Task) -> bool:
    return any(a.source != "skip" and a.label is not None for a in task.annotations)


def is_doubled(task: Task) -> bool:
    return bool(task.annotations_by("ours") and task.annotations_by("person"))


def has_extra_rows(task: Task) -> bool:
    return len(task.annotations_by("person")) > 1
