"""The server's projects. They are read in the background, since no page may wait for long."""

import math
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from hlq_ls_plugin.campaign.state.folder import StateDir
from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.reporting.catching_up import is_deleted
from hlq_ls_plugin.studio.client import Studio
from hlq_ls_plugin.studio.project import Listed, Project, list_projects

FRESH_SECONDS = 5


@dataclass(frozen=True)
class Listing:
    projects: Mapping[int, Listed] = field(default_factory=dict)
    deleted: frozenset[int] = frozenset()  # those that only the state folder still has
    error: str = ""  # of the latest try; the rest is then as it was last seen
    is_known: bool = False


class ProjectList:
    def __init__(self, studio: Studio, state: StateDir) -> None:
        self._studio, self._state, self._listing = studio, state, Listing()
        self._read_at = -math.inf
        self._reader = threading.Thread()
        self._starting = threading.Lock()

    def latest(self, wait: float = 0) -> Listing:
        """Begins a new read if the last is old, and gives it `wait` seconds."""
        with self._starting:
            if not self._reader.is_alive() and time.monotonic() - self._read_at > FRESH_SECONDS:
                self._reader = threading.Thread(target=self._read, daemon=True)
                self._reader.start()
        if self._reader.is_alive():
            self._reader.join(wait)
        return self._listing

    def _read(self) -> None:
        try:
            studio = self._studio
            listed = {project.id: project for project in list_projects(studio)}
            missing = set(self._state.projects()) - listed.keys()
            deleted = frozenset(each for each in missing if is_deleted(Project(studio, each)))
            self._listing = Listing(listed, deleted, is_known=True)
        except HlqError as error:
            self._listing = replace(self._listing, error=str(error))
        self._read_at = time.monotonic()
