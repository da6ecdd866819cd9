"""An early warning that little work will be saved."""

from hlq_ls_plugin.labeling.adaptive import Adaptive
from hlq_ls_plugin.labeling.labeler import Labeler

MIN_LABELS = 60
POOR_SHARE = 0.4


def poor_savings(labeler: Labeler) -> str | None:
    answers, epsilon = labeler.job.answers, labeler.job.promise.epsilon
    if not isinstance(labeler.strategy, Adaptive):
        return (
            "The paper's strategy asks for most labels on real data; adaptive asks for far fewer."
        )
    if answers.labelled.sum() < MIN_LABELS or labeler.forecast() < POOR_SHARE * answers.tasks:
        return None
    looser = min(2 * epsilon, (1 + epsilon) / 2)
    if labeler.strategy.noise() > epsilon / 2:
        cause = (
            "Even clear-looking tasks get surprising labels: check the guidelines and annotators, "
            "or try a stronger model."
        )
    elif epsilon * answers.tasks < 30:
        cause = "The project is small, and an audit costs much the same at any size."
    else:
        cause = "The classes overlap in these embeddings: try a stronger model, or merge classes."
    return (
        f"Savings look small: about {labeler.forecast():,} of {answers.tasks:,} tasks will need "
        f"people. {cause} With epsilon {looser:g} it would be about {labeler.forecast(looser):,}."
    )
