"""Reads labelled files: an npz of vectors, or a table of texts, features or advice."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.embeddings.given import reading
from hlq_ls_plugin.embeddings.language import TextModel
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling import Parts
from hlq_ls_plugin.simulation import exports
from hlq_ls_plugin.simulation.advisers import Adviser, adviser_columns, among_classes, scores_in
from hlq_ls_plugin.simulation.exports import Record
from hlq_ls_plugin.simulation.features import feature_columns, table_rows, table_vectors
from hlq_ls_plugin.simulation.labels import as_label, as_row_label, parts_of
from hlq_ls_plugin.simulation.tables import (
    MAX_LISTED_CHARACTERS,
    MissingColumns,
    cell_text,
    plain,
    read_records,
)

TEXT = "text"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelledFile:
    labels: NDArray[Any]
    vectors: Floats | None = None
    texts: list[str] | None = None
    unlabelled: int = 0  # rows left out: they have no label, or their annotations are tied
    parts: Parts | None = None
    advisers: Sequence[Adviser] = ()
    text_model: TextModel | None = None  # once the texts are embedded


@dataclass(frozen=True)
class Columns:
    """By their `plain` names. Those that the user did not name are empty."""

    text: str
    labels: list[str]
    advice: list[str]
    scores: list[str]  # "" for an adviser that has none
    features: list[str]

    @property
    def named(self) -> list[str]:
        names = [self.text, *self.labels, *self.advice, *self.scores, *self.features]
        return list(filter(None, names))


def read_labelled(
    path: Path,
    text_column: str = "",
    label_column: str = "label",
    advice_column: str = "",
    score_column: str = "",
    table_fields: str = "",
) -> LabelledFile:
    """All but `text_column` may name several columns, with commas."""
    lists = map(_names, (label_column, advice_column, score_column, table_fields))
    columns = Columns(plain(text_column), *lists)
    if not columns.labels:
        raise InputError("--label-column is empty. Name the column of labels.")
    if both := set(columns.labels) & {*columns.advice, *columns.features}:
        raise InputError(f"The learner must not see {min(both)!r}, which holds the labels.")
    with reading(path):
        read = _read_npz if path.suffix.lower() == ".npz" else _read_table
        return read(path, columns)


def _names(commas: str) -> list[str]:
    return [*map(plain, commas.split(","))] if commas.strip() else []


def _check_rows(path: Path, rows: int, labelled: int) -> None:
    if not rows:
        raise InputError(f"{path} has no rows.")
    if not labelled:
        raise InputError(f"None of the {rows:,} rows of {path} has a label.")


def _read_npz(path: Path, columns: Columns) -> LabelledFile:
    stored = np.load(path)
    keys = {plain(key): key for key in getattr(stored, "files", [])}
    advice, scores = columns.advice, columns.scores
    if "advice" in keys and not advice:
        advice, scores = ["advice"], scores or ["advice_scores"] * ("advice_scores" in keys)
    wanted = ["y", *advice, *filter(None, scores)] if advice else ["X", "y"]
    if not {*map(plain, wanted)} <= keys.keys():
        raise InputError(
            f"{path} must hold the arrays {' and '.join(wanted)}. "
            f"It has: {', '.join(keys.values())}."
        )
    vectors = stored[keys["x"]] if "x" in keys else None
    rows = (stored[keys["y"]] if vectors is None else vectors).shape[:1]

    def column(name: str) -> NDArray[Any]:
        values = stored[keys[name]]
        if not rows or values.shape not in (rows, (*rows, 1)):
            raise InputError(f"{name} needs one value for each row, not {values.shape} for {rows}.")
        return values.ravel()

    labels = column("y")
    known = np.array([bool(cell_text(label)) for label in labels.tolist()], bool)
    _check_rows(path, len(known), int(known.sum()))
    classes = {cell_text(label): label for label in np.unique(labels[known]).tolist()}
    advisers = [
        Adviser(
            name,
            among_classes(name, [*map(cell_text, column(name)[known].tolist())], classes),
            scores_in(score, column(score)[known].tolist()) if score else None,
        )
        for (name,), score in adviser_columns(advice, scores, 1)
    ]
    if vectors is not None and not known.all():
        vectors = vectors[known]
    return LabelledFile(labels[known], vectors, None, int((~known).sum()), None, advisers)


def _read_table(path: Path, columns: Columns) -> LabelledFile:
    wanted = adviser_columns(columns.advice, columns.scores, len(columns.labels))
    records, text_column = _records(path, columns)
    tasks, reader = exports.by_task(records), _LabelReader(columns.labels)
    labels, rows = [], []
    for own in tasks:
        if label := _majority(filter(None, (reader.label(r, columns.labels) for r in own))):
            labels.append(label)
            rows.append(own[0])
    _check_rows(path, len(tasks), len(rows))
    parts = parts_of(labels, columns.labels)

    def adviser(names: Sequence[str], score: str) -> Adviser:
        name, advice = "+".join(names), [reader.label(row, names) for row in rows]
        # Where labels have parts, a model may well give a combination that no row has.
        classes = {label: label for label in filter(None, advice if parts else labels)}
        scores = scores_in(score, [row.get(score) for row in rows]) if score else None
        return Adviser(name, among_classes(name, advice, classes), scores)

    features = columns.features or ([] if text_column else _unnamed_features(path, rows, columns))
    return LabelledFile(
        np.array(labels),
        table_vectors(path, table_rows(rows, features)) if features else None,
        [cell_text(row.get(text_column)) for row in rows] if text_column else None,
        len(tasks) - len(labels),
        parts,
        [adviser(*names) for names in wanted],
    )


def _records(path: Path, columns: Columns) -> tuple[list[Record], str]:
    """The file's rows, and its column of texts or ""."""
    if not (columns.text or columns.features):
        with suppress(MissingColumns):
            return read_records(path, [TEXT, *columns.named]), TEXT
    return read_records(path, columns.named), columns.text


def _unnamed_features(path: Path, rows: list[Record], columns: Columns) -> list[str]:
    """The columns to learn from, in a file that has no texts."""
    found = list(dict.fromkeys(name for row in rows for name in row))
    others = [name for name in found if name not in columns.named]
    if columns.advice:
        if others:
            text = "%s has no column 'text', so only its advice is used. To learn from %s, %s."
            log.warning(text, path, _listed(others), "use --text-column or --table-fields")
        return []
    # An export's other columns may hold other answers, which would give the label away.
    features = [] if exports.is_export(rows) else feature_columns(path, rows, others)
    if not features:
        raise MissingColumns(path, [TEXT], found)
    log.warning("%s has no column 'text', so it is read as a table of %s.", path, _listed(features))
    return features


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names)[:MAX_LISTED_CHARACTERS]


class _LabelReader:
    """Spells each label as it was first seen. Data frames write 1 as 1.0 beside a gap."""

    def __init__(self, questions: Sequence[str]) -> None:
        self._questions = questions
        self._spelling: dict[tuple[str, str], str] = {}

    def label(self, record: Record, columns: Sequence[str]) -> str:
        """`columns` has one for each question. The label is "" if they are all blank."""
        cells = {
            question: self._spelling.setdefault((question, plain(cell).removesuffix(".0")), cell)
            for question, column in zip(self._questions, columns, strict=True)
            if (cell := _label(record.get(column)))
        }
        if len(columns) == 1 or not cells:
            return "".join(cells.values())
        return as_row_label({question: cell for question, cell in cells.items() if cell != "[]"})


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
