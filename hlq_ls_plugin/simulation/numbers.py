"""Numbers as spreadsheets write them: 0.95, 0,95, 95%, $1,200.50, 1.200,50 or (12)."""

import math
import re
import unicodedata
from collections.abc import Sequence

# A comma that cannot be separating thousands.
DECIMAL_COMMA = re.compile(r"(,\d{1,2}|,\d{4,}|^-?0,\d+|\d{4},\d+|\.\d{3},\d+)([eE][-+]?\d+)?%?$")
ORNAMENTS = re.compile(r"[\s'\u2019$€£¥]")
ACCOUNTANTS_MINUS = re.compile(r"^\((.+)\)$|^(.+)-$")


def numbers_in(cells: Sequence[str]) -> list[float | None]:
    """The number in each cell of a column, or None. One decimal mark holds for the whole column."""
    bare = list(map(_bare, cells))
    if any(DECIMAL_COMMA.search(cell) and _number(_with_point(cell)) is not None for cell in bare):
        return [_number(_with_point(cell) if "," in cell else cell) for cell in bare]
    return [_number(cell.replace(",", "")) for cell in bare]


def _bare(cell: str) -> str:
    text = ORNAMENTS.sub("", unicodedata.normalize("NFKC", cell)).replace("\u2212", "-")
    return ACCOUNTANTS_MINUS.sub(r"-\1\2", text)


def _with_point(cell: str) -> str:
    return cell.replace(".", "").replace(",", ".")


def _number(text: str) -> float | None:
    try:
        number = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return None
    return None if math.isnan(number) else number
