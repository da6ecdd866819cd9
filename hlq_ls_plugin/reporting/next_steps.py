"""The commands that act on a status. The pages of `hlq serve` have buttons in their place."""

from typing import TYPE_CHECKING

from hlq_ls_plugin.campaign.state.phases import Phase
from hlq_ls_plugin.hints import with_flags

if TYPE_CHECKING:
    from hlq_ls_plugin.reporting.status import Status

FOR_PHASE = {
    Phase.REVIEW: "`hlq apply` makes them annotations.",
    Phase.BUDGET: "`hlq run --budget 0` lifts the limit.",
    Phase.PAUSED: "`hlq resume` carries on.",
    Phase.UNDOING: "`hlq undo` finishes it.",
    Phase.UNDONE: '`hlq run`, or "Start Training" on the model, begins a new run.',
    Phase.DISCONNECTED: "So does `hlq run`.",
}
# While `hlq serve` drives a project, it refuses `hlq run`.
ON_THE_PAGE = "Change that on the project's page under `hlq serve`."


def for_phase(status: "Status") -> str:
    if status.phase is Phase.REVIEW and not status.can_apply:
        return ""
    if status.phase is Phase.BUDGET and status.running and status.is_served:
        return ON_THE_PAGE
    return with_flags(FOR_PHASE.get(status.phase, ""), {"--project": status.project})


def for_notice(status: "Status", kind: str) -> str:
    is_served, text = status.running and status.is_served, ""
    if kind in ("slips", "agreement"):
        switch = "stop the run and start `hlq run --second-opinions`"
        text = "To switch, keeping every answer, {}.".format(
            "use the project's page under `hlq serve`" if is_served else switch
        )
    elif kind == "budget" and not is_served and status.provable and status.provable < 1:
        text = f"Accept that with --epsilon {status.provable:g}, or raise --budget."
    elif kind == "stalled":
        text = f"`hlq {'serve' if status.is_served else 'run'}` carries on from here."
    return with_flags(text, {"--project": status.project})
