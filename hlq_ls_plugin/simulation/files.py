"""Reads labelled files: an npz of vectors, or a table of texts."""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.embeddings.given import reading
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling import Parts
from hlq_ls_plugin.simulation import exports
from hlq_ls_plugin.simulation.labels import as_label, as_row_label, parts_of
from hlq_ls_plugin.simulation.tables import cell_text, plain, read_records


@dataclass(frozen=True)
class LabelledFile:
    labels: NDArray[Any]
    vectors: Floats | None = None
    texts: list[str] | None = None
    unlabelled: int = 0  # rows left out: they have no label, or their annotations are tied
    parts: Parts | None = None


def read_labelled(
    path: Path, text_column: str = "text", label_column: str = "label"
) -> LabelledFile:
    with reading(path):
        if path.suffix.lower() == ".npz":
            found = _read_npz(path)
        else:
            found = _read_table(path, plain(text_column), [*map(plain, label_column.split(","))])
    if found.unlabelled and not len(found.labels):
        raise InputError(f"None of the {found.unlabelled:,} rows of {path} has a label.")
    if not len(found.labels):
        raise InputError(f"{path} has no rows.")
    return found


def _read_npz(path: Path) -> LabelledFile:
    stored = np.load(path)
    keys = {key.lower(): key for key in getattr(stored, "files", [])}
    if not {"x", "y"} <= keys.keys():
        raise InputError(
            f"{path} must hold the arrays X and y. It has: {', '.join(keys.values())}."
        )
    vectors, labels = stored[keys["x"]], stored[keys["y"]]
    if labels.shape not in (vectors.shape[:1], (*vectors.shape[:1], 1)):
        raise InputError(
            f"y needs one label for each row of X, not {labels.shape} for {vectors.shape}."
        )
    labels = labels.ravel()
    known = np.array([bool(cell_text(label)) for label in labels.tolist()], bool)
    if known.all():
        return LabelledFile(labels, vectors=vectors)
    return LabelledFile(labels[known], vectors=vectors[known], unlabelled=int((~known).sum()))


def _read_table(path: Path, text_column: str, label_columns: list[str]) -> LabelledFile:
    tasks = exports.by_task(read_records(path, [text_column, *label_columns]))
    spelling: dict[tuple[str, str], str] = {}

    def label_of(record: dict[str, Any]) -> str:
        cells = {column: _label(record.get(column)) for column in label_columns}
        cells = {
            c: spelling.setdefault((c, plain(cell)), cell) for c, cell in cells.items() if cell
        }
        if len(label_columns) == 1 or not cells:
            return "".join(cells.values())
        return as_row_label({column: cell for column, cell in cells.items() if cell != "[]"})

    texts, labels = [], []
    for records in tasks:
        if label := _majority(filter(None, map(label_of, records))):
            texts.append(cell_text(records[0].get(text_column)))
            labels.append(label)
    parts = parts_of(labels, label_columns)
    return LabelledFile(np.array(labels), None, texts, len(tasks) - len(labels), parts)


def _label(value: Any) -> str:
    """Several choices are one label, in any order."""
    if isinstance(value, str) and value.startswith(("[", "{")):  # as a CSV holds a list
        with suppress(ValueError):
            value = json.loads(value)
    value = exports.answer_in(value)
    if not isinstance(value, list):
        return cell_text(value)
    paths = (item if isinstance(item, list) else [item] for item in value)
    return as_label({" > ".join(map(cell_text, path)) for path in paths})


def _majority(labels: Iterable[str]) -> str | None:
    ranked = Counter(labels).most_common(2)
    is_tied = len(ranked) == 2 and ranked[0][1] == ranked[1][1]
    return ranked[0][0] if ranked and not is_tied else None
