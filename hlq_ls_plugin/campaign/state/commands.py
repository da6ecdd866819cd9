"""What other processes ask of a run. They queue a command, and the one writer carries it out."""

import time
from contextlib import suppress
from typing import Any, Literal

from pydantic import TypeAdapter

from hlq_ls_plugin.campaign.state.phases import Event
from hlq_ls_plugin.campaign.state.records import Choices, Record, Run, Settings
from hlq_ls_plugin.campaign.state.store import Busy, Store


class Move(Record):
    """Pause, resume, start or undo: whatever the table of phases allows."""

    event: Event

    def carry_out(self, store: Store) -> None:
        store.put(store.get(Run).after(self.event))


class Begin(Record):
    """A new run. It has no earlier settings to fall back on, so these are accepted at once."""

    choices: Choices

    def carry_out(self, store: Store) -> None:
        store.put(Settings(accepted=self.choices), store.get(Run).after(Event.START))


class Approve(Record):
    """The predictions written so far may become annotations. Later ones need their own review."""

    approve: Literal[True] = True

    def carry_out(self, store: Store) -> None:
        store.approve_written()


class ChangeSettings(Record):
    """Changes are kept, so that a restart without flags loosens nothing."""

    values: dict[str, Any]
    is_served: bool = False  # then only what differs from the served values so far is a change

    def carry_out(self, store: Store) -> None:
        settings = store.get(Settings)
        before = settings.current
        proposed = before.but(given=before.given | self.values)
        if self.is_served:
            served = before.served.items()
            kept = dict(p for p in before.given.items() if p[0] in self.values or p not in served)
            changed = dict(pair for pair in self.values.items() if pair not in served)
            proposed = Choices(given=kept | changed, served=self.values)
        if proposed != before:
            store.put(settings.but(proposed=proposed))


Command = Move | Begin | ChangeSettings | Approve
COMMAND: TypeAdapter[Command] = TypeAdapter(Command)


def send(store: Store, command: Command, wait: float = 0) -> bool:
    """Whether the command was carried out in `wait` seconds. If not, it will be later."""
    store.add_command(command.model_dump_json())
    return await_commands(store, wait)


def await_commands(store: Store, wait: float) -> bool:
    """Whether all were carried out in `wait` seconds: by the writer, or by us if there is none."""
    deadline = time.monotonic() + wait
    while True:
        with suppress(Busy), store.writing():
            consume(store)
        if not store.has_commands() or time.monotonic() >= deadline:
            return not store.has_commands()
        time.sleep(0.1)


def consume(store: Store) -> bool:
    """Carry out the commands that wait, as the writer. Whether there were any."""
    if not store.has_commands():
        return False
    with store.transaction():
        for text in store.take_commands():
            COMMAND.validate_json(text).carry_out(store)
    return True
