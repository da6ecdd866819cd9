"""One project's state on disk: records, arrays, a copy of its tasks, and what we wrote to them."""

import io
import json
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from hlq_ls_plugin.arrays import State
from hlq_ls_plugin.campaign.state.migrations import MIGRATIONS
from hlq_ls_plugin.campaign.state.records import Record
from hlq_ls_plugin.database import Database
from hlq_ls_plugin.errors import HlqError

FORMAT_VERSION = 2
SCHEMA = """
CREATE TABLE IF NOT EXISTS records (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS arrays (name TEXT PRIMARY KEY, npz BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS tasks (id INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS written (
    task INTEGER, control TEXT, approved INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (task, control)
);
CREATE TABLE IF NOT EXISTS commands (id INTEGER PRIMARY KEY, json TEXT NOT NULL)
"""
IF_DAMAGED = (
    "Restore it from a backup. Without one, move it away, run `hlq undo --yes` and start again: "
    "people's labels are safe in Label Studio and will be reused."
)
TURN_SECONDS = 600  # for another process to end its turn

R = TypeVar("R", bound=Record)
T = TypeVar("T")


class Busy(HlqError):
    """Another process is working on the project."""


class Store:
    """Any process may read, or send a command. Only one, inside `writing`, changes the rest."""

    def __init__(self, path: Path) -> None:
        self._database = Database(path, SCHEMA, FORMAT_VERSION, IF_DAMAGED, MIGRATIONS)
        self._driver = FileLock(path.with_suffix(".lock"))
        self._writer = FileLock(path.with_suffix(".writer.lock"))

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    def reopened(self) -> "Store":
        """The same file, for the calling thread."""
        return Store(self._database.path)

    @contextmanager
    def driving(self, wait: float = 2) -> Iterator[None]:
        """Be the process that changes the project. It waits for an export to finish reading."""
        with _holding(self._driver, wait), self.writing(TURN_SECONDS):
            yield

    def writing(self, wait: float = 0) -> AbstractContextManager[None]:
        return _holding(self._writer, wait)

    def is_driven(self) -> bool:
        try:
            with _holding(self._driver, 0):
                return False
        except Busy:
            return True

    def transaction(self) -> AbstractContextManager[object]:
        return self._database.transaction()

    def find(self, kind: type[R]) -> R | None:
        found = self._one("SELECT json FROM records WHERE name = ?", kind.__name__)
        return None if found is None else self._parsed(found, _reader(kind))

    def get(self, kind: type[R]) -> R:
        return self.find(kind) or kind()

    def put(self, *records: Record) -> None:
        # Not pydantic's own JSON, which refuses the broken Unicode that tasks can hold.
        rows = [(type(r).__name__, json.dumps(r.model_dump(), default=_plain)) for r in records]
        with self._database.transaction() as sql:
            sql.executemany("REPLACE INTO records VALUES (?, ?)", rows)

    def amend(self, kind: type[Record], **changes: Any) -> None:
        with self.transaction():
            if (amended := (record := self.get(kind)).but(**changes)) != record:
                self.put(amended)

    def arrays(self, name: str) -> dict[str, NDArray[Any]]:
        found = self._one("SELECT npz FROM arrays WHERE name = ?", name)
        try:
            return dict(np.load(io.BytesIO(found), allow_pickle=False)) if found else {}
        except (ValueError, EOFError, zipfile.BadZipFile) as error:
            raise self._database.damaged(error) from None

    def put_arrays(self, name: str, arrays: State) -> None:
        npz = io.BytesIO()
        np.savez(npz, allow_pickle=False, **arrays)
        with self._database.transaction() as sql:
            sql.execute("REPLACE INTO arrays VALUES (?, ?)", (name, npz.getvalue()))

    def tasks(self, ids: Iterable[int] | None = None) -> Iterator[dict[str, Any]]:
        """Tasks as Label Studio last sent them."""
        with self._database.reading() as sql:
            if ids is None:
                rows: Iterable[Any] = sql.execute("SELECT json FROM tasks")
            else:
                query = "SELECT json FROM tasks WHERE id = ?"
                rows = (row for task in ids for row in sql.execute(query, [int(task)]).fetchall())
            yield from (self._parsed(text, json.loads) for (text,) in rows)

    def replace_tasks(self, tasks: Sequence[dict[str, Any]], gone: Iterable[int]) -> None:
        with self._database.transaction() as sql:
            sql.executemany("DELETE FROM tasks WHERE id = ?", [(task,) for task in gone])
            sql.executemany(
                "REPLACE INTO tasks VALUES (?, ?)", [(t["id"], json.dumps(t)) for t in tasks]
            )

    def written(self, except_for: Collection[str] = ()) -> set[int]:
        """The tasks that this run has given a label, for any control but those named."""
        with self._database.reading() as sql:
            rows = sql.execute("SELECT task, control FROM written").fetchall()
        return {task for task, control in rows if set(control.split(",")).isdisjoint(except_for)}

    def record_written(self, ids: Iterable[int], control: str) -> None:
        """Call this before the write. A task's new label has not been approved."""
        with self._database.transaction() as sql:
            sql.executemany("REPLACE INTO written VALUES (?, ?, 0)", [(t, control) for t in ids])

    def approved(self) -> set[int]:
        with self._database.reading() as sql:
            return {task for (task,) in sql.execute("SELECT task FROM written WHERE approved")}

    def approve_written(self) -> None:
        with self._database.transaction() as sql:
            sql.execute("UPDATE written SET approved = 1")

    def add_command(self, text: str) -> None:
        with self._database.transaction() as sql:
            sql.execute("INSERT INTO commands (json) VALUES (?)", [text])

    def has_commands(self) -> bool:
        return self._one("SELECT id FROM commands") is not None

    def take_commands(self) -> list[str]:
        with self._database.transaction() as sql:
            texts = [text for (text,) in sql.execute("SELECT json FROM commands ORDER BY id")]
            sql.execute("DELETE FROM commands")
        return texts

    def clear(self) -> None:
        with self._database.transaction() as sql:
            for table in ("records", "arrays", "tasks", "written", "commands"):
                sql.execute(f"DELETE FROM {table}")

    def _one(self, query: str, *values: str) -> Any:
        with self._database.reading() as sql:
            rows = sql.execute(query, values).fetchall()
        return rows[0][0] if rows else None

    def _parsed(self, text: str, parse: Callable[[str], T]) -> T:
        try:
            return parse(text)
        except ValueError as error:
            raise self._database.damaged(type(error).__name__) from None


@contextmanager
def _holding(lock: FileLock, wait: float) -> Iterator[None]:
    try:
        lock.acquire(timeout=wait)
    except Timeout:
        raise Busy("Another hlq process is already working on this project.") from None
    try:
        yield
    finally:
        lock.release()


def _reader(kind: type[R]) -> Callable[[str], R]:
    return lambda text: kind.model_validate(json.loads(text))


def _plain(value: Any) -> Any:
    return sorted(value) if isinstance(value, frozenset) else value.isoformat()
