"""What other promises would cost. The run forecasts a few, and the pages read between them."""

import math
from collections.abc import Sequence

import numpy as np

from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.labeling import Labeler
from hlq_ls_plugin.labeling.audit.recall import recall_allowance
from hlq_ls_plugin.reporting.findings import Price

EPSILONS = (0.01, 0.02, 0.05, 0.1, 0.2)
ENDS = ("low", "middle", "high")


def forecast_prices(labeler: Labeler, options: Options) -> list[Price]:
    prices = []
    for second_opinions in (False, True) if options.strategy == "adaptive" else (False,):
        for epsilon in sorted({*EPSILONS, options.epsilon}):
            found = labeler.forecast_range(epsilon, second_opinions)
            ends = {end: getattr(found, end) for end in ENDS}
            prices.append(Price(epsilon=epsilon, second_opinions=second_opinions, **ends))
    return prices


def price_of(prices: Sequence[Price], epsilon: float, second_opinions: bool) -> Price | None:
    """Beyond the epsilons that were forecast, it is the price of the nearest, and names that."""
    known = [price for price in prices if price.second_opinions == second_opinions]
    if not known:
        return None
    epsilon = min(max(epsilon, known[0].epsilon), known[-1].epsilon)
    # A price is roughly a straight line in 1 / epsilon.
    at, places = -1 / epsilon, [-1 / price.epsilon for price in known]
    ends = {end: round(np.interp(at, places, [getattr(p, end) for p in known])) for end in ENDS}
    return Price(epsilon=epsilon, second_opinions=second_opinions, **ends)


def cheapest_within(prices: Sequence[Price], budget: int, second_opinions: bool) -> float | None:
    """The lowest epsilon, in whole percents, that `budget` answers are forecast to prove."""
    found = (price_of(prices, percent / 100, second_opinions) for percent in range(1, 100))
    return next((price.epsilon for price in found if price and price.middle <= budget), None)


def least_for_recall(members: int, unlabelled: int, share: float, delta: float) -> int:
    """The draws that rule out too many misses, even if the machine has missed none."""
    stake = math.log(1 / delta) / (recall_allowance(members, share) + 1)
    return round(unlabelled * -math.expm1(-stake))
