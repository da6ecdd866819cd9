"""Runs any encoder over many values, through the cache, setting aside those that fail."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.batches import batches
from hlq_ls_plugin.embeddings.cache import Cache
from hlq_ls_plugin.errors import HlqError, Unusable
from hlq_ls_plugin.progress import progress

DOWNLOADS = 8


class Encoder(Protocol):
    name: str  # the same name and content must always give the same vector
    batch_size: int

    def prepare(self, content: Any) -> Any:
        """Check and decode one task's content. Raises `Unusable`."""

    def encode(self, prepared: Sequence[Any]) -> Floats: ...


@dataclass(frozen=True)
class Embedded:
    vectors: Floats  # zeros in the rows that have a problem
    problems: dict[int, str]

    @classmethod
    def from_rows(cls, rows: Sequence[Floats | str]) -> "Embedded":
        """Each row is a vector, or the reason that there is none."""
        problems = {i: row for i, row in enumerate(rows) if isinstance(row, str)}
        lengths = [len(row) for row in rows if not isinstance(row, str)]
        usual = int(np.bincount(lengths).argmax()) if lengths else 1
        vectors = np.zeros((len(rows), usual), np.float32)
        for i, row in enumerate(rows):
            if i in problems:
                continue
            if len(row) != usual:
                problems[i] = f"its vector has {len(row)} numbers, and most have {usual}"
            elif not np.isfinite(row).all():
                problems[i] = "its vector has NaN or an infinite value"
            else:
                vectors[i] = row
        return cls(vectors, problems)


def embed(
    values: Sequence[str],
    encoder: Encoder,
    cache: Cache,
    download: Callable[[int], bytes] | None = None,
) -> Embedded:
    """Embed each value or, given `download`, the file at the address that it holds."""
    found: dict[str, Floats | str] = dict(cache.get(encoder.name, values))
    missing = sorted({v: i for i, v in enumerate(values) if v not in found}.values())

    def prepare(index: int) -> Any:
        try:
            return encoder.prepare(download(index) if download else values[index])
        except Unusable as problem:
            return problem

    with progress("Embedding", len(missing)) as advance, ThreadPoolExecutor(DOWNLOADS) as pool:
        for batch in batches(missing, encoder.batch_size):
            prepared = (pool.map if download else map)(prepare, batch)
            items = {values[index]: item for index, item in zip(batch, prepared, strict=True)}
            usable = {value: x for value, x in items.items() if not isinstance(x, Unusable)}
            found |= {value: str(x) for value, x in items.items() if value not in usable}
            if usable:
                fresh = dict(zip(usable, encoder.encode(list(usable.values())), strict=True))
                cache.put(encoder.name, fresh)
                found |= fresh
            advance(len(batch))
    return Embedded.from_rows([found[value] for value in values])


@contextmanager
def loading(model: str, extra: str) -> Iterator[None]:
    """Explain why a pretrained model could not be loaded."""
    try:
        yield
    except ImportError as error:
        raise HlqError(
            f"The model {model} needs {error.name or 'more packages'}. "
            f'In your copy of hlq, run: pip install ".[{extra}]"'
        ) from None
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise HlqError(f"Could not load the model {model}: {cause}") from None
