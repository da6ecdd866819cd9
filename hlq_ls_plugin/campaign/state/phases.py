"""The phases of a run, and the one table of moves between them."""

from enum import StrEnum, auto


class Phase(StrEnum):
    EMPTY = auto()
    PREPARING = auto()
    LABELLING = auto()
    WAITING = auto()
    WITHDRAWING = auto()
    WRITING = auto()
    REVIEW = auto()
    FINISHED = auto()
    BUDGET = auto()
    PAUSED = auto()
    UNDOING = auto()
    UNDONE = auto()
    DISCONNECTED = auto()
    FAILED = auto()
    DELETED = auto()  # never stored: it is shown for as long as the server lacks the project


class Event(StrEnum):
    TURN = auto()  # the loop has decided on a phase
    FAULT = auto()
    PAUSE = auto()
    RESUME = auto()
    START = auto()
    UNDO = auto()
    UNDO_ENDED = auto()
    MODEL_CONNECTED = auto()
    MODEL_REMOVED = auto()


ENDED = frozenset({Phase.REVIEW, Phase.FINISHED, Phase.BUDGET})
UNDER_WAY = frozenset(
    {Phase.EMPTY, Phase.PREPARING, Phase.LABELLING, Phase.WAITING, Phase.WITHDRAWING, Phase.WRITING}
)
ACTIVE = UNDER_WAY | ENDED | {Phase.FAILED}  # in these, a turn may change the project
TAKEN_BACK = frozenset({Phase.UNDOING, Phase.UNDONE})

# For each event: the phases in which it has an effect, and the phase that it leads to.
TRANSITIONS: dict[Event, tuple[frozenset[Phase], Phase | None]] = {
    Event.TURN: (ACTIVE, None),
    Event.FAULT: (ACTIVE, Phase.FAILED),
    Event.PAUSE: (ACTIVE | {Phase.DISCONNECTED}, Phase.PAUSED),
    Event.RESUME: (frozenset({Phase.PAUSED}), Phase.PREPARING),
    Event.START: (TAKEN_BACK | {Phase.DISCONNECTED}, Phase.PREPARING),
    Event.UNDO: (frozenset(Phase), Phase.UNDOING),
    Event.UNDO_ENDED: (frozenset({Phase.UNDOING}), Phase.UNDONE),
    Event.MODEL_CONNECTED: (frozenset({Phase.DISCONNECTED}), Phase.PREPARING),
    Event.MODEL_REMOVED: (UNDER_WAY | {Phase.FAILED}, Phase.DISCONNECTED),
}


def after(phase: Phase, event: Event, decided: Phase | None = None) -> Phase:
    """The phase that follows `event`. A turn brings the phase that it has `decided` on."""
    sources, target = TRANSITIONS[event]
    return (target or decided or phase) if phase in sources else phase
