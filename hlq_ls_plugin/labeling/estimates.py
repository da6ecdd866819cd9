"""Estimates for reports. Nothing here is part of the promise."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import betaincinv

from hlq_ls_plugin.arrays import Floats, Ints, Mask
from hlq_ls_plugin.labeling.audit.certificate import Draws
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.missed import Missed
from hlq_ls_plugin.labeling.strategies.strategy import Job
from hlq_ls_plugin.labeling.team import Suspect, Team, suspects, team


@dataclass(frozen=True)
class Precision:
    """How often the audit found the guesses of one class right, with a 95% interval."""

    estimate: float
    low: float
    high: float
    draws: int


@dataclass(frozen=True)
class Estimates:
    checked_rows: Ints  # the audit's answered draws; a row drawn twice appears twice
    wrong_rows: Ints  # those whose guess was wrong
    precision: dict[Any, Precision | None]  # for each class; None if no draw guessed it
    missed: dict[Any, Missed]  # for each class that people gave; empty without a certificate
    suspects: list[Suspect]
    team: Team

    @property
    def checked(self) -> int:
        return len(self.checked_rows)

    @property
    def wrong(self) -> int:
        return len(self.wrong_rows)


def estimates(job: Job, predictor: Predictor, draws: Draws, missed: dict[Any, Missed]) -> Estimates:
    answers = job.answers.evidence()[: job.promise.people, draws.row]
    checked, right = (answers >= 0).any(axis=0), (answers == draws.guess).any(axis=0)
    weight = draws.stake / draws.rate
    precision = {}
    given = job.answers.first.current[job.answers.labelled]
    for code in np.union1d(np.arange(job.expected_classes), given):
        among = checked & (draws.guess == code)
        precision[job.classes[code]] = (
            _precision(right[among], weight[among]) if among.any() else None
        )
    people = team(predictor.slips(), job.classes)
    doubted = suspects(predictor.slips(), predictor.human_labels(), job.classes)
    if not predictor.sees_slips():
        doubted, people = [], replace(people, annotators=[], confusions=[])
    # The learner seldom sees a slip on one part.
    if (predictor.scores().option_chance or not predictor.sees_slips()) and not people.pairs:
        people = replace(people, disagreement=None)
    return Estimates(
        checked_rows=draws.row[checked],
        wrong_rows=draws.row[checked & ~right],
        precision=precision,
        missed=missed,
        suspects=doubted,
        team=people,
    )


def _precision(right: Mask, weight: Floats) -> Precision:
    share = float(np.average(right, weights=weight))
    size = weight.sum() ** 2 / np.square(weight).sum()  # the effective sample size
    hits, misses = share * size, (1 - share) * size
    low = betaincinv(hits, misses + 1, 0.025) if right.any() else 0
    high = betaincinv(hits + 1, misses, 0.975) if not right.all() else 1
    return Precision(share, float(low), float(high), len(right))
