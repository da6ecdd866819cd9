"""Reads a table of any common format as records."""

import csv
import io
import json
import logging
import math
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import multimode
from typing import Any

import chardet

from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.simulation import exports
from hlq_ls_plugin.simulation.exports import Record

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_FILES = (".json", ".jsonl", ".ndjson")
USUAL_ENCODING = "Windows-1252"
MIN_CONFIDENCE = 0.1  # in any other; weaker guesses turn "£100" into "Ł100"
SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 30
MAX_CELL_CHARACTERS = 10_000_000
MAX_LISTED_CHARACTERS = 500

Rows = Iterable[tuple[int, Sequence[Any]]]  # each with its line number
Flatten = Callable[[list[Record]], list[Record]]

log = logging.getLogger(__name__)


class MissingColumns(InputError):
    def __init__(self, path: Path, wanted: Sequence[str], found: Iterable[Any]) -> None:
        names = [name for name in map(cell_text, found) if name]
        absent = [name for name in wanted if name not in map(plain, names)] or wanted
        listed = ", ".join(names)[:MAX_LISTED_CHARACTERS] or "none"
        missing = " or ".join(map(repr, absent))
        self.fact = f"{path} has no column {missing}. Its columns are: {listed}."
        super().__init__(
            f"{self.fact} Name yours with --text-column, --label-column, --advice-column or "
            "--table-fields."
        )


def read_records(path: Path, columns: Sequence[str]) -> list[Record]:
    """Each row by the `plain` names of its columns, which must include `columns`."""
    rows = read_rows(path, columns, exports.task_records)
    names = {name: plain(name) for name in {name for row in rows for name in row}}
    return [{names[name]: value for name, value in row.items()} for row in rows]


def read_rows(path: Path, columns: Sequence[str], flatten: Flatten) -> list[Record]:
    """Each row by the file's own names. `flatten` makes rows of Label Studio's JSON tasks."""
    suffix = path.suffix.lower()
    if suffix in WORKBOOKS:
        return _workbook(path, columns)
    if suffix == ".parquet":
        from pyarrow import parquet

        return _flat(path, parquet.read_table(path).to_pylist(), columns, flatten)
    if suffix in JSON_FILES:
        return _flat(path, _json_objects(path, _decoded(path)), columns, flatten)
    return _delimited(path, _decoded(path), columns)


def plain(name: str) -> str:
    """A name without its case, its spacing or a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold().removesuffix(".")


def cell_text(value: Any) -> str:
    """A cell as a CSV would hold it. Data frames keep 1 as 1.0, and a gap as NaN."""
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    return "" if value is None else str(value).encode(errors="replace").decode().strip()


def _decoded(path: Path) -> str:
    raw = path.read_bytes()
    guess = chardet.detect(raw, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(raw) + 1)
    encoding = guess["encoding"] or "utf-8"  # logs full of control characters pass for binary
    if encoding != USUAL_ENCODING and guess["confidence"] < MIN_CONFIDENCE:
        raise InputError(f"{path} is not UTF-8, and its encoding is unclear. Save it as UTF-8.")
    return raw.decode(encoding).lstrip("\ufeff")


def _json_objects(path: Path, content: str) -> list[Any]:
    """A JSON list, or an object on each line."""
    is_list = content.lstrip().startswith("[")
    objects: list[Any] = []
    for skipped, text in enumerate([content] if is_list else content.split("\n")):
        try:
            objects += json.loads(text) if is_list else [json.loads(text)] if text.strip() else []
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {skipped + error.lineno}: {error.msg}. "
                "Give a JSON list of rows, or a whole row on each line."
            ) from None
    if not all(isinstance(item, dict) for item in objects):
        raise InputError(f"{path} must hold a JSON object for each row.")
    return objects


def _flat(
    path: Path, objects: list[Record], columns: Sequence[str], flatten: Flatten
) -> list[Record]:
    try:
        records = flatten(objects)
    except (AttributeError, TypeError):
        raise InputError(
            f"The annotations in {path} are not as Label Studio exports them."
        ) from None
    found = list(dict.fromkeys(name for record in records for name in record))
    if records and not set(columns) <= set(map(plain, found)):
        raise MissingColumns(path, columns, found)
    return records


def _workbook(path: Path, columns: Sequence[str]) -> list[Record]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        file = io.BytesIO(path.read_bytes())  # so that its content, not its name, tells its format
        with CalamineWorkbook.from_filelike(file) as book:
            sheets = {
                name: list(
                    enumerate(
                        book.get_sheet_by_name(name, load_merged_cells=False).to_python(False),
                        start=1,
                    )
                )
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise InputError(f"Cannot read {path}: {error}") from None
    name, line, header = _header(path, sheets, columns)
    if others := [n for n in sheets if n != name and _header_in(sheets[n], columns)]:
        log.warning("%s: the sheet %r is read, and not %s.", path, name, ", ".join(others))
    return _below(header, sheets[name][line:], path)


def _delimited(path: Path, content: str, columns: Sequence[str]) -> list[Record]:
    readings = {
        separator: list(islice(_rows(path, content, separator, strict=False), MAX_TITLE_ROWS))
        for separator in SEPARATORS
    }
    separator, line, header = _header(path, readings, columns)
    return _below(header, _rows(path, content, separator, strict=True, after=line), path)


def _header(
    path: Path, readings: dict[str, Any], columns: Sequence[str]
) -> tuple[str, int, list[str]]:
    """The first sheet or separator with a row that names the columns, and that row."""
    for key, rows in readings.items():
        if found := _header_in(rows, columns):
            line, header = found
            if any(_plain_cells(header).count(column) > 1 for column in columns):
                raise InputError(f"{path}, line {line}: a column's name appears twice.")
            return key, line, header
    likeliest = max(map(_likeliest_header, readings.values()), default=(0, []))[1]
    raise MissingColumns(path, columns, likeliest)


def _header_in(rows: Rows, columns: Sequence[str]) -> tuple[int, list[str]] | None:
    headers = ((line, list(map(cell_text, row))) for line, row in islice(rows, MAX_TITLE_ROWS))
    return next((found for found in headers if set(columns) <= set(map(plain, found[1]))), None)


def _likeliest_header(rows: Rows) -> tuple[int, list[str]]:
    """How many cells most rows fill, and the first row that fills as many."""
    filled = [list(filter(None, map(cell_text, row))) for _, row in islice(rows, MAX_TITLE_ROWS)]
    usual = max(multimode(len(row) for row in filled if row), default=0)
    return usual, next((row for row in filled if len(row) >= usual), [])


def _below(header: list[str], rows: Rows, path: Path) -> list[Record]:
    records, repeated = [], _plain_cells(header)
    for line, row in rows:
        cells = list(map(cell_text, row))
        if not any(cells) or _plain_cells(cells) == repeated:
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: more cells than the header has. Is a quote missing?"
            )
        records.append(dict(zip(header, cells, strict=False)))
    return records


def _plain_cells(row: Sequence[Any]) -> list[str]:
    return [plain(cell_text(cell)) for cell in row]


def _rows(
    path: Path, content: str, separator: str, strict: bool, after: int = 0
) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    lines = islice(io.StringIO(content, newline=None), after, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        yield from ((after + reader.line_num, row) for row in reader)
    except csv.Error as error:
        raise InputError(
            f"{path}, line {after + reader.line_num}: {error}. Check its quotes."
        ) from None
