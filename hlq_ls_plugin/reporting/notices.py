"""Things that a team lead should know. `next_steps.py` adds the commands that act on them."""

from collections.abc import Iterator
from itertools import count

from hlq_ls_plugin.campaign.campaign import Turn
from hlq_ls_plugin.campaign.preflight import cautions
from hlq_ls_plugin.campaign.state.phases import ENDED, Phase
from hlq_ls_plugin.reporting.advisers import llm_notice
from hlq_ls_plugin.reporting.labels import Labels
from hlq_ls_plugin.reporting.team import Names


def notices(
    turn: Turn, phase: Phase, agreement: float | None, provable: float | None, names: Names
) -> Iterator[tuple[str, str]]:
    """Each notice's kind and text. The terminal shows each kind once, as its figures move."""
    options, labels = turn.observer.options, Labels(turn.observer.form.questions)
    if loading := turn.observer.loading:
        ready = f"About {loading.tasks_ready:,} tasks are read and embedded so far."
        yield "loading", f"{ready} People can label already, and the audit begins once all are."
    if turn.model is None:
        return
    cannot_read = turn.model.text_model.cannot_read
    for kind, text in turn.model.about_models().items():
        yield "unreadable" if kind == "language" and cannot_read else kind, text
    if phase is Phase.BUDGET:
        yield (
            "budget",
            f"So far we can prove that at most {provable:.1%} of the labels would be wrong.",
        )
    recalls = count()
    for notice in turn.model.labeler.notices():
        if notice.kind in ("weak", "unseen") and turn.observer.form.questions.has_regions:
            continue  # its classes are only "right" and "wrong"
        if notice.kind in ("slips", "savings") and cannot_read:
            continue  # the model is at fault, not the annotators
        if notice.annotator is not None:
            person = f"annotator {notice.annotator}"
            name = names.of(notice.annotator)
            yield person, notice.text.replace(person, name).replace(person.capitalize(), name)
        elif notice.kind == "weak" and turn.result:
            yield notice.kind, labels.readable_in(notice.text, map(str, turn.result.missed))
        elif notice.kind == "recall":
            yield f"recall {next(recalls)}", notice.text
        elif not (notice.kind == "savings" and phase is Phase.BUDGET):
            yield notice.kind, notice.text
    if agreement is not None and 1 - agreement > options.epsilon and not options.second_opinions:
        yield (
            "agreement",
            f"Annotators agree on {agreement:.0%} of shared tasks, and their disagreements use up "
            "the allowed errors. With second opinions they would not.",
        )
    if turn.llm:
        yield from llm_notice(turn.llm, turn.situation.is_complete)
    for kind, text in cautions(turn.observer.form).items():
        if kind != "comparing" or phase not in ENDED:
            yield kind, text
