"""The labels as a CSV, JSON Lines or Parquet file, with the certificate beside it."""

import csv
import json
import math
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hlq_ls_plugin.campaign.options import names_in
from hlq_ls_plugin.campaign.state.phases import Phase
from hlq_ls_plugin.campaign.state.records import Samples, Settings, Sync
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.errors import HlqError, InputError
from hlq_ls_plugin.forms.config import parse_form
from hlq_ls_plugin.reporting.outcome import AUTO, NONE, SOURCES, FullCertificate, Outcome
from hlq_ls_plugin.reporting.status import Status

COLUMNS = ("task_id", "label", "source", "confidence", "cluster")
ABOUT_A_LABEL = set(COLUMNS) - {"label"}
FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Exported:
    tasks: int
    unlabelled: int
    is_partial: bool
    certificate_path: Path


def writer_for(path: Path) -> Callable[[Rows, Path], None]:
    writers = {".csv": _csv, ".jsonl": _json_lines, ".ndjson": _json_lines, ".parquet": _parquet}
    if path.suffix.lower() not in writers:
        raise InputError(f"The output must end in .csv, .jsonl or .parquet, unlike {path.name}.")
    return writers[path.suffix.lower()]


def export(store: Store, status: Status, path: Path) -> Exported:
    outcome = Outcome.load(store)
    if outcome is None:
        raise HlqError(f"There is nothing to export yet. {status.summary}")
    unlabelled = int((outcome.source == NONE).sum())
    is_partial = unlabelled > 0 and status.phase not in (Phase.FINISHED, Phase.REVIEW)
    beside = {
        "project": status.project,
        "partial": is_partial,
        "promise": status.promise,
        "unresolved": status.unresolved,
        "outside_promise": status.outside_promise,
        "machine_labelled_tasks": outcome.task_id[outcome.source == AUTO].tolist(),
        "certificate": store.get(FullCertificate).fields,
    }
    certificate_path = path.with_suffix(".certificate.json")
    draft = path.with_name(f".{path.name}.part")  # an earlier export survives a failed one
    try:
        writer_for(path)(_rows(store, outcome), draft)
        certificate_path.write_text(json.dumps(beside), encoding="utf-8")
        draft.replace(path)
    except OSError as error:
        raise HlqError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        draft.unlink(missing_ok=True)
    return Exported(len(outcome.task_id), unlabelled, is_partial, certificate_path)


def _rows(store: Store, outcome: Outcome) -> Rows:
    names = names_in(store.get(Settings).accepted.given.get("control", ""))
    questions = parse_form(store.get(Sync).config or "", names, store.get(Samples).tasks).questions
    data = {task["id"]: task["data"] for task in store.tasks()}
    label_columns = {questions.only.name: "label"} if questions.only else {}
    label_columns = label_columns or _columns_for(questions.by_name, ABOUT_A_LABEL, "label.")
    fields = dict.fromkeys(field for task in data.values() for field in task)
    data_columns = _columns_for(fields, {*ABOUT_A_LABEL, *label_columns.values()}, "data.")
    columns = (outcome.task_id, outcome.label, outcome.source, outcome.confidence, outcome.cluster)

    def answers(task: int, label: int) -> dict[str, Any]:
        values = questions.values(outcome.names[label], data[task]) if label >= 0 else {}
        return {column: values.get(name) for name, column in label_columns.items()}

    return [
        {
            "task_id": task,
            **answers(task, label),
            "source": SOURCES[source],
            "confidence": None if math.isnan(confidence) else round(confidence, 4),
            "cluster": cluster if cluster > 0 else None,
            **{column: data[task].get(field) for field, column in data_columns.items()},
        }
        for task, label, source, confidence, cluster in zip(
            *(c.tolist() for c in columns), strict=True
        )
        if task in data
    ]


def _columns_for(names: Collection[str], taken: Collection[str], prefix: str) -> dict[str, str]:
    """A name that clashes gains `prefix`, until it does not."""
    columns = {}
    for name in names:
        column = name
        while column in taken or (column != name and column in names):
            column = prefix + column
        columns[name] = column
    return columns


def _csv(rows: Rows, path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, rows[0] if rows else COLUMNS))
        writer.writerows(map(_inert, row.values()) for row in rows)


def _inert(value: Any) -> Any:
    """A cell that no spreadsheet will run as a formula."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    is_formula = isinstance(value, str) and FORMULA.match(value)
    return f"'{value}" if is_formula and not re.fullmatch(r"[+-]\d+(\.\d+)?", value) else value


def _json_lines(rows: Rows, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def _parquet(rows: Rows, path: Path) -> None:
    import pyarrow
    from pyarrow import parquet

    def column(values: list[Any]) -> Any:
        """As JSON text, unless Arrow gives the values back exactly."""
        with suppress(pyarrow.ArrowException, OverflowError, UnicodeError):
            array = pyarrow.array(values)
            is_storable = "struct<>" not in str(array.type)  # Parquet has no empty object
            if is_storable and array.to_pylist() == values:
                return array
        return pyarrow.array([None if value is None else json.dumps(value) for value in values])

    names = rows[0] if rows else COLUMNS
    parquet.write_table(
        pyarrow.table({name: column([row[name] for row in rows]) for name in names}), path
    )
