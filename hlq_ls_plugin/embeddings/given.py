"""The team's own vectors, from a field of each task or from a file."""

import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from hlq_ls_plugin.embeddings.encoder import MAX_MAGNITUDE, Embedded, Row, not_a_number_up_to
from hlq_ls_plugin.errors import InputError, Unusable


def vectors_in_field(values: Iterable[Any], field: str) -> Embedded:
    return Embedded.from_rows([_as_vector(value, f"its field {field!r}") for value in values])


def vectors_in_file(path: Path, ids: Sequence[Any]) -> Embedded:
    """Look each of `ids` up in a Parquet or npy file."""
    with reading(path):
        keys, vectors = _parquet(path) if path.suffix.lower() == ".parquet" else _npy(path)
    by_id = dict(zip(map(_id_text, keys), vectors, strict=True))
    if len(by_id) < len(keys):
        raise InputError(f"{path} has the same id more than once.")
    where = f"its row in {path.name}"
    return Embedded.from_rows([_as_vector(by_id.get(_id_text(key)), where) for key in ids])


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in whatever goes wrong while it is read."""
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def _as_vector(value: Any, where: str) -> Row:
    if value is None:
        return Unusable(f"{where} is missing")
    if isinstance(value, str):  # a CSV import leaves lists as text
        value = value.strip().strip("[]()").replace(",", " ").split()
    try:
        with np.errstate(over="ignore"):  # `Embedded` reports the infinity
            vector = np.asarray(value, np.float32).ravel()
    except OverflowError:
        return Unusable(f"its vector holds {not_a_number_up_to(MAX_MAGNITUDE)}")
    except (TypeError, ValueError):
        return Unusable(f"{where} is not a list of numbers")
    return vector if len(vector) else Unusable(f"{where} is empty")


def _id_text(key: Any) -> str:
    """7, 7.0 and "7" are one id: each is what some tool turns the others into."""
    return str(key).strip().removesuffix(".0")


def _npy(path: Path) -> tuple[Sequence[Any], Iterable[Any]]:
    vectors = np.load(path)
    if not isinstance(vectors, np.ndarray) or vectors.ndim != 2:
        raise InputError(f"{path} must hold one 2-D array, with a row for each task.")
    return range(len(vectors)), vectors


def _parquet(path: Path) -> tuple[Sequence[Any], Iterable[Any]]:
    from pyarrow import parquet

    table = parquet.read_table(path)
    ids = [name for name in table.column_names if name.strip().lower() == "id"]
    lists = [field.name for field in table.schema if "list" in str(field.type)]
    if len(ids) != 1 or len(lists) != 1:
        raise InputError(
            f"{path} needs a column named id and exactly one column of lists. "
            f"It has: {', '.join(table.column_names)}."
        )
    return table[ids[0]].to_pylist(), table[lists[0]].to_numpy()
