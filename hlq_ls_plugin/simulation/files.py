"""Reads labelled files: an npz of vectors, or a CSV of texts."""

import csv
import io
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from charset_normalizer import from_bytes
from numpy.typing import NDArray

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.embeddings.given import reading
from hlq_ls_plugin.errors import InputError

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 30
MAX_CELL_CHARACTERS = 10_000_000


@dataclass(frozen=True)
class LabelledFile:
    labels: NDArray[Any]
    vectors: Floats | None = None
    texts: list[str] | None = None


def read_labelled(
    path: Path, text_column: str = "text", label_column: str = "label"
) -> LabelledFile:
    with reading(path):
        if path.suffix.lower() == ".npz":
            return _read_npz(path)
        return _read_csv(path, _plain(text_column), _plain(label_column))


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
    return LabelledFile(labels.ravel(), vectors=vectors)


def _read_csv(path: Path, text_column: str, label_column: str) -> LabelledFile:
    content = from_bytes(path.read_bytes()).best()
    if content is None:
        raise InputError(f"{path} is not a text file. Give a CSV or an npz file.")
    header, rows = _below_header(path, str(content).lstrip("\ufeff"), {text_column, label_column})
    texts, labels = [], []
    spelling: dict[str, str] = {}
    for line, row in rows:
        if not "".join(row).strip() or list(map(_plain, row)) == header:
            continue
        if "".join(row[len(header) :]).strip():
            raise InputError(
                f"{path}, line {line}: more cells than the header has. Is a quote missing?"
            )
        cells = dict(zip(header, (cell.strip() for cell in row), strict=False))
        if not (label := cells.get(label_column)):
            raise InputError(
                f"{path}, line {line}: the {label_column} is missing. Each row needs one."
            )
        texts.append(cells.get(text_column, ""))
        labels.append(spelling.setdefault(_plain(label), label))
    if not texts:
        raise InputError(f"{path} has no rows below its header.")
    return LabelledFile(np.array(labels), texts=texts)


def _below_header(
    path: Path, content: str, columns: set[str]
) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    """The header is the first row that, under some separator, names the columns."""
    for separator in SEPARATORS:
        rows = _rows(path, content, separator, strict=False)
        for line, row in islice(rows, MAX_TITLE_ROWS):
            header = list(map(_plain, row))
            if columns <= set(header):
                if any(header.count(column) > 1 for column in columns):
                    raise InputError(f"{path}, line {line}: a column's name appears twice.")
                return header, _rows(path, content, separator, strict=True, after=line)
    raise InputError(
        f"{path} has no header with the columns {' and '.join(sorted(columns))}. "
        "Name yours with --text-column and --label-column."
    )


def _rows(
    path: Path, content: str, separator: str, strict: bool, after: int = 0
) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    lines = islice(io.StringIO(content, newline=None), after, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        yield from ((after + reader.line_num, row) for row in reader)
    except csv.Error as error:
        raise InputError(
            f"{path}, line {after + reader.line_num}: {error}. Check its quotes."
        ) from None


def _plain(name: str) -> str:
    """A name without its case, its spacing or a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold().removesuffix(".")
