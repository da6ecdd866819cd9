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


class Approve(Record):
    """The predictions written so far may become annotations. Later ones need their own review."""

    approve: Literal[True] = True

    def carry_out(self, store: Store) -> None:
        store.approve_written()


class ChangeSettings(Record):
    """Changes are kept, so that a restart without flags loosens nothing."""

    values: dict[str, Any]
    is_served: bool = False  # then they replace all that `hlq serve` gave before

    def carry_out(self, store: Store) -> None:
        settings = store.get(Settings)
        before = settings.current
        if self.is_served and self.values == before.served:
            return
        replaced = before.served if self.is_served else {}
        kept = {name: value for name, value in before.given.items() if name not in replaced}
        served = self.values if self.is_served else before.served
        if (proposed := Choices(given=kept | self.values, served=served)) != before:
            store.put(settings.but(proposed=proposed))


Command = Move | ChangeSettings | Approve
COMMAND: TypeAdapter[Command] = TypeAdapter(Command)


def send(store: Store, command: Command, wait: float = 0) -> bool:
    """Whether the command was carried out in `wait` seconds. If not, it will be later."""
    store.add_command(command.model_dump_json())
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
