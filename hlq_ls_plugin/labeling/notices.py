"""Things that a team's lead should know while there is still time to act."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from hlq_ls_plugin.labeling.advice.standings import is_useless
from hlq_ls_plugin.labeling.audit.certificate import RecallBound
from hlq_ls_plugin.labeling.learning.parameters import SLIPS
from hlq_ls_plugin.labeling.learning.predictor import Predictor
from hlq_ls_plugin.labeling.missed import Missed
from hlq_ls_plugin.labeling.planning.recall import RecallStanding
from hlq_ls_plugin.labeling.strategies.paper import Paper
from hlq_ls_plugin.labeling.strategies.strategy import Job, Strategy

MIN_LABELS = 60  # before these, a forecast says little
POOR_SHARE = 0.4
SMALL_ALLOWANCE = 30
CLEAR_SHARE = 0.25
UNSEEN_AFTER = 100  # labels
MAX_NAMED = 8
SWITCH_MUST_SAVE = 0.2  # of the answers
HANDFUL = 10


@dataclass(frozen=True)
class Notice:
    kind: Literal["savings", "unseen", "slips", "annotator", "weak", "recall", "adviser"]
    text: str
    annotator: int | None = None  # for the kind "annotator", whose text calls them "annotator ID"


PAPER_IS_COSTLY = Notice(
    "savings",
    "The paper's strategy asks for most labels on real data; adaptive asks for far fewer.",
)


def current(
    job: Job,
    predictor: Predictor,
    strategy: Strategy,
    forecast: Callable[..., int],
    missed: Callable[[], dict[Any, Missed]],
) -> list[Notice]:
    if job.machine.covers_all:
        found = weak_classes(missed())
        found += few_members(strategy.proof().recall) if job.promise.recall else []
    elif isinstance(strategy, Paper):
        found = [PAPER_IS_COSTLY]
    else:
        found = slipping_team(job, predictor, forecast) or poor_savings(job, predictor, forecast)
        found += recall_prices(job, strategy.recall_standings())
    found += unreliable_annotators(predictor) + poor_advisers(job, predictor)
    return found + unseen_classes(job, predictor)


def poor_savings(job: Job, predictor: Predictor, forecast: Callable[..., int]) -> list[Notice]:
    tasks, epsilon = job.machine.labels_at_end, job.promise.epsilon
    if job.answers.labelled.sum() < MIN_LABELS or (needed := forecast()) < POOR_SHARE * tasks:
        return []
    is_adviser_alone = predictor.advice.is_kept or not predictor.weigher().has_content
    if is_adviser_alone and epsilon * tasks >= SMALL_ALLOWANCE:
        cause = "The advice is too often missing, or wrong without a sign: try a stronger model."
    elif not is_adviser_alone and np.quantile(predictor.error(), CLEAR_SHARE) > epsilon / 2:
        cause = "Even clear tasks get surprising labels: check the guidelines and the model."
    elif epsilon * tasks < SMALL_ALLOWANCE:
        cause = "The project is small, and an audit costs much the same at any size."
    else:
        cause = "The classes overlap in these embeddings: try a stronger model, or merge classes."
    may_slip = not (job.promise.second_opinions or is_adviser_alone)
    if may_slip and predictor.slips().rate > SLIPS.notable_rate:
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
    if not slips.team_slips or not predictor.sees_slips():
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
    if not predictor.knows_annotators() or not predictor.sees_slips():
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


def poor_advisers(job: Job, predictor: Predictor) -> list[Notice]:
    found = []
    for name, adviser in predictor.advice.advisers.items():
        if adviser.column.given.any() and not adviser.advised.any():
            example = adviser.column.labels[adviser.column.numbers.max()]
            text = f"The labels of {name}, such as {example!r}, are not among the classes."
        elif is_useless(adviser, job.answers, predictor):
            text = f"The answers do not show that the labels of {name} are better than chance."
        else:
            continue
        found.append(Notice("adviser", f"{text} Its labels are not used."))
    return found


def unseen_classes(job: Job, predictor: Predictor) -> list[Notice]:
    if predictor.advice.is_kept:
        return []
    unseen = [str(job.classes[code]) for code in np.setdiff1d(job.unseen(), predictor.taught())]
    if not unseen or not (job.machine.covers_all or job.answers.labelled.sum() > UNSEEN_AFTER):
        return []
    more = f" and {len(unseen) - MAX_NAMED} more" if len(unseen) > MAX_NAMED else ""
    text = (
        f"Nobody has seen an example of: {', '.join(unseen[:MAX_NAMED])}{more}. "
        "If you know of one, label it."
    )
    return [Notice("unseen", text)]


def weak_classes(missed: dict[Any, Missed]) -> list[Notice]:
    weak = sorted((label for label in missed if missed[label].weak), key=lambda c: missed[c].recall)
    if not weak:
        return []
    sentences = [_weakness(label, missed[label]) for label in weak[:MAX_NAMED]]
    if len(weak) > MAX_NAMED:
        sentences.append(f"Other weak classes: {len(weak) - MAX_NAMED}.")
    sentences.append("A recall promise makes the run go on until a class is found.")
    return [Notice("weak", " ".join(sentences))]


def _weakness(label: Any, missed: Missed) -> str:
    return (
        f"Class {label} has {missed.found:,} labelled and about {missed.estimate:,.0f} missed "
        f"({missed.low:,} to {missed.high:,}); finding half of those would take about "
        f"{missed.labels_to_find:,} more answers."
    )


def recall_prices(job: Job, standings: Iterable[RecallStanding]) -> list[Notice]:
    """What each recall promise will cost, and what the audit has shown so far."""
    if job.answers.labelled.sum() < MIN_LABELS:
        return []
    tasks = job.machine.labels_at_end
    return [Notice("recall", _recall_price(standing, tasks)) for standing in standings]


def _recall_price(standing: RecallStanding, tasks: int) -> str:
    label, found = standing.label, standing.found
    if found == 0:
        price = (
            f"No task of {label} has been found. Unless one is, proving its recall means ruling "
            "out a single missed task, and people must check nearly every task."
        )
    else:
        price = (
            f"Proving a recall of {standing.target:g} for {label} will take about "
            f"{standing.labels_to_go:,.0f} more answers. With {'only ' * (found < HANDFUL)}"
            f"{found:,} found, it allows {standing.allowance:,} missed among {tasks:,} tasks."
        )
    return f"{price} So far the audit allows for {standing.max_missed:,} missed."


def few_members(bounds: Iterable[RecallBound]) -> list[Notice]:
    return [
        Notice("recall", f"The class {bound.label} has {_few(bound.found)}: {bound}.")
        for bound in bounds
        if bound.found < HANDFUL
    ]


def _few(members: int) -> str:
    return "only a handful of members" if members else "no member"
