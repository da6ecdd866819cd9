"""Rows of numeric and categorical fields."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Floats, Mask
from hlq_ls_plugin.embeddings.encoder import Embedded, not_a_number_up_to

MAX_CATEGORIES = 50
NUMERIC_SHARE = 0.9  # the rest of such a column is typing errors and the like
MAX_DEVIATIONS = 6
MAX_MAGNITUDE = 1e100  # far above 64-bit ids, and its square still fits in double precision
MAX_LIST_ITEMS = 1_000
MIN_PROSE_WORDS = 4
NO_VALUE = {"", "n/a", "na", "nan", "null", "none", "-"}  # as spreadsheets and pandas write it

Cells = dict[str, Any]


def flattened(value: Any, name: str) -> Cells:
    """A cell for each value in a nested table. Several rows are summed up column by column."""
    if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
        return _summary([flattened(row, name) for row in value])
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value[:MAX_LIST_ITEMS])
        return {k: v for key, item in items for k, v in flattened(item, f"{name}.{key}").items()}
    return {name: value}


def prose_columns(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """The columns that hold sentences, which repeat too seldom to be categories."""

    def is_prose(name: str) -> bool:
        texts = [str(row[name]) for row in rows if isinstance(row.get(name), str | float | int)]
        texts = list(filter(None, texts))
        words = sum(map(_word_count, texts))
        return len(set(texts)) > len(texts) / 2 and words >= MIN_PROSE_WORDS * len(texts)

    return list(filter(is_prose, _names(rows)))


def embed_table(rows: Sequence[Mapping[str, Any]]) -> Embedded:
    """Numbers are standardised and categories one-hot coded, so each field weighs alike."""
    problems = {i: "its fields are empty" for i, row in enumerate(rows) if is_empty(row)}
    columns = []
    for name in _names(rows):
        cells = [_cell(row.get(name)) for row in rows]
        numeric = [isinstance(cell, float) for cell in cells]
        filled = sum(cell not in NO_VALUE for cell in cells)
        if not any(numeric) or sum(numeric) < NUMERIC_SHARE * filled:
            columns.append(_one_hot(cells))
            continue
        numbers = np.array([cell if isinstance(cell, float) else np.nan for cell in cells])
        usable = np.abs(numbers) <= MAX_MAGNITUDE
        for i in np.flatnonzero(numeric & ~usable).tolist():
            problems[i] = f"its field {name!r} holds {not_a_number_up_to(MAX_MAGNITUDE)}"
        columns.append(_standardised(numbers, usable))
    vectors = np.column_stack(columns or [np.zeros(len(rows))]).astype(np.float32)
    vectors[list(problems)] = 0
    return Embedded(vectors, problems)


def is_empty(row: Mapping[str, Any]) -> bool:
    return all(_cell(value) == "" for value in row.values())


def _names(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    return sorted({name for row in rows for name in row})


def _word_count(text: str) -> int:
    """Chinese and Japanese have no spaces, and about two characters to a word."""
    return len(text.split()) + sum("\u3040" <= letter <= "\u9fff" for letter in text) // 2


def _cell(value: Any) -> float | str:
    if isinstance(value, float):
        return value
    if isinstance(value, int) and abs(value) > MAX_MAGNITUDE:
        return math.inf
    text = "" if value is None else str(value).strip().casefold()
    try:
        return text if text in NO_VALUE else float(text)
    except ValueError:
        return text


def _standardised(numbers: Floats, usable: Mask) -> Floats:
    scores = np.zeros(len(numbers))
    if usable.any():
        scores[usable] = (numbers[usable] - numbers[usable].mean()) / (numbers[usable].std() or 1)
    return scores.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)


def _one_hot(cells: list[float | str]) -> Floats:
    common = [cell for cell, _ in Counter(cells).most_common(MAX_CATEGORIES)]
    return (np.array(cells, object)[:, None] == np.array(common, object)).astype(np.float32)


def _summary(rows: list[Cells]) -> Cells:
    def summarised(name: str) -> Iterator[tuple[str, Any]]:
        values = [row[name] for row in rows if _cell(row.get(name)) not in NO_VALUE]
        numbers = [cell for cell in map(_cell, values) if isinstance(cell, float)]
        if values and len(numbers) == len(values):
            yield name, sum(numbers) / len(numbers)
            if len(rows) > 1:
                yield f"{name} (range)", max(numbers) - min(numbers)
        else:
            yield name, " ".join(dict.fromkeys(map(str, values)))

    return dict(cell for name in _names(rows) for cell in summarised(name))
