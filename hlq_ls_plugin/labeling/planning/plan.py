"""The cheapest way to finish the audit, given how likely each guess is to be wrong.

A plan only steers. If the error rates are misjudged it costs labels, never errors.
"""

from dataclasses import dataclass

import numpy as np

from hlq_ls_plugin.arrays import Floats, Mask
from hlq_ls_plugin.labeling.audit.ledger import charge, draw_rate
from hlq_ls_plugin.labeling.planning.parameters import PLANS

# Near an effort of 1 a single error is ruinous. An infinite one asks for the task outright.
EFFORTS = np.append(1 + np.geomspace(0.4, 300, 20), np.inf)
STAKES = np.geomspace(0.02, 400, 32)  # in units of the stake that a flawless audit needs
PRICE_RANGE = (0.1, 1e7)  # labels that one unit of evidence may be worth
PRICE_STEPS = 14


@dataclass(frozen=True)
class AuditProgress:
    """Where the audit stands. Tasks are grouped in bands, from least to most certain."""

    sizes: Floats
    level: float  # the weight that the open tasks have reached
    shortfall: float  # evidence still missing; at most 0 once the allowance is proved
    allowance: int


@dataclass(frozen=True)
class Plan:
    stake: float
    effort: Floats  # for each band
    rate: Floats  # for each band
    cost: float  # expected human labels
    price: float  # the labels that one more unit of evidence would save

    @property
    def outright(self) -> Mask:
        """Bands so doubtful that people will label most of them anyway."""
        return self.rate > 0.5

    def step(self, sizes: Floats, draws: float) -> tuple[float, Floats]:
        """The stake, and each band's effort, for a part of the plan that draws about `draws`."""
        effort = np.minimum(self.effort, PLANS.max_step_effort)
        return min(draws / float(sizes @ effort), PLANS.overshoot * self.stake), effort


def probe(sizes: Floats, draws: float, effort: float) -> tuple[float, Floats]:
    """A step that draws evenly. Only that can show whether confident guesses are right."""
    return draws / (effort * sizes.sum()), np.full(len(sizes), effort)


def cheapest_plan(
    progress: AuditProgress, error: Floats, more_efforts: tuple[float, ...] = ()
) -> Plan:
    """Choose a stake, and an effort for each band, that are expected to close the shortfall."""
    sizes, level, efforts = progress.sizes, progress.level, np.append(more_efforts, EFFORTS)
    flawless = max(progress.shortfall, 0.1) / (progress.allowance + 1)
    stakes = np.minimum(flawless * STAKES, 5.0)[:, None]
    rates = draw_rate(stakes, efforts)
    # An error that is found gives back the weight that it had, less the charge.
    loss_per_error = rates * (charge(stakes, efforts) - level)
    gain = stakes[:, 0] * (progress.allowance + 1) - progress.shortfall
    losses = error[None, :, None] * loss_per_error[:, None, :]

    def choose(price: Floats) -> tuple[Floats, Floats, Floats]:
        choice = (rates[:, None, :] + price[:, None, None] * losses).argmin(axis=2)
        spare = gain - np.take_along_axis(loss_per_error, choice, axis=1) @ (sizes * error)
        return efforts[choice], np.take_along_axis(rates, choice, axis=1), spare

    low, high = np.outer(PRICE_RANGE, np.ones(len(stakes)))
    for _ in range(PRICE_STEPS):
        middle = np.sqrt(low * high)
        enough = choose(middle)[2] >= 0
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    effort, rate, spare = choose(high)
    cost = np.where(spare >= 0, rate @ sizes, np.inf)
    best = cost.argmin()
    # People can always finish with no audit, by labelling all but the allowance.
    unaudited = sizes.sum() - progress.allowance
    if cost[best] >= unaudited:
        return Plan(0.0, np.full(len(sizes), np.inf), np.ones(len(sizes)), float(unaudited), 0.0)
    return Plan(float(stakes[best, 0]), effort[best], rate[best], float(cost[best]), high[best])
