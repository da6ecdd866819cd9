"""Scales a labelled pilot to the project that it was drawn from."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.labeling import Forecast, Labeler
from hlq_ls_plugin.labeling.planning.parameters import PILOT
from hlq_ls_plugin.labeling.planning.pilot import project_cost
from hlq_ls_plugin.simulation.run import slipping_team

MIN_ROWS = 100
MIN_ROWS_PER_CLASS = 3
MAX_TASKS = 100_000_000


def check(truth: NDArray[Any], tasks: int, settings: dict[str, Any]) -> None:
    """Refuse what cannot be scaled. `settings` are the Labeler's."""
    rows, classes = len(truth), len(np.unique(truth))
    if not rows < tasks <= MAX_TASKS:
        raise InputError(
            f"--tasks is the size of the whole project: more than the pilot's {rows:,} labelled "
            f"rows, and at most {MAX_TASKS:,}."
        )
    if rows < (
        least := max(MIN_ROWS, 0 if settings.get("parts") else MIN_ROWS_PER_CLASS * classes)
    ):
        raise InputError(
            f"{rows:,} rows in {classes:,} classes are too few to forecast a project from. "
            f"Label at least {least:,}, chosen at random."
        )
    if classes < 2:
        raise InputError("Every row of the pilot has the same label, so it shows no cost to scale.")
    if settings.get("strategy", "adaptive") != "adaptive":
        raise InputError("--tasks needs the adaptive strategy.")
    if settings.get("recall"):
        raise InputError(
            "--tasks cannot price --recall, since a pilot has too few of the tasks that a run "
            "could miss. A live run states that price early on."
        )


def scaled(
    vectors: Any,
    truth: NDArray[Any],
    tasks: int,
    least: int,
    slips: float = 0.0,
    added: Any = None,
    **settings: Any,
) -> Forecast:
    """The answers that `tasks` tasks would need: never fewer than `least`, the pilot's own.

    Each row is guessed by a labeler that was told most of the others. `added` are more vectors.
    """
    seed, rows = settings.get("seed", 0), len(truth)
    # Second opinions keep slips from counting as errors.
    answers = truth if settings.get("second_opinions") else slipping_team(truth, slips, seed).first
    classes = None if settings.get("parts") else np.unique(truth).tolist()
    fold = np.random.default_rng(seed).permutation(rows) % PILOT.folds
    margin, is_wrong = np.zeros(rows), np.zeros(rows, bool)
    for tested in fold == np.arange(PILOT.folds)[:, None]:
        labeler = Labeler(vectors, classes, **settings)
        if added is not None:
            labeler.add_vectors(added)
        labeler.tell(np.flatnonzero(~tested), answers[~tested].tolist())
        guesses, margins = labeler.guesses()
        margin[tested], is_wrong[tested] = margins[tested], guesses[tested] != answers[tested]
    taught_by, learns = rows - rows // PILOT.folds, vectors is not None
    middle = project_cost(margin, is_wrong, taught_by, tasks, labeler.promise, learns)
    middle = min(max(middle, least), tasks)
    spread = math.exp(PILOT.spread + PILOT.spread_growth * math.log(tasks / rows))
    low, high = max(middle / spread, min(least, middle)), min(middle * spread, tasks)
    return Forecast(round(low), round(middle), round(high))
