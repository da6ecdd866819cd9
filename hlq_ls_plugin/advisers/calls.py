"""Every task that was sent to an LLM, and its answer. It outlives an undo, as the bill does."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection

from hlq_ls_plugin.advisers.advice import Advice
from hlq_ls_plugin.database import Database

SCHEMA = """
CREATE TABLE IF NOT EXISTS calls (
    project TEXT, method TEXT, task INTEGER, digest INTEGER,
    label TEXT, score REAL, tokens INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (project, method, task, digest)
)"""
ONE_CALL = "project = ? AND method = ? AND task = ? AND digest = ?"
IF_DAMAGED = "Delete it. The LLM will then be asked again, and --llm-budget starts from 0."

Key = tuple[int, int]  # a task's id, and the digest of its content


@dataclass(frozen=True)
class Calls:
    """Any thread may use it."""

    folder: Path
    project: str
    method: str  # the model and the question; another would give other answers

    def answers(self) -> dict[Key, Advice]:
        query = "SELECT task, digest, label, score FROM calls WHERE project = ? AND method = ?"
        with self._sql() as sql:
            rows = sql.execute(query, (self.project, self.method))
            return {(task, digest): Advice(label, score) for task, digest, label, score in rows}

    def totals(self) -> tuple[int, int]:
        """The project's calls and tokens, by any method."""
        query = "SELECT count(*), coalesce(sum(tokens), 0) FROM calls WHERE project = ?"
        with self._sql() as sql:
            return sql.execute(query, [self.project]).fetchone()

    def begin(self, key: Key, budget: int) -> bool:
        """Record a call before it is made, if the budget has room for it."""
        query = """INSERT OR IGNORE INTO calls (project, method, task, digest) SELECT ?1, ?2, ?3, ?4
            WHERE (SELECT count(*) FROM calls WHERE project = ?1) < ?5"""
        with self._sql() as sql:
            return sql.execute(query, (self.project, self.method, *key, budget)).rowcount > 0

    def finish(self, key: Key, advice: Advice, tokens: int) -> None:
        query = f"UPDATE calls SET label = ?, score = ?, tokens = ? WHERE {ONE_CALL}"
        with self._sql() as sql:
            sql.execute(query, (*advice, tokens, self.project, self.method, *key))

    def cancel(self, key: Key) -> None:
        """The server did not take the call."""
        with self._sql() as sql:
            sql.execute(f"DELETE FROM calls WHERE {ONE_CALL}", (self.project, self.method, *key))

    @contextmanager
    def _sql(self) -> Iterator[Connection]:
        database = Database(self.folder / "llm-calls.sqlite3", SCHEMA, 1, IF_DAMAGED)
        with closing(database), database.transaction() as sql:
            yield sql
