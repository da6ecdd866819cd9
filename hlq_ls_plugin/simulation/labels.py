"""A file's labels as text: one choice, a JSON list of several, or a JSON object by column."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from hlq_ls_plugin.labeling import Parts


def as_label(choices: Collection[str]) -> str:
    return json.dumps(sorted(choices), ensure_ascii=False) if len(choices) != 1 else min(choices)


def as_row_label(labels: dict[str, str]) -> str:
    """For a row with a label in each of some columns."""
    return json.dumps(labels, ensure_ascii=False, sort_keys=True)


def parts_of(labels: Iterable[str], columns: Sequence[str]) -> Parts | None:
    """How to take the labels apart, if any has several choices or there are several columns."""

    def split(label: str) -> list[tuple[str, str]]:
        cells = json.loads(label) if len(columns) > 1 else {columns[0]: label}
        return [(column, choice) for column, cell in cells.items() for choice in _choices(cell)]

    def join(pairs: frozenset[tuple[str, str]]) -> str:
        chosen = defaultdict(list)
        for column, choice in pairs:
            chosen[column].append(choice)
        if len(columns) == 1:
            return as_label(chosen[columns[0]])
        return as_row_label({column: as_label(choices) for column, choices in chosen.items()})

    answered = [[column for column, _ in split(label)] for label in set(labels)]
    single = {column for column in columns if all(row.count(column) <= 1 for row in answered)}
    return None if len(columns) == 1 and single else Parts(split, join, single)


def _choices(cell: str) -> list[str]:
    return json.loads(cell) if cell == "[]" or cell.startswith('["') else [cell]
