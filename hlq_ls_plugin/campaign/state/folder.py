"""Where the state of one server's projects lives."""

import hashlib
import re
from pathlib import Path
from typing import Any

from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.campaign.state.records import Settings
from hlq_ls_plugin.campaign.state.store import Store
from hlq_ls_plugin.errors import HlqError

FORGET_SECONDS = 10  # for a running process to notice that its project is gone


class StateDir:
    """Each server has a folder of its own under `root`."""

    def __init__(self, root: Path, server_url: str) -> None:
        self.root, self.server_url = root.expanduser().resolve(), server_url
        readable = re.sub(r"[^\w.]+", "-", server_url.partition("://")[2])[:60]
        digest = hashlib.sha256(server_url.encode()).hexdigest()[:8]
        self._folder = self.root / f"{readable}-{digest}"

    def projects(self) -> list[int]:
        return sorted(int(p.stem.partition("-")[2]) for p in self._folder.glob("project-*.sqlite3"))

    def path(self, project_id: int) -> Path:
        return self._folder / f"project-{project_id}.sqlite3"

    def open(self, project_id: int) -> Store:
        return Store(self.path(project_id))

    def existing(self, project_id: int) -> Store:
        if project_id not in self.projects():
            raise HlqError(
                f"No run of project {project_id} on {self.server_url} is recorded in {self.root}. "
                "Start one with `hlq run`, or check --state-dir and LABEL_STUDIO_URL."
            )
        return self.open(project_id)

    def forget(self, project_id: int) -> None:
        """Delete a project's state for good. Raises `Busy` while a process drives it."""
        with self.open(project_id) as store, store.driving(wait=FORGET_SECONDS):
            store.clear()
        for file in self._folder.glob(f"project-{project_id}.*"):
            file.unlink(missing_ok=True)

    def options(self, project_id: int | None, **changes: Any) -> Options:
        """The settings that a run would have, without creating any state."""
        if project_id not in self.projects():
            return Options(**changes)
        with self.open(project_id) as store:
            return store.get(Settings).options(**changes)
