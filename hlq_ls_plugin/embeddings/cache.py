"""Vectors that were computed before, by model and content."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.database import Database

SCHEMA = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)"


class Cache:
    def __init__(self, folder: Path) -> None:
        self._database = Database(
            folder / "embeddings.sqlite3", SCHEMA, 1, "Delete it: it is only a cache."
        )

    def get(self, model: str, contents: Sequence[str]) -> dict[str, Floats]:
        query = "SELECT vector FROM vectors WHERE key = ?"
        with self._database.transaction() as sql:
            return {
                content: np.frombuffer(vector, "<f4")
                for content in set(contents)
                for (vector,) in sql.execute(query, [_key(model, content)])
            }

    def put(self, model: str, vectors: Mapping[str, Floats]) -> None:
        rows = [(_key(model, key), row.astype("<f4").tobytes()) for key, row in vectors.items()]
        with self._database.transaction() as sql:
            sql.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)


def _key(model: str, content: str) -> bytes:
    return hashlib.sha256(f"{model}\0{content}".encode(errors="replace")).digest()
