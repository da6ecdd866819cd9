"""Puts the vectors of a task's several fields side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hlq_ls_plugin.arrays import Floats, Mask
from hlq_ls_plugin.embeddings.encoder import Embedded, Row
from hlq_ls_plugin.errors import Unusable

ROUNDING = 1e-6  # relative to the largest coordinate


@dataclass(frozen=True)
class Part:
    """One kind of content in some fields. A task may have none, as a post may have no photo."""

    fields: tuple[str, ...]
    vectors: Floats
    present: Mask
    problems: dict[int, str]

    @classmethod
    def from_rows(cls, fields: Sequence[str], rows: Sequence[Row | None]) -> "Part":
        filled = [Unusable() if row is None else row for row in rows]
        absent = {index for index, row in enumerate(rows) if row is None}
        return cls.from_embedded(fields, Embedded.from_rows(filled), absent)

    @classmethod
    def from_embedded(cls, fields: Sequence[str], embedded: Embedded, absent: set[int]) -> "Part":
        present = np.ones(len(embedded.vectors), bool)
        present[list(embedded.problems)] = False
        problems = {row: cause for row, cause in embedded.problems.items() if row not in absent}
        return cls(tuple(fields), embedded.vectors, present, problems)

    @property
    def is_constant(self) -> bool:
        if not self.present.any():
            return True
        where = self.present[:, None]
        highest = self.vectors.max(axis=0, where=where, initial=-np.inf)
        lowest = self.vectors.min(axis=0, where=where, initial=np.inf)
        return bool(np.all(highest - lowest <= ROUNDING * abs(highest).max()))


def joined(parts: Sequence[Part], if_empty: str) -> Embedded:
    """Each part gets the same spread. A task with no part at all has the problem `if_empty`."""
    has_any = np.any([part.present for part in parts], axis=0)
    problems = dict.fromkeys(np.flatnonzero(~has_any).tolist(), if_empty)
    for part in parts:
        problems |= part.problems
    used = [part for part in parts if part.present.any()] or parts[:1]
    if len(used) == 1:
        return Embedded(used[0].vectors, problems)
    return Embedded(np.hstack([_balanced(part) for part in used]), problems)


def _balanced(part: Part) -> Floats:
    """Centred, with a mean square norm of 1, and a last column that says who has the part."""
    vectors = np.zeros((len(part.vectors), part.vectors.shape[1] + 1), np.float32)
    vectors[:, -1] = part.present
    if not part.is_constant:
        centred = part.vectors[part.present]
        centred -= centred.mean(axis=0, dtype=np.float64)
        vectors[part.present, :-1] = centred / np.sqrt(centred.var(axis=0, dtype=np.float64).sum())
    return vectors
