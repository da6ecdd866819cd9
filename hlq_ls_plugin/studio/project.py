"""Reads and writes for one Label Studio project."""

import json
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any

from hlq_ls_plugin.batches import batches
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.studio.client import Refused, Studio
from hlq_ls_plugin.studio.tasks import FIELDS, MARKER, OUTLINE_FIELDS

PAGE_SIZE = 2000
IDS_PER_READ = 400  # they travel in the address, which servers limit to about 4 kB
Filter = dict[str, Any]


def where(column: str, operator: str, value: Any, kind: str = "Number") -> Filter:
    return {"filter": f"filter:tasks:{column}", "operator": operator, "type": kind, "value": value}


def stamped(operator: str, moment: datetime) -> Filter:
    """Compares the time of a task's latest change, which we call its stamp."""
    return where("updated_at", operator, moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ"), "Datetime")


def all_of(*filters: Filter) -> dict[str, Any]:
    return {"conjunction": "and", "items": list(filters)}


def list_projects(studio: Studio) -> list[dict[str, Any]]:
    projects: list[dict[str, Any]] = []
    for page in range(1, 1000):
        reply = studio.get("/api/projects/", page=page, include="id,title,task_number")
        projects += reply["results"]
        if not reply["next"]:
            break
    return sorted(projects, key=lambda project: project["id"])


class Project:
    def __init__(self, studio: Studio, project_id: int) -> None:
        self.studio, self.id = studio, project_id
        self.path = f"/api/projects/{project_id}"

    def settings(self) -> dict[str, Any]:
        try:
            return self.studio.get(f"{self.path}/")
        except Refused as error:
            if error.status != 404:
                raise
            raise InputError(
                f"{self.studio.url} has no project {self.id}. `hlq run` alone lists the projects."
            ) from None

    def change_settings(self, changes: dict[str, Any]) -> None:
        self.studio.send("PATCH", f"{self.path}/", changes)

    def prediction_counts(self) -> dict[str, int]:
        """The number of predictions of each model version."""
        return self.studio.get(f"{self.path}/model-versions/")

    def backends(self) -> list[dict[str, Any]]:
        return self.studio.get("/api/ml/", project=self.id)

    def count(self, *filters: Filter) -> int:
        return self._page({"filters": all_of(*filters)}, include="id", page_size=1)["total"]

    def first_tasks(self, count: int) -> dict[int, dict[str, Any]]:
        """The data of a few tasks, by id."""
        page = self._page({}, include="id,data", resolve_uri=False, page_size=count)
        return {task["id"]: task["data"] for task in page["tasks"]}

    def stamps(self, *filters: Filter) -> dict[int, str]:
        """When each task last changed."""
        pages = self._pages({}, filters, include="id,updated_at", page_size=10 * PAGE_SIZE)
        return {task["id"]: task["updated_at"] for page in pages for task in page}

    def read(self, ids: Collection[int]) -> Iterator[tuple[Sequence[int], list[dict[str, Any]]]]:
        """Batches of ids, each with those of its tasks that still exist."""
        for batch, tasks in self._by_id(ids, fields="all", include=FIELDS):
            yield batch, [self._with_drafts(task) for task in tasks]

    def outlines(self, ids: Collection[int]) -> dict[int, dict[str, Any]]:
        """Tasks with only the counts of their annotations, which come five times as fast."""
        return {t["id"]: t for _, tasks in self._by_id(ids, include=OUTLINE_FIELDS) for t in tasks}

    def act(self, action: str, ids: Sequence[int], *only: Filter, **form: Any) -> dict[str, Any]:
        """Run a Data Manager action on those of `ids` that pass the filters."""
        body = {**_selection(ids), "filters": all_of(*only), **form}
        return self.studio.send("POST", "/api/dm/actions/", body, id=action, project=self.id)

    def _with_drafts(self, task: dict[str, Any]) -> dict[str, Any]:
        """A list of tasks says if anyone has a draft, but would show only our own account's."""
        drafts = [{"annotation": None}] if task.pop("draft_exists") else []
        if drafts and MARKER in str(task["annotations"]):
            listed = self.studio.get(f"/api/tasks/{task['id']}/drafts")
            drafts = [{"annotation": draft["annotation"]} for draft in listed]
        return {**task, "drafts": drafts}

    def _by_id(
        self, ids: Collection[int], **params: Any
    ) -> Iterator[tuple[Sequence[int], list[dict[str, Any]]]]:
        def fetch(query: dict[str, Any], *filters: Filter) -> list[dict[str, Any]]:
            pages = self._pages(query, filters, resolve_uri=False, page_size=PAGE_SIZE, **params)
            return [task for page in pages for task in page if task["id"] in wanted]

        wanted = set(ids)
        for batch in batches(sorted(wanted), PAGE_SIZE):
            if batch[-1] - batch[0] < 1.5 * len(batch):
                first = where("id", "greater_or_equal", batch[0])
                yield batch, fetch({}, first, where("id", "less_or_equal", batch[-1]))
            else:
                for part in batches(batch, IDS_PER_READ):
                    yield part, fetch(_selection(part))

    def _pages(
        self, query: dict[str, Any], filters: Sequence[Filter], **params: Any
    ) -> Iterator[list[dict[str, Any]]]:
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


def _selection(ids: Sequence[int]) -> dict[str, Any]:
    if len(ids) == 0:
        raise ValueError("An empty selection would mean every task to Label Studio.")
    return {"selectedItems": {"all": False, "included": [int(task) for task in ids]}}
