"""One project's state on disk: a copy of its tasks, the draws, and what we changed."""

import hashlib
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from hlq_ls_plugin.arrays import State
from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.database import Database
from hlq_ls_plugin.errors import HlqError

FORMAT_VERSION = 1
SCHEMA = """
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS arrays (name TEXT PRIMARY KEY, npz BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS tasks (id INTEGER PRIMARY KEY, json TEXT NOT NULL)
"""
IF_DAMAGED = (
    "Restore it from a backup. Without one, move it away, run `hlq undo --yes` and start again: "
    "people's labels are safe in Label Studio and will be reused."
)


class Busy(HlqError):
    """Another process is driving the project."""


class StateDir:
    """The state of one server's projects. Each server has a folder of its own."""

    def __init__(self, root: Path, server_url: str) -> None:
        self.root, self.server_url = root.expanduser().resolve(), server_url
        readable = re.sub(r"[^\w.]+", "-", server_url.partition("://")[2])[:60]
        digest = hashlib.sha256(server_url.encode()).hexdigest()[:8]
        self._folder = self.root / f"{readable}-{digest}"

    def projects(self) -> list[int]:
        return sorted(int(p.stem.partition("-")[2]) for p in self._folder.glob("project-*.sqlite3"))

    def open(self, project_id: int) -> "Store":
        return Store(self._folder / f"project-{project_id}.sqlite3")

    def options(self, project_id: int | None, **changes: Any) -> Options:
        """The settings that a run would have, without creating any state."""
        if project_id not in self.projects():
            return Options(**changes)
        with self.open(project_id) as store:
            return store.options(**changes)

    def existing(self, project_id: int) -> "Store":
        if project_id not in self.projects():
            raise HlqError(
                f"No run of project {project_id} on {self.server_url} is recorded in {self.root}. "
                "Start one with `hlq run`, or check --state-dir and LABEL_STUDIO_URL."
            )
        return self.open(project_id)


class Store:
    def __init__(self, path: Path) -> None:
        self._database = Database(path, SCHEMA, FORMAT_VERSION, IF_DAMAGED)
        self._lock = FileLock(path.with_suffix(".lock"))

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    @contextmanager
    def exclusive(self, wait: float = 2) -> Iterator[None]:
        try:
            self._lock.acquire(timeout=wait)
        except Timeout:
            raise Busy("Another hlq process is already working on this project.") from None
        try:
            yield
        finally:
            self._lock.release()

    def is_busy(self) -> bool:
        try:
            with self.exclusive(wait=0):
                return False
        except Busy:
            return True

    def note(self, name: str, default: Any = None) -> Any:
        found = self._one("SELECT json FROM notes WHERE name = ?", name)
        return default if found is None else self._parsed(found)

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        found = self._one("SELECT npz FROM arrays WHERE name = ?", name)
        try:
            return dict(np.load(io.BytesIO(found), allow_pickle=False)) if found else {}
        except (ValueError, EOFError, zipfile.BadZipFile) as error:
            raise self._database.damaged(error) from None

    def save(self, arrays: Mapping[str, State] | None = None, /, **notes: Any) -> None:
        """Store all of these, or none."""
        with self._database.transaction() as sql:
            for name, value in notes.items():
                sql.execute("REPLACE INTO notes VALUES (?, ?)", (name, json.dumps(value)))
            for name, named_arrays in (arrays or {}).items():
                npz = io.BytesIO()
                np.savez(npz, allow_pickle=False, **named_arrays)
                sql.execute("REPLACE INTO arrays VALUES (?, ?)", (name, npz.getvalue()))

    def options(self, **changes: Any) -> Options:
        """The run's settings. Changes are kept, so a restart without flags loosens nothing."""
        return Options(**{**self.note("options", {}), **changes})

    def change_options(self, **changes: Any) -> None:
        self.options(**changes)
        self.save(options={**self.note("options", {}), **changes})

    def tasks(self, ids: Iterable[int] | None = None) -> Iterator[dict[str, Any]]:
        """Tasks as Label Studio last sent them."""
        with self._database.transaction() as sql:
            if ids is None:
                rows: Iterable[Any] = sql.execute("SELECT json FROM tasks")
            else:
                query = "SELECT json FROM tasks WHERE id = ?"
                rows = (row for task in ids for row in sql.execute(query, [int(task)]))
            yield from (self._parsed(text) for (text,) in rows)

    def replace_tasks(self, tasks: Sequence[dict[str, Any]], gone: Iterable[int]) -> None:
        with self._database.transaction() as sql:
            sql.executemany("DELETE FROM tasks WHERE id = ?", [(task,) for task in gone])
            sql.executemany(
                "REPLACE INTO tasks VALUES (?, ?)", [(t["id"], json.dumps(t)) for t in tasks]
            )

    def clear(self, **notes: Any) -> None:
        """Forget the run, leaving only `notes`."""
        with self._database.transaction() as sql:
            for table in ("notes", "arrays", "tasks"):
                sql.execute(f"DELETE FROM {table}")
            self.save(**notes)

    def _one(self, query: str, name: str) -> Any:
        with self._database.transaction() as sql:
            row = sql.execute(query, [name]).fetchone()
        return row and row[0]

    def _parsed(self, text: str) -> Any:
        try:
            return json.loads(text)
        except ValueError as error:
            raise self._database.damaged(error) from None
