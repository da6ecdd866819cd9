"""A file's columns of numbers and categories, as vectors."""

from collections.abc import Sequence
from pathlib import Path

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.embeddings.tables import Cells, embed_table, flattened, is_empty
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.simulation.exports import Record
from hlq_ls_plugin.simulation.numbers import numbers_in
from hlq_ls_plugin.simulation.tables import cell_text

# In a file that is sorted by label, these would give the label away.
ROW_NUMBERS = {"", "#", "id", "index", "no", "row", "unnamed: 0", "__index_level_0__"}


def feature_columns(path: Path, records: Sequence[Record], others: Sequence[str]) -> list[str]:
    """Those of `others` that describe the rows, when the user has named none."""
    columns = [name for name in others if name not in ROW_NUMBERS]
    for name in columns:
        words = {cell.casefold() for cell in _column(records, name) if isinstance(cell, str)}
        if len(words) > len(records) / 2:
            raise InputError(
                f"{path} has no column 'text', and {name!r} holds neither numbers nor categories. "
                "Name the texts with --text-column, or a table's columns with --table-fields."
            )
    return columns


def table_rows(records: Sequence[Record], columns: Sequence[str]) -> list[Cells]:
    rows: list[Cells] = [{} for _ in records]
    for name in columns:
        for row, cell in zip(rows, _column(records, name), strict=True):
            row |= flattened(cell, name)
    return rows


def table_vectors(path: Path, rows: Sequence[Cells]) -> Floats:
    """As a project's table gets them. A row with empty cells is an average one."""
    embedded = embed_table(rows)
    for index, problem in embedded.problems.items():
        if not is_empty(rows[index]):
            raise InputError(f"{path}, labelled row {index + 1:,}: {problem}.")
    return embedded.vectors


def _column(records: Sequence[Record], name: str) -> list[object]:
    """Numbers, texts, and the lists or objects that JSON and Parquet can hold."""
    values = [record.get(name) for record in records]
    texts = ["" if isinstance(value, list | dict) else cell_text(value) for value in values]
    return [
        value if isinstance(value, list | dict) else (text or None) if number is None else number
        for value, text, number in zip(values, texts, numbers_in(texts), strict=True)
    ]
