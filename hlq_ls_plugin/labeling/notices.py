"""Things that a team's lead should know while there is still time to act."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hlq_ls_plugin.labeling.learning.parameters import SLIPS
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.strategies.strategy import Job

MIN_LABELS = 60  # before these, a forecast says little
POOR_SHARE = 0.4
SMALL_ALLOWANCE = 30
CLEAR_SHARE = 0.25
UNSEEN_AFTER = 100  # labels
MAX_NAMED = 8
SWITCH_MUST_SAVE = 0.2  # of the answers


@dataclass(frozen=True)
class Notice:
    kind: Literal["savings", "unseen", "slips", "annotator"]
    text: str
    annotator: int | None = None  # for the kind "annotator", whose text calls them "annotator ID"


PAPER_IS_COSTLY = Notice(
    "savings",
    "The paper's strategy asks for most labels on real data; adaptive asks for far fewer.",
)


def poor_savings(job: Job, predictor: Predictor, forecast: Callable[..., int]) -> list[Notice]:
    tasks, epsilon = job.machine.labels_at_end, job.promise.epsilon
    if job.answers.labelled.sum() < MIN_LABELS or (needed := forecast()) < POOR_SHARE * tasks:
        return []
    if np.quantile(predictor.error(), CLEAR_SHARE) > epsilon / 2:
        cause = "Even clear tasks get surprising labels: check the guidelines and the model."
    elif epsilon * tasks < SMALL_ALLOWANCE:
        cause = "The project is small, and an audit costs much the same at any size."
    else:
        cause = "The classes overlap in these embeddings: try a stronger model, or merge classes."
    if not job.promise.second_opinions and predictor.slips().rate > SLIPS.notable_rate:
        cause += (
            " If annotators slip, second opinions give better labels, for about "
            f"{forecast(second_opinions=True):,} answers."
        )
    looser = min(2 * epsilon, (1 + epsilon) / 2)
    text = (
        f"Savings look small: people will give about {needed:,} answers for {tasks:,} tasks. "
        f"{cause} With epsilon {looser:g} it would be about {forecast(looser):,}."
    )
    return [Notice("savings", text)]


def slipping_team(job: Job, predictor: Predictor, forecast: Callable[..., int]) -> list[Notice]:
    if job.promise.second_opinions or job.answers.labelled.sum() < MIN_LABELS:
        return []
    slips = predictor.slips()
    if not slips.team_slips:
        return []
    as_it_is, after_switch = forecast(), forecast(second_opinions=True)
    if after_switch > (1 - SWITCH_MUST_SAVE) * as_it_is:
        return []
    text = (
        f"About {slips.overall_rate:.0%} of the answers look like slips. The present promise "
        f"takes each as the truth, and will cost about {as_it_is:,} answers. With second opinions, "
        "a label is wrong only if two people disagree with it. If these are slips, that will cost "
        f"about {after_switch:,}, counting the {job.answers.count:,} already given."
    )
    return [Notice("slips", text)]


def unreliable_annotators(predictor: Predictor) -> list[Notice]:
    if not predictor.knows_annotators():
        return []
    return [
        Notice(
            "annotator",
            f"About {rate:.0%} of the answers of annotator {person} look wrong, far more than "
            "for others. The learner no longer relies on them. Check their work.",
            person,
        )
        for person, rate in predictor.slips().unreliable.items()
    ]


def unseen_classes(job: Job) -> list[Notice]:
    unseen = [str(job.classes[code]) for code in job.answers.unseen(len(job.classes))]
    if not unseen or not (job.machine.covers_all or job.answers.labelled.sum() > UNSEEN_AFTER):
        return []
    more = f" and {len(unseen) - MAX_NAMED} more" if len(unseen) > MAX_NAMED else ""
    text = (
        f"Nobody has seen an example of: {', '.join(unseen[:MAX_NAMED])}{more}. "
        "If you know of one, label it."
    )
    return [Notice("unseen", text)]
