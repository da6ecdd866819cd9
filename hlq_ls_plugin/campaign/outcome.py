"""The stored label of every task, as exports and reports read it."""

from dataclasses import dataclass

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.campaign.store import Store

SOURCES = ("none", "human", "auto")
NONE, HUMAN, AUTO = range(3)


@dataclass(frozen=True)
class Outcome:
    task_id: Ints
    label: Ints  # an index into `names`, or -1
    source: Ints  # an index into SOURCES
    confidence: Floats
    cluster: Ints
    place: Floats
    names: list[str]

    def save(self, store: Store, **notes: object) -> None:
        arrays = {**vars(self), "names": np.array(self.names, str)}
        store.save({"outcome": arrays}, **notes)

    @classmethod
    def load(cls, store: Store) -> "Outcome | None":
        arrays = store.arrays("outcome")
        return cls(names=arrays.pop("names").tolist(), **arrays) if arrays else None
