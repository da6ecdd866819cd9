"""SQLite files with a format version, whose failures name the file."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from hlq_ls_plugin.errors import HlqError

Migration = Callable[[sqlite3.Connection], None]


class Database:
    """`migrations` maps each earlier format to the function that makes it the next one."""

    def __init__(
        self,
        path: Path,
        schema: str,
        version: int,
        if_damaged: str,
        migrations: Mapping[int, Migration] | None = None,
    ) -> None:
        self.path, self._if_damaged = path, if_damaged
        with self._explained():
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._connection = sqlite3.connect(path, timeout=60)
            if self._format() == 0:
                self._connection.execute("PRAGMA journal_mode = WAL")
            if self._format() != version:
                self._upgrade(schema, version, migrations or {})

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Store all of the block's writes, or none. An inner block is part of the outer one."""
        with self._explained():
            if self._connection.in_transaction:
                yield self._connection
                return
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield self._connection

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._explained():
            yield self._connection

    def damaged(self, cause: object) -> HlqError:
        return HlqError(f"{self.path} is damaged ({cause}). {self._if_damaged}")

    def close(self) -> None:
        self._connection.close()

    def _format(self) -> int:
        return self._connection.execute("PRAGMA user_version").fetchone()[0]

    def _upgrade(self, schema: str, version: int, migrations: Mapping[int, Migration]) -> None:
        with self.transaction() as sql:
            found = self._format()  # another process may have got here first
            if found not in (0, version, *migrations):
                raise HlqError(
                    f"{self.path} has format {found}, and this hlq reads {version}. Upgrade."
                )
            for statement in schema.split(";"):
                sql.execute(statement)
            for earlier in range(found or version, version):
                migrations[earlier](sql)
            sql.execute(f"PRAGMA user_version = {version}")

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
