"""One Label Studio project: its settings, and reads of its tasks."""

import json
import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from hlq_ls_plugin.batches import batches
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.filters import Filter, all_of, selection, where
from hlq_ls_plugin.studio.session import Refused, ServerFault
from hlq_ls_plugin.studio.tasks import FIELDS, MARKER, OUTLINE_FIELDS, RawTask

PAGE_SIZE = 2000
IDS_PER_READ = 400  # they travel in the address, which servers limit to about 4 kB
RUNS = 10  # of ids, in a sample

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listed:
    id: int
    title: str
    tasks: int


def list_projects(studio: Studio) -> list[Listed]:
    listed = []
    try:
        for project in studio.sdk.projects.list(include="id,title,task_number"):
            listed.append(Listed(project.id, project.title, project.task_number))
    except Refused as error:
        if error.status != 404 or not listed:  # the SDK asks for pages until one is missing
            raise
    return sorted(listed, key=lambda project: project.id)


class Project:
    """Tasks are read as plain JSON. The SDK's models of them take many times longer to build."""

    def __init__(self, studio: Studio, project_id: int) -> None:
        self.studio, self.id = studio, project_id
        self.path = f"/api/projects/{project_id}"

    def settings(self) -> dict[str, Any]:
        try:
            # Not the SDK's model, which would turn the times and settings that we store and send
            # back into other values.
            return self.studio.get(f"{self.path}/")
        except Refused as error:
            if error.status != 404:
                raise
            raise InputError(
                f"{self.studio.url} has no project {self.id}. `hlq run` alone lists the projects."
            ) from None

    def change_settings(self, changes: dict[str, Any]) -> None:
        self.studio.sdk.projects.update(self.id, **changes)

    def prediction_counts(self) -> dict[str, int]:
        """The number of predictions of each model version. The SDK has no such call."""
        counts = self.studio.get(f"{self.path}/model-versions/")
        if unnamed := counts.pop("null", 0):
            counts[""] = counts.get("", 0) + unnamed
        return counts

    def count(self, *filters: Filter) -> int:
        return self._page({"filters": all_of(*filters)}, include="id", page_size=1)["total"]

    def first_tasks(self, count: int) -> dict[int, dict[str, Any]]:
        """The data of a few tasks, by id."""
        ids = [task["id"] for task in self._page({}, include="id", page_size=count)["tasks"]]
        return {task["id"]: task["data"] for _, tasks in self.read(ids) for task in tasks}

    def ids_from(self, first: int, count: int) -> list[int]:
        """The lowest ids from `first` on. A server may give fewer than `count`."""
        query = {"filters": all_of(where("id", "greater", first - 1)), "ordering": ["tasks:id"]}
        return [task["id"] for task in self._page(query, include="id", page_size=count)["tasks"]]

    def spread_ids(self, count: int) -> list[int]:
        """Runs of ids from all over the project, since its tasks may be sorted."""
        last = self._page({"ordering": ["-tasks:id"]}, include="id", page_size=1)["tasks"]
        if not (first := self.ids_from(0, 1)) or not last:
            return []
        starts = range(first[0], last[0]["id"], (last[0]["id"] - first[0]) // RUNS + 1)
        return sorted({task for start in starts for task in self.ids_from(start, count // RUNS)})

    def answered_by_people(self) -> set[int]:
        """The tasks that can have a person's annotation: all but those with only our labels."""

        def results(operator: str, text: str) -> Filter:
            return where("annotations_results", operator, text, "String")

        annotated = where("total_annotations", "greater", 0)
        unmarked = self.stamps(annotated, results("not_contains", MARKER))
        return {*unmarked, *self.stamps(annotated, results("contains", '"origin"'))}

    def stamps(self, *filters: Filter) -> dict[int, str]:
        """When each task last changed."""
        pages = self._pages({}, filters, include="id,updated_at", page_size=10 * PAGE_SIZE)
        return {task["id"]: task["updated_at"] for page in pages for task in page}

    def locked(self) -> set[int] | None:
        """The tasks that Label Studio has handed to someone who has not submitted them yet.

        The Data Manager does not list this column, so a server may refuse to say.
        """
        try:
            return set(self.stamps(where("locks", "empty", False)))
        except (Refused, ServerFault) as error:
            log.debug("Cannot tell which tasks are locked: %s", error)
            return None

    def read(self, ids: Collection[int]) -> Iterator[tuple[Sequence[int], list[RawTask]]]:
        """Batches of ids, lowest first, each with those of its tasks that still exist."""
        for batch in _readable_batches(ids):
            yield batch, [self._with_drafts(task) for task in self._whole(batch)]

    def outlines(self, ids: Collection[int]) -> dict[int, RawTask]:
        """Tasks with only the counts of their annotations, which come five times as fast."""
        found = (self._by_id(batch, include=OUTLINE_FIELDS) for batch in _readable_batches(ids))
        return {task["id"]: task for tasks in found for task in tasks}

    def _whole(self, ids: Sequence[int]) -> list[RawTask]:
        """One task that the server cannot encode fails its whole list, so halve down to it."""
        try:
            return self._by_id(ids, fields="all", include=f"{FIELDS},data")
        except ServerFault:
            if len(ids) > 1:
                return self._whole(ids[: len(ids) // 2]) + self._whole(ids[len(ids) // 2 :])
        try:
            without_data = self._by_id(ids, fields="all", include=FIELDS)
        except ServerFault as error:
            raise ServerFault(f"{error} It cannot send task {ids[0]}.") from None
        try:
            return self._by_id(ids, fields="all", include=f"{FIELDS},data")  # if the fault passed
        except ServerFault:
            return [{**task, "data": {}, "unreadable": True} for task in without_data]

    def _with_drafts(self, task: RawTask) -> RawTask:
        """A list of tasks says if anyone has a draft, but would show only our own account's."""
        drafts = [{"annotation": None}] if task.pop("draft_exists") else []
        if drafts and task["annotations"]:
            listed = self.studio.get(f"/api/tasks/{task['id']}/drafts")  # not in the SDK
            drafts = [{"annotation": draft["annotation"]} for draft in listed]
        return {**task, "drafts": drafts}

    def _by_id(self, ids: Sequence[int], **params: Any) -> list[RawTask]:
        query, filters = {"selectedItems": selection(ids)}, []
        if _is_dense(ids):
            query = {}
            filters = [where("id", "greater", ids[0] - 1), where("id", "less_or_equal", ids[-1])]
        elif len(ids) > IDS_PER_READ:
            return [t for part in batches(ids, IDS_PER_READ) for t in self._by_id(part, **params)]
        pages = self._pages(query, filters, resolve_uri=False, page_size=PAGE_SIZE, **params)
        wanted = set(ids)
        return [task for page in pages for task in page if task["id"] in wanted]

    def _pages(
        self, query: dict[str, Any], filters: Sequence[Filter], **params: Any
    ) -> Iterator[list[RawTask]]:
        """Pages by id, not by number, so that size caps and deletions cannot hide a task."""
        last = 0
        while True:
            after = all_of(*filters, where("id", "greater", last))
            reply = self._page({**query, "filters": after, "ordering": ["tasks:id"]}, **params)
            yield reply["tasks"]
            if not 0 < len(reply["tasks"]) < reply["total"]:
                return
            last = reply["tasks"][-1]["id"]

    def _page(self, query: dict[str, Any], **params: Any) -> dict[str, Any]:
        text = json.dumps(query, separators=(",", ":"))
        return self.studio.get("/api/tasks/", project=self.id, query=text, **params)


def _readable_batches(ids: Collection[int]) -> Iterator[Sequence[int]]:
    return batches(sorted(set(ids)), PAGE_SIZE)


def _is_dense(ids: Sequence[int]) -> bool:
    """Whether reading the whole range of sorted `ids` wastes little."""
    return ids[-1] - ids[0] < 1.5 * len(ids)
