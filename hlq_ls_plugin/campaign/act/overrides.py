"""The project settings that we change, and how they are given back."""

from typing import Any

from hlq_ls_plugin.campaign.decide import Stream
from hlq_ls_plugin.campaign.state.records import Overrides
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.studio.backend import backends
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.tasks import LABELS_VERSION, QUEUE_VERSION

SERVING = {"sampling": "Uncertainty sampling", "model_version": QUEUE_VERSION}
STOPPED = {"sampling": None}  # with no way to choose a task, Label Studio serves none
NO_OVERLAP = {"maximum_annotations": 1}
REVIEWING = {"model_version": LABELS_VERSION}
FACTORY = {"sampling": "Sequential sampling", "model_version": ""}


class SettingsOverride:
    """A setting's own value is stored before it is changed, and forgotten once it is back."""

    def __init__(self, project: Project, store: Store) -> None:
        self._project, self._store = project, store
        self.settings = project.settings()

    @property
    def originals(self) -> dict[str, Any]:
        return self._store.get(Overrides).settings

    @property
    def stream(self) -> Stream:
        if self.settings["sampling"] is None:
            return Stream.STOPPED
        return Stream.OURS if self.settings["model_version"] == QUEUE_VERSION else Stream.THEIRS

    def own(self, name: str) -> Any:
        """The team's value for a setting, whatever we have put in its place."""
        current = self.settings[name]
        return self.originals.get(name, current) if self._is_ours(name) else current

    def change(self, wanted: dict[str, Any]) -> None:
        if changes := {name: new for name, new in wanted.items() if self.settings[name] != new}:
            replaced = {name: self.settings[name] for name in changes}
            self._store.amend(Overrides, settings=replaced | self.originals)
            self._send(changes)

    def hold(self, wanted: dict[str, Any]) -> None:
        """Make `wanted` our only changes to the project."""
        self.change(wanted)
        self.give_back(*(name for name in self.originals if name not in wanted))

    def give_back(self, *names: str) -> None:
        if due := {name: value for name, value in self.originals.items() if name in names}:
            self._send({n: self._restorable(n, due[n]) for n in due if self._is_ours(n)})
            left = {name: value for name, value in self.originals.items() if name not in due}
            self._store.amend(Overrides, settings=left)

    def restart_stream(self) -> None:
        """Never leave annotators with "No More Tasks" while nothing is being written."""
        if self.stream is Stream.STOPPED:
            self.give_back("sampling", "model_version")

    def release(self) -> None:
        """Give everything back. If the record is lost, Label Studio's defaults stand in."""
        if not self.originals:
            names = [name for name in FACTORY if self._is_ours(name)]
            if self.stream is Stream.THEIRS:  # uncertainty sampling may be the team's own
                names = [name for name in names if name != "sampling"]
            self._store.amend(Overrides, settings={name: FACTORY[name] for name in names})
        self.hold({})

    def _send(self, changes: dict[str, Any]) -> None:
        self._project.change_settings(changes)
        self.settings |= changes

    def _is_ours(self, name: str) -> bool:
        """A value that someone has changed since is theirs to keep."""
        ours = (SERVING, STOPPED, NO_OVERLAP, REVIEWING)
        return any((name, self.settings[name]) in changes.items() for changes in ours)

    def _restorable(self, name: str, value: Any) -> Any:
        if name != "model_version":
            return value
        # The server refuses a version that no prediction or backend has any more.
        titles = [backend.title for backend in backends(self._project)]
        return value if value in (*titles, *self._project.prediction_counts()) else ""
