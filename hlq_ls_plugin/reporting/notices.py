"""Things that a team lead should know, each with what to do about it."""

import math
from collections.abc import Iterator
from itertools import count

from hlq_ls_plugin.campaign.campaign import Turn
from hlq_ls_plugin.campaign.observe.task_labeler import TaskLabeler
from hlq_ls_plugin.campaign.preflight import cautions
from hlq_ls_plugin.campaign.state.phases import ENDED, Phase
from hlq_ls_plugin.reporting.team import Names


def notices(
    turn: Turn, phase: Phase, agreement: float | None, names: Names
) -> Iterator[tuple[str, str]]:
    """Each notice's kind and text. The terminal shows each kind once, as its figures move."""
    options, project = turn.observer.options, turn.observer.cache.project
    if turn.model is None:
        return
    if phase is Phase.BUDGET:
        yield "budget", _provable(turn, turn.model)
    switch = (
        f"To switch, keeping every answer: `hlq run --project {project.id} --second-opinions`, "
        'or under `hlq serve` the extra param {"second_opinions": true}.'
    )
    recalls = count()
    for notice in turn.model.labeler.notices():
        if notice.annotator is not None:
            person = f"annotator {notice.annotator}"
            name = names.of(notice.annotator)
            yield person, notice.text.replace(person, name).replace(person.capitalize(), name)
        elif notice.kind == "slips":
            yield notice.kind, f"{notice.text} {switch}"
        elif notice.kind == "recall":
            yield f"recall {next(recalls)}", notice.text
        elif not (notice.kind == "savings" and phase is Phase.BUDGET):
            yield notice.kind, notice.text
    if agreement is not None and 1 - agreement > options.epsilon and not options.second_opinions:
        yield (
            "agreement",
            f"Annotators agree on {agreement:.0%} of shared tasks, and their disagreements use up "
            f"the allowed errors. With second opinions they would not. {switch}",
        )
    for kind, text in cautions(turn.observer.form).items():
        if kind != "comparing" or phase not in ENDED:
            yield kind, text


def _provable(turn: Turn, model: TaskLabeler) -> str:
    verdicts = turn.observer.verdicts
    labels = sum(verdicts[task].state != "unresolved" for task in model.row_of.keys() - model.older)
    share = model.labeler.provable_error() / max(labels, 1)
    provable = math.ceil(share * 1000 + 1e-9) / 1000
    return (
        f"So far we can prove that at most {min(provable, 1):.1%} of the labels would be wrong. "
        + (f"Accept that with --epsilon {provable:g}, or raise" if provable < 1 else "Raise")
        + " --budget."
    )
