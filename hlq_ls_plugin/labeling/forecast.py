"""How many answers a whole run will need."""

from dataclasses import dataclass

from hlq_ls_plugin.labeling.audit.promise import Promise
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.strategies.strategy import Job, Strategy

SPREAD = 1.5


@dataclass(frozen=True)
class Forecast:
    """The total, with the answers already given. It is expected to lie from `low` to `high`."""

    low: int
    middle: int
    high: int


def forecast(job: Job, predictor: Predictor, strategy: Strategy, promise: Promise) -> Forecast:
    to_come, most = strategy.forecast(promise), job.answers.open.sum()
    ends = (to_come / SPREAD, to_come, to_come * SPREAD)
    return Forecast(*(job.answers.count + round(min(end, most)) for end in ends))
