"""Reads and writes for one Label Studio project."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from hlq_ls_plugin.batches import batches
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.studio.client import Refused, Studio
from hlq_ls_plugin.studio.tasks import FIELDS

PAGE_SIZE = 2000
IDS_PER_READ = 400  # they travel in the address, which servers limit to about 4 kB
Filter = dict[str, Any]


def where(column: str, operator: str, value: Any, kind: str = "Number") -> Filter:
    return {"filter": f"filter:tasks:{column}", "operator": operator, "type": kind, "value": value}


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

    def stamps(self, since: datetime | None = None) -> dict[int, str]:
        """When each task last changed, for all tasks or those changed `since`."""
        recent = [since.strftime("%Y-%m-%dT%H:%M:%S.%fZ")] if since else []
        filters = [where("updated_at", "greater", moment, "Datetime") for moment in recent]
        pages = self._pages({}, filters, include="id,updated_at", page_size=10 * PAGE_SIZE)
        return {task["id"]: task["updated_at"] for page in pages for task in page}

    def read(self, ids: Sequence[int]) -> Iterator[tuple[Sequence[int], list[dict[str, Any]]]]:
        """Batches of ids, each with those of its tasks that still exist."""
        ids = sorted(ids)
        for batch in batches(ids, PAGE_SIZE):
            if batch[-1] - batch[0] < 1.5 * len(batch):
                span = [
                    where("id", "greater_or_equal", batch[0]),
                    where("id", "less_or_equal", batch[-1]),
                ]
                yield batch, self._whole_tasks({}, span)
            else:
                for part in batches(batch, IDS_PER_READ):
                    yield part, self._whole_tasks(_selection(part), [])

    def act(self, action: str, ids: Sequence[int], *only: Filter, **form: Any) -> dict[str, Any]:
        """Run a Data Manager action on those of `ids` that pass the filters."""
        body = {**_selection(ids), "filters": all_of(*only), **form}
        return self.studio.send("POST", "/api/dm/actions/", body, id=action, project=self.id)

    def _whole_tasks(self, query: dict[str, Any], filters: list[Filter]) -> list[dict[str, Any]]:
        pages = self._pages(
            query, filters, fields="all", include=FIELDS, resolve_uri=False, page_size=PAGE_SIZE
        )
        return [task for page in pages for task in page]

    def _pages(
        self, query: dict[str, Any], filters: list[Filter], **params: Any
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
