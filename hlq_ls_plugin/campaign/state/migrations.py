"""Brings the state that earlier releases stored up to today's format.

A migration writes JSON, not today's records, so that later changes to those cannot alter it.
"""

import io
import json
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from hlq_ls_plugin.database import Migration
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.config import Form, parse_form

Notes = dict[str, Any]


def _from_format_1(sql: sqlite3.Connection) -> None:
    """Format 1 kept loose notes, and knew its own labels only by their marker."""
    notes = {name: json.loads(text) for name, text in sql.execute("SELECT name, json FROM notes")}
    records = _records(notes)
    if question := notes.get("classes"):
        control = question["control"]
        _keep_the_runs_method(sql, records["Settings"]["accepted"]["given"])
        sql.executemany("INSERT INTO written VALUES (?, ?, 0)", [(t, control) for t in _ours(sql)])
        with suppress(InputError):  # a form that we now refuse; only undo works on it
            form = parse_form(notes["config"], [control])
            records["AskedQuestions"] = {"by_control": {control: _question(form, question)}}
            _move_the_audit(sql, form)
    rows = [(name, json.dumps(record)) for name, record in records.items() if record is not None]
    sql.executemany("INSERT INTO records VALUES (?, ?)", rows)
    sql.execute("DROP TABLE notes")


def _records(notes: Notes) -> dict[str, Any]:
    status, findings = notes.get("status") or {}, notes.get("findings")
    phase = notes.get("halt") or status.get("phase", "preparing")
    if phase == "undone" and "polled_at" in notes:  # an undo that ends forgets this
        phase = "undoing"
    for suspect in findings["suspects"] if findings else []:
        suspect["suggested"] = suspect.pop("neighbours")
    notices = {
        "form" if text.startswith("Tasks also need") else text[:15]: text
        for text in status.get("notices", [])
    }
    copied = ("project_created_at", "undone_at", "backend_title")
    return {
        "Run": {
            "phase": phase,
            "error": status.get("error", ""),
            "title": status.get("title", ""),
            **{name: notes.get(name) for name in copied},
        },
        "Settings": {
            "accepted": {
                "given": notes.get("options", {}),
                "served": notes.get("served_options", {}),
            }
        },
        "Sync": {
            "config": notes.get("config"),
            "polled_at": notes.get("polled_at"),
            "being_written": notes.get("being_written", []),
        },
        "Overrides": {"settings": notes.get("original_settings", {})},
        "Waits": {
            "passed": {task: [count, since] for task, count, since in notes.get("passed", [])},
            "overdue": notes.get("overdue", []),
        },
        "Status": status | {"notices": notices, "can_apply": "form" not in notices}
        if status
        else None,
        "FullCertificate": {"fields": notes.get("certificate")},
        "Findings": findings,
    }


def _keep_the_runs_method(sql: sqlite3.Connection, options: dict[str, Any]) -> None:
    """Format 1 saved a changed delta or strategy even when the run then rejected it."""
    state = _arrays(sql, "labeler")
    options |= {name: state[name].item() for name in ("delta", "strategy") if name in options}


def _ours(sql: sqlite3.Connection) -> set[int]:
    """The tasks that the run had certified, and those that still hold a label prediction."""
    outcome = _arrays(sql, "outcome")
    certified = outcome["task_id"][outcome["source"] == 2].tolist() if outcome else []
    versions = ((t["id"], p["model_version"]) for t in _tasks(sql) for p in t["predictions"])
    return {*certified, *(task for task, version in versions if version == "hlq-labels")}


def _question(form: Form, stored: Notes) -> dict[str, Any]:
    """Format 1 listed a label's choices in the config's order."""
    questions, classes = form.questions, list(stored["all"])
    # It also carried on when a single choice became a multiple one, which is another question.
    is_stale = not questions.classes and not questions.controls[0].is_plain
    is_stale &= not all(name.startswith("[") for name in classes)
    for index, name in enumerate([] if is_stale or questions.classes else classes):
        if (canonical := questions.label_of(questions.answers(name))) not in classes:
            classes[index] = canonical
    listed = [[stored["control"], name] for name in stored["listed"] or []]
    return {
        "kind": "" if is_stale else questions.kind,
        "paths": listed or questions.paths,
        "classes": classes,
        "on_form": [*questions.by_name, *form.also_needed],
    }


def _move_the_audit(sql: sqlite3.Connection, form: Form) -> None:
    """Format 1 overlooked some kinds of content. Seeing them now is no edit of the task."""
    state, npz = _arrays(sql, "labeler"), io.BytesIO()
    digests = {task["id"]: form.digest(task["data"]) for task in _tasks(sql)}
    state["digests"] = np.array([digests.get(t, 0) for t in state["task_ids"].tolist()], np.int64)
    np.savez(npz, allow_pickle=False, **state)
    sql.execute(
        "UPDATE arrays SET name = ?, npz = ? WHERE name = 'labeler'",
        [f"labeler {form.questions.name}", npz.getvalue()],
    )


def _tasks(sql: sqlite3.Connection) -> Iterator[dict[str, Any]]:
    return (json.loads(text) for (text,) in sql.execute("SELECT json FROM tasks"))


def _arrays(sql: sqlite3.Connection, name: str) -> dict[str, Any]:
    rows = sql.execute("SELECT npz FROM arrays WHERE name = ?", [name]).fetchall()
    return dict(np.load(io.BytesIO(rows[0][0]), allow_pickle=False)) if rows else {}


MIGRATIONS: dict[int, Migration] = {1: _from_format_1}
