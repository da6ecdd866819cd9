"""One whole run against known labels, with a simulated team."""

import time
from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_fscore_support

from hlq_ls_plugin.arrays import Floats, Ints
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling import Labeler
from hlq_ls_plugin.labeling.parts import Option, Parts, pairs_of
from hlq_ls_plugin.simulation.second_model import SimulatedSecondModel


@dataclass(frozen=True)
class Score:
    """Errors and recalls are measured against the known labels, whatever the team answered."""

    tasks: int
    human_labels: int  # tasks that a person labelled
    answers: int  # every answer paid for, second opinions included
    error: float  # the share of final labels that are really wrong
    machine_error: float  # among the machine labels alone
    promised_error: float  # the share that differ from the team's answers, which epsilon bounds
    macro_f1: float
    worst_recall: float
    recall: dict[Any, float]  # for each class, or each option where labels have parts
    rounds: int
    seconds: float
    second_model: str = ""  # what came of it, if it was worth having


@dataclass(frozen=True)
class SimulatedTeam:
    """Each task's first and second answer, fixed before the run, and who would give them."""

    first: NDArray[Any]
    second: NDArray[Any]
    first_by: Ints | None = None
    second_by: Ints | None = None


def slipped(truth: NDArray[Any], rate: float | Floats, rng: np.random.Generator) -> NDArray[Any]:
    """One pass over the tasks, in which each gets a random other class with the chance `rate`."""
    classes, codes = np.unique(truth, return_inverse=True)
    other = (codes + rng.integers(1, max(len(classes), 2), len(codes))) % len(classes)
    return classes[np.where(rng.random(len(codes)) < rate, other, codes)]


def slipping_team(truth: NDArray[Any], slips: float, seed: int) -> SimulatedTeam:
    if not (isinstance(slips, Real) and 0 <= slips < 1):
        raise InputError(f"slips must be at least 0 and below 1 (5% is 0.05), not {slips!r}.")
    rng = np.random.default_rng([abs(seed), len(truth)])
    return SimulatedTeam(slipped(truth, slips, rng), slipped(truth, slips, rng))


def answer_round(labeler: Labeler, team: SimulatedTeam) -> int:
    """Answer what the labeler asks now, and then its second opinions. Returns how many."""
    rows = labeler.ask()
    labeler.tell(rows, team.first[rows].tolist(), by=_at(team.first_by, rows))
    again = labeler.ask_again()
    labeler.tell_again(again, team.second[again].tolist(), by=_at(team.second_by, again))
    return len(rows) + len(again)


def simulate(
    vectors: Any, truth: NDArray[Any], slips: float = 0.0, **settings: Any
) -> tuple[Score, Labeler]:
    """Run a team that slips on the share `slips` of tasks. `settings` go to the Labeler."""
    return play(vectors, truth, slipping_team(truth, slips, settings.get("seed", 0)), **settings)


def play(
    vectors: Any,
    truth: NDArray[Any],
    team: SimulatedTeam,
    cache_dir: Path | None = None,
    **settings: Any,
) -> tuple[Score, Labeler]:
    """The labeler sees only the answers that it asks for.

    Given `cache_dir` for its vectors, a second model may read the texts, as in a real run.
    """
    started, rounds, answers = time.perf_counter(), 0, 0
    parts = settings.get("parts")
    labeler = Labeler(vectors, None if parts else np.unique(truth).tolist(), **settings)
    second = None
    if cache_dir and settings.get("texts") and settings.get("strategy", "adaptive") == "adaptive":
        second = SimulatedSecondModel(settings["texts"], cache_dir)
    while not labeler.done:
        answers += answer_round(labeler, team)
        if second:
            second.update(labeler, answers)
        rounds += 1
    result = labeler.result()
    seconds = time.perf_counter() - started
    differs = result.labels != team.first
    if labeler.promise.second_opinions:
        differs &= result.labels != team.second
    machine_errors = np.count_nonzero((result.labels != truth) & result.by_machine)
    found = replace(
        score(truth, result.labels, int(result.by_human.sum()), rounds, seconds),
        answers=answers,
        machine_error=machine_errors / max(int(result.by_machine.sum()), 1),
        promised_error=float(differs.mean()),
        second_model=second.notice if second else "",
    )
    return _by_option(found, truth, result.labels, parts) if parts else found, labeler


def score(
    truth: NDArray[Any], labels: NDArray[Any], human_labels: int, rounds: int, seconds: float
) -> Score:
    """The score of a run whose team never slips."""
    # As class indices, since scikit-learn takes labels such as 0.5 for a regression's.
    classes, codes = np.unique(np.concatenate([truth, labels]), return_inverse=True)
    true, given = np.split(codes, 2)
    _, recall, f1, _ = precision_recall_fscore_support(
        true, given, labels=np.unique(true), zero_division=0
    )
    wrong = true != given
    return Score(
        tasks=len(true),
        human_labels=human_labels,
        answers=human_labels,
        error=float(wrong.mean()),
        machine_error=float(wrong.sum() / max(len(true) - human_labels, 1)),
        promised_error=float(wrong.mean()),
        macro_f1=float(f1.mean()),
        worst_recall=float(recall.min()),
        recall=dict(zip(classes[np.unique(true)].tolist(), recall.tolist(), strict=True)),
        rounds=rounds,
        seconds=seconds,
    )


def _by_option(found: Score, truth: NDArray[Any], labels: NDArray[Any], parts: Parts) -> Score:
    """The same score, with its recalls and F1 taken over options instead of combinations."""
    pairs = {label: set(pairs_of(label, parts)) for label in {*truth.tolist(), *labels.tolist()}}
    true, given = ([pairs[label] for label in column.tolist()] for column in (truth, labels))
    members, guessed, right = (
        Counter(chain.from_iterable(sets))
        for sets in (true, given, map(set.intersection, true, given))
    )
    if not members:
        return found
    recall = {Option(*pair): right[pair] / members[pair] for pair in sorted(members, key=repr)}
    f1 = np.mean([2 * right[pair] / (members[pair] + guessed[pair]) for pair in recall])
    return replace(found, recall=recall, worst_recall=min(recall.values()), macro_f1=float(f1))


def _at(annotators: Ints | None, rows: Ints) -> Ints | None:
    return None if annotators is None else annotators[rows]
