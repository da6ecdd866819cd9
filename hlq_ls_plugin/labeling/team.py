"""How well the annotators agree. These are estimates, and no part of the promise."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import binomtest

from hlq_ls_plugin.arrays import Ints
from hlq_ls_plugin.labeling.learning.parameters import SLIPS
from hlq_ls_plugin.labeling.learning.slips import SlipModel

MAX_CONFUSIONS = 10


@dataclass(frozen=True)
class Rate:
    """A share, with a 95% interval."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Annotator:
    id: int
    answers: int
    clear_tasks: int  # those of their tasks whose class the other answers make clear
    slips: Rate | None  # how often they gave a clear task another class; None without any
    is_unreliable: bool  # their answers are left out of the learner


@dataclass(frozen=True)
class Confusion:
    """Two classes, and the tasks on which people chose between them differently."""

    classes: tuple[Any, Any]
    tasks: int


@dataclass(frozen=True)
class Team:
    disagreement: Rate | None  # between two people on a task; None while the answers cannot show it
    pairs: int  # tasks with two answers; with none, `disagreement` rests on the learner alone
    annotators: list[Annotator]
    confusions: list[Confusion]  # the most frequent first


@dataclass(frozen=True)
class Suspect:
    """A human label that is probably a slip."""

    row: int
    label: Any
    suggested: Any


def team(slips: SlipModel, classes: list[Any]) -> Team:
    rates = (slips.rate, slips.rate_quantile(0.025), slips.rate_quantile(0.975))
    return Team(
        disagreement=Rate(*map(slips.disagreement, rates)) if len(slips.rows) else None,
        pairs=int((slips.second.label >= 0).sum()),
        annotators=annotators(slips),
        confusions=_confusions(slips, classes),
    )


def annotators(slips: SlipModel) -> list[Annotator]:
    is_clear, found = slips.prior(slips.likeliest) >= SLIPS.clear, []
    for person in slips.people():
        answers = clear = wrong = 0
        for opinion in (slips.first, slips.second):
            own = (opinion.by == person) & (opinion.label >= 0)
            answers += int(own.sum())
            clear += int((own & is_clear).sum())
            wrong += int((own & is_clear & (opinion.label != slips.likeliest)).sum())
        rate = None
        if clear:
            rate = Rate(wrong / clear, *map(float, binomtest(wrong, clear).proportion_ci()))
        found.append(Annotator(person, answers, clear, rate, person in slips.unreliable))
    return found


def suspects(slips: SlipModel, labels: Ints, classes: list[Any]) -> list[Suspect]:
    """The final human `labels` that are probably slips, the likeliest first."""
    final = labels[slips.rows]
    doubt = 1 - slips.chance(final)
    is_suspect = (doubt > SLIPS.doubt_to_flag) & (slips.likeliest != final)
    flagged = np.flatnonzero(is_suspect & slips.is_informed)
    return [
        Suspect(int(slips.rows[i]), classes[final[i]], classes[slips.likeliest[i]])
        for i in flagged[np.argsort(-doubt[flagged])]
    ]


def _confusions(slips: SlipModel, classes: list[Any]) -> list[Confusion]:
    """Pairs of answers that differ, and single answers that are probably slips."""
    first, second = slips.first.label, slips.second.label
    is_slip = 1 - slips.chance(first) > SLIPS.doubt_to_flag
    other = np.where(second >= 0, second, np.where(is_slip, slips.likeliest, first))
    pairs = np.sort(np.column_stack([first, other])[first != other])
    counts = Counter(map(tuple, pairs.tolist())).most_common(MAX_CONFUSIONS)
    return [Confusion((classes[a], classes[b]), tasks) for (a, b), tasks in counts if tasks > 1]
