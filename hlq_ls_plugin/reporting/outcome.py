"""The stored label of every task and the certificate, as exports and reports read them."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.campaign.campaign import Turn
from hlq_ls_plugin.campaign.state.records import Record
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.reporting.survey import Survey

SOURCES = ("none", "human", "auto")
NONE, HUMAN, AUTO = range(3)


class FullCertificate(Record):
    fields: dict[str, Any] | None = None  # with the evidence, and each row's task


@dataclass(frozen=True)
class Outcome:
    task_id: Ints  # in rising order
    label: Ints  # an index into `names`, or -1
    source: Ints  # an index into SOURCES
    confidence: Floats
    cluster: Ints
    place: Floats
    names: list[str]

    def save(self, store: Store) -> None:
        # An array of strings would give every name the room of the longest.
        names = np.frombuffer(json.dumps(self.names).encode(), np.uint8)
        store.put_arrays("outcome", {**vars(self), "names": names})

    @classmethod
    def load(cls, store: Store) -> "Outcome | None":
        if not (arrays := store.arrays("outcome")):
            return None
        names = arrays.pop("names")
        is_json = names.dtype == np.uint8  # earlier releases stored strings
        return cls(names=json.loads(names.tobytes()) if is_json else names.tolist(), **arrays)


def outcome_of(turn: Turn, survey: Survey | None) -> Outcome:
    human, machine = _human_labels(turn), turn.situation.certified
    labels = human | {task: label.label for task, label in machine.items()}
    ids, names = sorted(turn.observer.verdicts), sorted(set(labels.values()))
    code = {name: index for index, name in enumerate(names)}
    nowhere = np.full(len(ids), -1), np.full((len(ids), 2), np.nan)
    cluster, place = survey.places(ids) if survey else nowhere
    return Outcome(
        task_id=np.array(ids, np.int64),
        label=np.array([code[labels[task]] if task in labels else -1 for task in ids], np.int32),
        source=np.array(
            [HUMAN if t in human else AUTO if t in machine else NONE for t in ids], np.int8
        ),
        confidence=np.array([machine[t].confidence if t in machine else np.nan for t in ids]),
        cluster=cluster,
        place=place,
        names=names,
    )


def _human_labels(turn: Turn) -> dict[int, str]:
    """Where two opinions differ, the labeler has chosen between them."""
    labels = {}
    for task, verdict in turn.observer.verdicts.items():
        if verdict.label is None:
            continue
        labels[task] = verdict.label
        if verdict.second and turn.model and turn.result and task in turn.model.row_of:
            chosen = turn.result.labels[turn.model.row_of[task]]
            labels[task] = verdict.label if chosen is None else str(chosen)
    return labels
