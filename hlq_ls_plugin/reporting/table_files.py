"""Rows as a CSV, JSON Lines or Parquet file."""

import csv
import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hlq_ls_plugin.errors import HlqError, InputError

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
Rows = list[dict[str, Any]]


def writer_for(path: Path) -> Callable[[Rows, Path, Collection[str]], None]:
    writers = {".csv": _csv, ".jsonl": _json_lines, ".ndjson": _json_lines, ".parquet": _parquet}
    if path.suffix.lower() not in writers:
        raise InputError(f"The output must end in .csv, .jsonl or .parquet, unlike {path.name}.")
    return writers[path.suffix.lower()]


@contextmanager
def writing(rows: Rows, path: Path, columns_if_empty: Collection[str] = ()) -> Iterator[None]:
    """The file appears once the block has ended, so an earlier one survives a failure."""
    draft = path.with_name(f".{path.name}.part")
    try:
        writer_for(path)(rows, draft, rows[0] if rows else columns_if_empty)
        yield
        draft.replace(path)
    except OSError as error:
        raise HlqError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        draft.unlink(missing_ok=True)


def columns_for(names: Collection[str], taken: Collection[str], prefix: str) -> dict[str, str]:
    """A name that clashes gains `prefix`, until it does not."""
    columns = {}
    for name in names:
        column = name
        while column in taken or (column != name and column in names):
            column = prefix + column
        columns[name] = column
    return columns


def _csv(rows: Rows, path: Path, names: Collection[str]) -> None:
    with path.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, names))
        writer.writerows(map(_inert, row.values()) for row in rows)


def _inert(value: Any) -> Any:
    """A cell that no spreadsheet will run as a formula."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    is_formula = isinstance(value, str) and FORMULA.match(value)
    return f"'{value}" if is_formula and not re.fullmatch(r"[+-]\d+(\.\d+)?", value) else value


def _json_lines(rows: Rows, path: Path, names: Collection[str]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def _parquet(rows: Rows, path: Path, names: Collection[str]) -> None:
    import pyarrow
    from pyarrow import parquet

    def column(values: list[Any]) -> Any:
        """As JSON text, unless Arrow gives the values back exactly."""
        with suppress(pyarrow.ArrowException, OverflowError, UnicodeError):
            array = pyarrow.array(values)
            is_storable = "struct<>" not in str(array.type)  # Parquet has no empty object
            if is_storable and array.to_pylist() == values:
                return array
        return pyarrow.array([None if value is None else json.dumps(value) for value in values])

    parquet.write_table(
        pyarrow.table({name: column([row[name] for row in rows]) for name in names}), path
    )
