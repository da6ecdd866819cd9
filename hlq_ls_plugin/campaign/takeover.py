"""The project settings that we change, and how they are given back."""

from typing import Any

from hlq_ls_plugin.campaign.store import Store
from hlq_ls_plugin.studio.project import Project
from hlq_ls_plugin.studio.tasks import LABELS_VERSION, QUEUE_VERSION

SERVING = {"sampling": "Uncertainty sampling", "model_version": QUEUE_VERSION}
STOPPED = {"sampling": None}  # with no way to choose a task, Label Studio serves none
NO_OVERLAP = {"maximum_annotations": 1}
REVIEWING = {"model_version": LABELS_VERSION}
FACTORY = {"sampling": "Sequential sampling", "model_version": ""}


class Takeover:
    """A setting's own value is stored before it is changed, and forgotten once it is back."""

    def __init__(self, project: Project, store: Store, settings: dict[str, Any]) -> None:
        self._project, self._store, self.settings = project, store, settings

    @property
    def originals(self) -> dict[str, Any]:
        return self._store.note("original_settings", {})

    def own(self, name: str) -> Any:
        """The team's value for a setting, whatever we have put in its place."""
        current = self.settings[name]
        return self.originals.get(name, current) if self._is_ours(name) else current

    def change(self, wanted: dict[str, Any]) -> None:
        if changes := {
            name: value for name, value in wanted.items() if self.settings[name] != value
        }:
            replaced = {name: self.settings[name] for name in changes}
            self._store.save(original_settings=replaced | self.originals)
            self._send(changes)

    def hold(self, wanted: dict[str, Any]) -> None:
        """Make `wanted` our only changes to the project."""
        self.change(wanted)
        if due := {name: value for name, value in self.originals.items() if name not in wanted}:
            self._send(
                {name: self._restorable(name, due[name]) for name in due if self._is_ours(name)}
            )
            self._store.save(
                original_settings={k: v for k, v in self.originals.items() if k in wanted}
            )

    def release(self) -> None:
        """Give everything back. If the record is lost, Label Studio's defaults stand in."""
        if not self.originals and self._is_ours("model_version"):
            serving = self.settings["model_version"] == QUEUE_VERSION
            self._store.save(original_settings=FACTORY if serving else {"model_version": ""})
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
        titles = [backend["title"] for backend in self._project.backends()]
        return value if value in (*titles, *self._project.prediction_counts()) else ""
