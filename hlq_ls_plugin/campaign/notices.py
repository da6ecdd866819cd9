"""Things that a team lead should know, each with what to do about it."""

import math
from collections.abc import Iterator

import numpy as np

from hlq_ls_plugin.campaign.standing import Standing
from hlq_ls_plugin.campaign.status import ENDED
from hlq_ls_plugin.labeling import Labeler
from hlq_ls_plugin.labeling.advice import poor_savings

MAX_NAMED = 8
EXPECTED_BY = 100  # answers, after which a class that is still unseen is worth a notice


def notices(
    standing: Standing, labeler: Labeler, phase: str, agreement: float | None
) -> Iterator[str]:
    answers = labeler.job.answers
    if phase == "budget":
        share = labeler.strategy.provable_errors() / max(answers.tasks, 1)
        provable = math.ceil(share * 1000 + 1e-9) / 1000
        yield (
            f"So far we can prove that at most {provable:.1%} of the labels would be wrong. "
            + (f"Accept that with --epsilon {provable:g}, or raise" if provable < 1 else "Raise")
            + " --budget."
        )
    elif phase in ("labelling", "waiting") and (advice := poor_savings(labeler)):
        yield advice
    if agreement is not None and 1 - agreement > standing.options.epsilon:
        yield (
            f"Annotators agree on {agreement:.0%} of shared tasks. Their disagreements use up the "
            "allowed errors, so clearer guidelines would save labels."
        )
    if controls := standing.form.also_needed:
        yield (
            f"Tasks also need {', '.join(controls)}, so machine labels are written as predictions "
            "and people finish each task."
        )
    seen = set(np.unique(answers.current).tolist())
    unseen = [str(name) for code, name in enumerate(labeler.classes) if code not in seen]
    if unseen and (phase in ENDED or answers.labelled.sum() > EXPECTED_BY):
        more = f" and {len(unseen) - MAX_NAMED} more" if len(unseen) > MAX_NAMED else ""
        yield (
            f"Nobody has seen an example of: {', '.join(unseen[:MAX_NAMED])}{more}. "
            "If you know of one, open it and label it."
        )
