"""The labels as a CSV, JSON Lines or Parquet file, with the certificate beside it."""

import json
import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hlq_ls_plugin.campaign.options import names_in
from hlq_ls_plugin.campaign.state.phases import Phase
from hlq_ls_plugin.campaign.state.records import Samples, Settings, Sync
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.forms.config import Form, parse_form
from hlq_ls_plugin.forms.controls import Data
from hlq_ls_plugin.forms.questions import Questions
from hlq_ls_plugin.reporting.outcome import AUTO, NONE, SOURCES, FullCertificate, Outcome
from hlq_ls_plugin.reporting.status import Status
from hlq_ls_plugin.reporting.table_files import Rows, columns_for, writing

COLUMNS = ("task_id", "label", "source", "confidence", "cluster")
ABOUT_A_LABEL = set(COLUMNS) - {"label"}


@dataclass(frozen=True)
class Exported:
    tasks: int
    unlabelled: int
    is_partial: bool
    certificate_path: Path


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
    with writing(_rows(store, outcome), path, COLUMNS):
        certificate_path.write_text(json.dumps(beside), encoding="utf-8")
    return Exported(len(outcome.task_id), unlabelled, is_partial, certificate_path)


def stored_form(store: Store) -> Form:
    """The form that the stored labels are answers to."""
    names = names_in(store.get(Settings).accepted.given.get("control", ""))
    return parse_form(store.get(Sync).config or "", names, store.get(Samples).tasks)


def named_columns(
    questions: Questions, data: Iterable[Data], taken: Collection[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """The column of each question, and of each field of the tasks' data."""
    label_columns = {questions.only.name: "label"} if questions.only else {}
    label_columns = label_columns or columns_for(questions.by_name, taken, "label.")
    fields = dict.fromkeys(field for task in data for field in task)
    return label_columns, columns_for(fields, {*taken, *label_columns.values()}, "data.")


def _rows(store: Store, outcome: Outcome) -> Rows:
    questions = stored_form(store).questions
    data = {task["id"]: task["data"] for task in store.tasks()}
    label_columns, data_columns = named_columns(questions, data.values(), ABOUT_A_LABEL)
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
