"""The map of the tasks, as the data that `assets/map.js` draws."""

import colorsys
from dataclasses import dataclass
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Ints
from hlq_ls_plugin.reporting.labels import Class
from hlq_ls_plugin.reporting.results import Results

GRID = 2000
MAX_LEGEND = 200
UNLABELLED = "#8891a199"
PALETTE = (
    *("#3b7dd8", "#f08c1f", "#2fa36b", "#d9485f", "#9467d6"),
    *("#a9744f", "#e377c2", "#17b3c4", "#a8ad1f", "#64799f"),
)


@dataclass(frozen=True)
class Legend:
    """A class keeps its colour as labels come in, if the form lists it."""

    colours: dict[Class, str]
    shown: list[Class]  # the largest that have a label, in the form's order
    left_out: int

    @classmethod
    def of(cls, results: Results) -> "Legend":
        labels, codes_of = results.outcome.label, results.labels_of_class
        tasks = np.bincount(labels[labels >= 0], minlength=len(results.outcome.names))
        sizes = {each: int(tasks[codes].sum()) for each, codes in codes_of.items() if codes}
        largest = set(sorted(sizes, key=lambda each: -sizes[each])[:MAX_LEGEND])
        colours = {each: _colour(index) for index, each in enumerate(codes_of)}
        return cls(colours, [each for each in sizes if each in largest], len(sizes) - len(largest))

    def colour_of(self, classes: list[Class]) -> str:
        return self.colours[classes[0]] if classes else PALETTE[0]


def drawn_rows(results: Results, most: int) -> Ints:
    """At most `most`. Human labels and small classes are the last to be thinned."""
    outcome = results.outcome
    rows = np.flatnonzero(~np.isnan(outcome.place[:, 0]))
    if len(rows) <= most:
        return rows
    kind = np.where(results.is_human[rows], 0, outcome.label[rows] + 2)
    luck = (outcome.task_id[rows] * 0.6180339887) % 1  # the same for a task at every update
    return np.sort(rows[np.argpartition(luck * np.sqrt(np.bincount(kind)[kind]), most)[:most]])


def dots(results: Results, legend: Legend, rows: Ints) -> dict[str, Any]:
    """Each dot has a `kind`, which gives its colour and the classes that it belongs to."""
    outcome = results.outcome
    labels = outcome.label[rows]
    if results.form.questions.has_regions:  # nearly every label differs, and none has a class
        labels = np.minimum(labels, 0)
    codes, kind = np.unique(labels, return_inverse=True)
    classes = [results.classes_of(code) if code >= 0 else None for code in codes.tolist()]
    x, y = (outcome.place[rows].astype(float) * GRID).astype(int).T.tolist()
    return {
        "grid": GRID,
        "task": outcome.task_id[rows].tolist(),
        "x": x,
        "y": y,
        "human": results.is_human[rows].astype(int).tolist(),
        "kind": kind.tolist(),
        "colours": [UNLABELLED if found is None else legend.colour_of(found) for found in classes],
        "classes": [[each.key for each in found or ()] for found in classes],
    }


def _colour(index: int) -> str:
    if index < len(PALETTE):
        return PALETTE[index]
    channels = colorsys.hls_to_rgb(index * 0.618 % 1, 0.42 + 0.09 * (index % 3), 0.6)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()
