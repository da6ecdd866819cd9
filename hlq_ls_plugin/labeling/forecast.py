"""How many answers a whole run will need."""

import math
from dataclasses import dataclass

from hlq_ls_plugin.labeling.audit.promise import Promise
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.planning.parameters import FORECAST
from hlq_ls_plugin.labeling.strategies.strategy import Job, Strategy


@dataclass(frozen=True)
class Forecast:
    """The total, with the answers already given. About four in five lie from `low` to `high`."""

    low: int
    middle: int
    high: int


def forecast(job: Job, predictor: Predictor, strategy: Strategy, promise: Promise) -> Forecast:
    given, tasks = job.answers.count, int(job.answers.open.sum())
    middle = min(strategy.forecast(promise), tasks)
    # The more is left to the machine, the more can go wrong, such as slips that no draw has met.
    by_machine = (tasks - middle) / max(tasks + job.answers.labelled.sum(), 1)
    low = middle / math.exp(FORECAST.low_spread + FORECAST.low_growth * by_machine)
    high = middle * math.exp(FORECAST.high_spread + FORECAST.high_growth * by_machine**2)
    high = min(high + FORECAST.bad_luck / promise.epsilon, tasks)
    answers_per_task = 1.0
    if promise.second_opinions:
        answers_per_task += FORECAST.second_share + predictor.slips().rate
    return Forecast(*(given + round(end * answers_per_task) for end in (low, middle, high)))
