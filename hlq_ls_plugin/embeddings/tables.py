"""Rows of numeric and categorical fields."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.embeddings.encoder import Embedded

MAX_CATEGORIES = 50
NUMERIC_SHARE = 0.9  # the rest of such a column is "n/a" and the like
MAX_DEVIATIONS = 6


def embed_table(rows: Sequence[Mapping[str, Any]]) -> Embedded:
    """Numbers are standardised and categories one-hot coded, so each field weighs alike."""
    cells = [
        {name: text for name, value in row.items() if (text := _cell_text(value))} for row in rows
    ]
    names = sorted({name for row in cells for name in row})
    columns = [_column([row.get(name) for row in cells]) for name in names]
    vectors = np.column_stack(columns or [np.zeros(len(rows))]).astype(np.float32)
    return Embedded(vectors, {i: "its fields are empty" for i, row in enumerate(cells) if not row})


def _cell_text(value: Any) -> str:
    return "" if value is None else str(value).strip().casefold()


def _column(cells: list[str | None]) -> Floats:
    numbers = np.array([_number(cell) for cell in cells])
    known = np.isfinite(numbers)
    if known.sum() >= NUMERIC_SHARE * sum(cell is not None for cell in cells):
        scores = (numbers - numbers[known].mean()) / (numbers[known].std() or 1)
        return np.where(known, scores.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS), 0)
    common = [cell for cell, _ in Counter(cells).most_common(MAX_CATEGORIES)]
    return (np.array(cells, object)[:, None] == np.array(common, object)).astype(float)


def _number(cell: str | None) -> float:
    try:
        return float(cell or "nan")
    except ValueError:
        return np.nan
