"""What was computed from content before: its vector, or the text read from a file."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from hlq_ls_plugin.database import Database

SCHEMA = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)"


class Cache:
    def __init__(self, folder: Path) -> None:
        self._database = Database(
            folder / "embeddings.sqlite3", SCHEMA, 1, "Delete it: it is only a cache."
        )

    def get(self, method: str, contents: Iterable[str]) -> dict[str, bytes]:
        query = "SELECT vector FROM vectors WHERE key = ?"
        with self._database.reading() as sql:
            return {
                content: result
                for content in set(contents)
                for (result,) in sql.execute(query, [_key(method, content)])
            }

    def put(self, method: str, results: Mapping[str, bytes]) -> None:
        rows = [(_key(method, content), result) for content, result in results.items()]
        with self._database.transaction() as sql:
            sql.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)


def _key(method: str, content: str) -> bytes:
    return hashlib.sha256(f"{method}\0{content}".encode(errors="replace")).digest()
