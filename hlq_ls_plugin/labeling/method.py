"""The strategies by name, and which settings each can work with."""

from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral
from typing import Any

from hlq_ls_plugin.arrays import State
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling.learning.misses import MissEstimator
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.strategies.adaptive import Adaptive
from hlq_ls_plugin.labeling.strategies.paper import Paper
from hlq_ls_plugin.labeling.strategies.strategy import Job, Strategy
from hlq_ls_plugin.trees import RULES

STRATEGIES: dict[str, Callable[[Job, Predictor, MissEstimator, State], Strategy]] = {
    "adaptive": Adaptive,
    "paper": Paper,
    "paper-halving": partial(Paper, halve_diameters=True),
}


def check_method(
    strategy: str,
    tree: str,
    seed: int,
    second_opinions: bool = False,
    recall: Mapping[Any, float] | None = None,
) -> None:
    for kind, name, known in (("strategy", strategy, STRATEGIES), ("tree", tree, RULES)):
        if name not in known:
            raise InputError(f"Unknown {kind} {name!r}. Choose one of: {', '.join(known)}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}.")
    if second_opinions and strategy != "adaptive":
        raise InputError(f"Second opinions need the adaptive strategy, not {strategy!r}.")
    if recall and strategy != "adaptive":
        raise InputError(f"A recall promise needs the adaptive strategy, not {strategy!r}.")


def check_use_of_advice(strategy: str, keep_advice: Any, has_content: bool, recall: Any) -> None:
    if keep_advice not in (True, False):
        raise InputError(f"keep_advice is True or False, not {keep_advice!r}.")
    if strategy != "adaptive" and (keep_advice or not has_content):
        what = "keep_advice" if keep_advice else "Advice with no X"
        raise InputError(f"{what} needs the adaptive strategy, not {strategy!r}.")
    if keep_advice and recall:
        raise InputError("A recall promise must be free to change labels. Drop keep_advice.")
