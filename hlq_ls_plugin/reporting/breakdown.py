"""A project by class, by cluster and by confused pair, each with the weakest first."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from hlq_ls_plugin.reporting.findings import Missed, Precision
from hlq_ls_plugin.reporting.labels import Class
from hlq_ls_plugin.reporting.results import Results, ShownTask

MIN_DRAWS = 5  # with fewer, a precision is too rough to sort by
MIN_PAIR_TASKS = 2
MAX_PAIRS = 10
LABELS_IN_A_CLUSTER = 4

Pair = tuple[str, str]  # two labels, in sorted order


@dataclass(frozen=True)
class ClassRow:
    of: Class
    human: int
    machine: int
    precision: Precision | None
    missed: Missed | None

    @property
    def recall(self) -> float | None:
        found = self.human + self.machine
        return found / (found + self.missed.estimate) if self.missed and found else None

    @property
    def is_weak(self) -> bool:
        return bool(self.missed and self.missed.weak)

    @property
    def strength(self) -> tuple[bool, bool, float, int]:
        shares = [1.0 if self.recall is None else self.recall]
        if self.precision and self.precision.draws >= MIN_DRAWS:
            shares.append(self.precision.estimate)
        return self.human > 0, not self.is_weak, min(shares), self.human


@dataclass(frozen=True)
class ClusterRow:
    number: int
    size: int
    labelled: int
    draws: int
    wrong: int
    doubt: float  # the share of its labels that we expect to be wrong
    commonest: list[tuple[int, int]]  # labels, as indices, with their tasks
    examples: list[ShownTask]


def classes(results: Results) -> list[ClassRow]:
    outcome, findings = results.outcome, results.findings
    human, machine = (
        np.bincount(outcome.label[among], minlength=len(outcome.names))
        for among in (results.is_human, results.is_machine)
    )
    wholes = {}
    if results.form.questions.has_parts:  # the learner may have judged labels whole all the same
        judged = [(c, name) for c, name in enumerate(outcome.names) if name in findings.missed]
        wholes = {Class(name, results.labels.text(name)): [code] for code, name in judged}
    rows = [
        ClassRow(
            of=each,
            human=int(human[codes].sum()),
            machine=int(machine[codes].sum()),
            precision=findings.precision.get(each.key),
            missed=findings.missed.get(each.key),
        )
        for each, codes in (results.labels_of_class | wholes).items()
    ]
    return sorted(rows, key=lambda row: row.strength)


def clusters(results: Results) -> list[ClusterRow]:
    outcome, found = results.outcome, []
    for cluster in results.findings.clusters:
        if not len(rows := np.flatnonzero(outcome.cluster == cluster.number)):
            continue
        labels = outcome.label[rows]
        codes, counts = np.unique(labels[labels >= 0], return_counts=True)
        first = np.argsort(-counts, kind="stable")[:LABELS_IN_A_CLUSTER]
        examples = results.rows_of([example.task for example in cluster.examples])
        if len(codes):  # the findings can be older than the labels
            examples = examples[outcome.label[examples] == codes[first[0]]]
        found.append(
            ClusterRow(
                number=cluster.number,
                size=len(rows),
                labelled=int(counts.sum()),
                draws=cluster.draws,
                wrong=cluster.wrong,
                doubt=float(np.nansum(1 - outcome.confidence[rows]) / len(rows)),
                commonest=list(zip(codes[first].tolist(), counts[first].tolist(), strict=True)),
                examples=results.shown(examples),
            )
        )
    return sorted(found, key=lambda row: (-row.wrong / (row.draws + MIN_DRAWS), -row.doubt))


def confused(results: Results) -> dict[Pair, set[int]]:
    """The rows that were given both labels of a pair: by two people, or by a person and by us."""
    rows_of: dict[Pair, set[int]] = defaultdict(set)
    names, codes, shows_guesses = (
        results.outcome.names,
        results.outcome.label,
        results.shows_guesses,
    )
    for row, (_, other, by) in results.doubts:
        if other and (shows_guesses or by == "person") and other != (label := names[codes[row]]):
            rows_of[min(label, other), max(label, other)].add(row)
    return dict(sorted(rows_of.items(), key=lambda item: (-len(item[1]), item[0])))


def commonest_pairs(results: Results) -> list[tuple[Pair, int]]:
    counts = [(pair, len(rows)) for pair, rows in confused(results).items()]
    return [(pair, count) for pair, count in counts[:MAX_PAIRS] if count >= MIN_PAIR_TASKS]


def estimated_size(results: Results, of: Class) -> int:
    """The class's tasks. Before the certificate, each cluster is judged by its labels so far."""
    outcome = results.outcome
    cluster = np.maximum(outcome.cluster, 0)
    members = np.bincount(cluster, np.isin(outcome.label, results.labels_of_class.get(of, [])))
    labelled = np.bincount(cluster, outcome.label >= 0)
    return round(float(members / np.maximum(labelled, 1) @ np.bincount(cluster)))
