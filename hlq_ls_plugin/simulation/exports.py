"""Label Studio's exports, where a task can have several annotations or none."""

from collections.abc import Iterator
from typing import Any

Record = dict[str, Any]

TASK = "id"
ANNOTATION = "annotation_id"  # a column of the CSV, TSV and JSON_MIN exports
ANSWER_KEYS = ("choices", "taxonomy", "rating")


def task_records(objects: list[Record]) -> list[Record]:
    """The full JSON export as a flat one: a record for each annotation. Other lists stay."""
    if not all(isinstance(task.get("data"), dict) for task in objects):
        return objects
    annotations = [list(_answers(task)) or [{}] for task in objects]
    # A field of the data with a control's name must not stand in for a missing answer.
    unanswered = {name: None for own in annotations for answers in own for name in answers}
    return [
        {**task["data"], **unanswered, **answers, TASK: index, ANNOTATION: None}
        for index, task in enumerate(objects)
        for answers in annotations[index]
    ]


def is_export(records: list[Record]) -> bool:
    return any(ANNOTATION in record and TASK in record for record in records)


def by_task(records: list[Record]) -> list[list[Record]]:
    """An export's records, task by task. In any other file, each row is a task."""
    if not is_export(records):
        return [[record] for record in records]
    tasks: dict[str, list[Record]] = {}
    for record in records:
        tasks.setdefault(str(record.get(TASK)), []).append(record)
    return list(tasks.values())


def answer_in(value: Any) -> Any:
    """The answer in a result's value, which exports wrap in several ways."""
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
        value = value[0]
    if isinstance(value, dict):
        return next((value[key] for key in ANSWER_KEYS if key in value), value)
    return value


def _answers(task: Record) -> Iterator[Record]:
    for annotation in task.get("annotations") or []:
        if not annotation.get("was_cancelled"):
            results = annotation.get("result") or []
            yield {r["from_name"]: r.get("value") for r in results if "from_name" in r}
