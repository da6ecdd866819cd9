"""SQLite files with a format version, whose failures name the file."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hlq_ls_plugin.errors import HlqError


class Database:
    def __init__(self, path: Path, schema: str, version: int, if_damaged: str) -> None:
        self.path, self._if_damaged = path, if_damaged
        with self._explained():
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._connection = sqlite3.connect(path, timeout=60)
            found = self._connection.execute("PRAGMA user_version").fetchone()[0]
            if found == 0:
                self._connection.executescript(
                    f"PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {schema};"
                    f"PRAGMA user_version = {version}; COMMIT"
                )
            elif found != version:
                raise HlqError(f"{path} has format {found}, and this hlq reads {version}. Upgrade.")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._explained(), self._connection:
            yield self._connection

    def damaged(self, cause: object) -> HlqError:
        return HlqError(f"{self.path} is damaged ({cause}). {self._if_damaged}")

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise HlqError(
                f"Cannot use {self.path}: {error}. Check that its disk is not full and that "
                "the folder is writable, then start again."
            ) from None
        except sqlite3.DatabaseError as error:
            raise self.damaged(error) from None
