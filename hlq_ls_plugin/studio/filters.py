"""The Data Manager's filters and selections, which narrow both reads and bulk actions."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

Filter = dict[str, Any]


def where(column: str, operator: str, value: Any, kind: str = "Number") -> Filter:
    return {"filter": f"filter:tasks:{column}", "operator": operator, "type": kind, "value": value}


def stamped(operator: str, moment: datetime) -> Filter:
    """Compares the time of a task's latest change, which we call its stamp."""
    return where("updated_at", operator, moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ"), "Datetime")


def drafted(has_draft: bool) -> Filter:
    return where("draft_exists", "equal", has_draft, "Boolean")


def predicted_by(version: str) -> Filter:
    if not version:  # the server's filter cannot name it, so this takes any
        return where("total_predictions", "greater", 0)
    return where("predictions_model_versions", "contains", [version], "List")


def all_of(*filters: Filter) -> dict[str, Any]:
    return {"conjunction": "and", "items": list(filters)}


def selection(ids: Sequence[int]) -> dict[str, Any]:
    if len(ids) == 0:
        raise ValueError("An empty selection would mean every task to Label Studio.")
    return {"all": False, "included": [int(task) for task in ids]}
