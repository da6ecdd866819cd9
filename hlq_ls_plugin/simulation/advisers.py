"""A model's labels and scores, as a labelled file holds them."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from hlq_ls_plugin.embeddings.tables import NO_VALUE
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.simulation.numbers import numbers_in
from hlq_ls_plugin.simulation.tables import cell_text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Adviser:
    name: str
    labels: list[Any]  # None where there is no advice
    scores: list[float] | None  # NaN where there is no score

    def accuracy(self, truth: NDArray[Any]) -> tuple[int, float]:
        """The rows that it labels, and the share of them that it has right."""
        pairs = zip(self.labels, truth.tolist(), strict=True)
        right = [label == true for label, true in pairs if label is not None]
        return len(right), sum(right) / max(len(right), 1)


def adviser_columns(
    advice: Sequence[str], scores: Sequence[str], label_columns: int
) -> list[tuple[Sequence[str], str]]:
    """Each adviser's columns of labels, and its column of scores or ""."""
    if len(advice) % label_columns:
        raise InputError(
            f"With {label_columns} label columns, --advice-column needs {label_columns} for each "
            "adviser, in the same order."
        )
    groups = [advice[i : i + label_columns] for i in range(0, len(advice), label_columns)]
    if len(set(advice)) < len(advice):
        raise InputError("--advice-column names a column twice.")
    if len(scores) > len(groups):
        raise InputError("Each --score-column needs an --advice-column, in the same order.")
    return list(zip(groups, [*scores, *[""] * (len(groups) - len(scores))], strict=True))


def among_classes(name: str, advice: Sequence[str], classes: dict[str, Any]) -> list[Any]:
    """The class that each cell spells. A model can answer with anything, so others are None."""
    labels = [classes.get(cell) for cell in advice]
    strays = [cell for cell in advice if cell not in classes and cell.casefold() not in NO_VALUE]
    if all(label is None for label in labels):
        found = f"It holds {strays[0][:50]!r}" if strays else "It is empty"
        raise InputError(
            f"No value of {name!r} is a label, such as {min(classes, default='')[:50]!r}. {found}."
        )
    if strays:
        text = "%s: %s values such as %r are no row's label, and count as no advice."
        log.warning(text, name, f"{len(strays):,}", strays[0][:50])
    return labels


def scores_in(name: str, values: Sequence[Any]) -> list[float]:
    cells = list(map(cell_text, values))
    numbers = numbers_in(cells)
    for cell, number in zip(cells, numbers, strict=True):
        if number is None and cell.casefold() not in NO_VALUE:
            raise InputError(f"The score {cell[:50]!r} in {name!r} is not a number.")
    return [math.nan if number is None else number for number in numbers]
