"""Runs any encoder over many values, through the cache, setting aside those that fail."""

import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.batches import batches
from hlq_ls_plugin.embeddings.cache import Cache
from hlq_ls_plugin.errors import Unusable
from hlq_ls_plugin.progress import progress

DOWNLOADS = 8
DOCUMENTS_PER_BATCH = 64
MAX_MAGNITUDE = 1e18  # beyond this, a number's square overflows in single precision

Download = Callable[[int], bytes]  # the file at the address with this index
Row = Floats | Unusable


class Encoder(Protocol):
    batch_size: int

    @property
    def name(self) -> str:
        """The same name and content must always give the same vector."""

    def prepare(self, content: Any) -> Any:
        """Check and decode one task's content. Raises `Unusable`."""

    def encode(self, prepared: Sequence[Any]) -> Floats: ...


@dataclass(frozen=True)
class Embedded:
    vectors: Floats  # zeros in the rows that have a problem
    problems: dict[int, str]

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> "Embedded":
        problems = {i: str(row) for i, row in enumerate(rows) if isinstance(row, Unusable)}
        lengths = [len(row) for row in rows if not isinstance(row, Unusable)]
        usual = int(np.bincount(lengths).argmax()) if lengths else 1
        vectors = np.zeros((len(rows), usual), np.float32)
        for i, row in enumerate(rows):
            if isinstance(row, Unusable):
                continue
            if len(row) != usual:
                problems[i] = f"its vector has {len(row)} numbers, and most have {usual}"
            elif not np.abs(row).max() <= MAX_MAGNITUDE:
                problems[i] = f"its vector holds {not_a_number_up_to(MAX_MAGNITUDE)}"
            else:
                vectors[i] = row
        return cls(vectors, problems)


def not_a_number_up_to(limit: float) -> str:
    return f"NaN, an infinity or a number beyond {limit:g}"


def embed(
    values: Sequence[str], encoder: Encoder, cache: Cache, download: Download | None = None
) -> Embedded:
    """Embed each value or, given `download`, the file at the address that it holds."""
    return Embedded.from_rows(embed_each(values, encoder, cache, download))


def embed_each(
    values: Sequence[str], encoder: Encoder, cache: Cache, download: Download | None = None
) -> list[Row]:
    if not values:
        return []  # without naming the encoder, which looks its model up
    step = _Step(
        "Embedding",
        encoder.name,
        encoder.batch_size,
        encoder.prepare,
        lambda prepared: [row.tobytes() for row in encoder.encode(prepared).astype("<f4")],
    )
    results = step.run(values, cache, download)
    return [x if isinstance(x, Unusable) else np.frombuffer(x, "<f4") for x in results]


def read_each(
    addresses: Sequence[str],
    read: Callable[[bytes], str],
    name: str,
    cache: Cache,
    download: Download,
) -> list[str | Unusable]:
    """The text that `read` finds in each file. It is cached under `name`."""
    step = _Step(
        "Reading files",
        name,
        DOCUMENTS_PER_BATCH,
        read,
        lambda texts: [zlib.compress(text.encode(errors="replace")) for text in texts],
    )
    results = step.run(addresses, cache, download)
    return [x if isinstance(x, Unusable) else zlib.decompress(x).decode() for x in results]


def group_means(vectors: Floats, weights: Sequence[Sequence[float]]) -> Floats:
    """The weighted mean of each run of rows. `weights` has a list for each run."""
    flat = np.array([weight for group in weights for weight in group], np.float32)[:, None]
    starts = np.cumsum([0, *map(len, weights[:-1])])
    return np.add.reduceat(vectors * flat, starts) / np.add.reduceat(flat, starts)


@dataclass(frozen=True)
class _Step:
    """Prepares values one by one and finishes them in batches, once for each distinct value."""

    description: str
    name: str
    batch_size: int
    prepare: Callable[[Any], Any]
    finish: Callable[[list[Any]], list[bytes]]

    def run(
        self, values: Sequence[str], cache: Cache, download: Download | None
    ) -> list[bytes | Unusable]:
        found: dict[str, bytes | Unusable] = dict(cache.get(self.name, values))
        missing = sorted({v: i for i, v in enumerate(values) if v not in found}.values())

        def prepare(index: int) -> Any:
            try:
                return self.prepare(download(index) if download else values[index])
            except Unusable as problem:
                return Unusable(str(problem))  # its traceback would keep the file in memory

        with (
            progress(self.description, len(missing)) as advance,
            ThreadPoolExecutor(DOWNLOADS) as pool,
        ):
            for batch in batches(missing, self.batch_size):
                prepared = (pool.map if download else map)(prepare, batch)
                items = {values[index]: item for index, item in zip(batch, prepared, strict=True)}
                usable = {value: x for value, x in items.items() if not isinstance(x, Unusable)}
                found |= {value: x for value, x in items.items() if value not in usable}
                if usable:
                    fresh = dict(zip(usable, self.finish(list(usable.values())), strict=True))
                    cache.put(self.name, fresh)
                    found |= fresh
                advance(len(batch))
        return [found[value] for value in values]
