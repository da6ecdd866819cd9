"""Vectors for the files that tasks link to, whatever their kind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hlq_ls_plugin.embeddings import documents
from hlq_ls_plugin.embeddings.audio import AudioEncoder
from hlq_ls_plugin.embeddings.cache import Cache
from hlq_ls_plugin.embeddings.encoder import Download, Encoder, Row, embed_each, read_each
from hlq_ls_plugin.embeddings.images import ImageEncoder
from hlq_ls_plugin.embeddings.models import missing_extra
from hlq_ls_plugin.embeddings.recordings import video_frames
from hlq_ls_plugin.errors import Unusable

EXTRA_FOR = {"image": "images", "scan": "images", "video": "video", "audio": "audio"}


class Source(Protocol):
    def address(self, value: str) -> str: ...

    def download(self, task_id: int, value: str, is_long: bool = False) -> bytes: ...


@dataclass(frozen=True)
class File:
    task_id: int
    address: str


class Files:
    """Its results have an item for each item given: None where there is nothing of that kind."""

    def __init__(
        self, source: Source, cache: Cache, text: Encoder, image_model: str, audio_model: str
    ) -> None:
        self._source, self._cache = source, cache
        self._text = text
        self._encoders: dict[str, Encoder] = {
            "image": ImageEncoder(image_model),
            "scan": ImageEncoder(image_model, documents.pdf_pages),
            "video": ImageEncoder(image_model, video_frames),
            "audio": AudioEncoder(audio_model),
        }

    def embed(self, kind: str, files: Sequence[File]) -> list[list[Row | None]]:
        """A list of rows for each model that is used: a document has text, or is a scan."""
        if kind in self._encoders:
            return [list(self._embed_with_model(kind, files))]
        reader = documents.pdf_text if kind == "pdf" else documents.document_text
        texts = self.read(files, reader, reader.__name__)
        scans = [file for file, text in zip(files, texts, strict=True) if text == ""]
        looks = iter(self._embed_with_model("scan", scans))
        return [self.embed_texts(texts), [next(looks) if text == "" else None for text in texts]]

    def read(
        self, files: Sequence[File], reader: Callable[[bytes], str], name: str
    ) -> list[str | Unusable]:
        """The text that `reader` makes of each file. It is cached under `name`."""
        return read_each(self._addresses(files), reader, name, self._cache, self._download(files))

    def embed_texts(self, texts: Sequence[str | Unusable]) -> list[Row | None]:
        readable = [text for text in texts if isinstance(text, str) and text]
        rows = iter(embed_each(readable, self._text, self._cache))
        return [x if isinstance(x, Unusable) else next(rows) if x else None for x in texts]

    def _embed_with_model(self, kind: str, files: Sequence[File]) -> list[Row]:
        if command := missing_extra(EXTRA_FOR[kind]):
            return [Unusable(f"its {kind} needs more packages: {command}")] * len(files)
        download = self._download(files, is_long=kind in ("video", "audio"))
        return embed_each(self._addresses(files), self._encoders[kind], self._cache, download)

    def _addresses(self, files: Sequence[File]) -> list[str]:
        return [self._source.address(file.address) for file in files]

    def _download(self, files: Sequence[File], is_long: bool = False) -> Download:
        return lambda i: self._source.download(files[i].task_id, files[i].address, is_long)


def mean_row(rows: Sequence[Row | None], forgiving: bool) -> Row | None:
    """One row for a task's several files. If `forgiving`, those that work speak for the rest."""
    vectors = [row for row in rows if isinstance(row, np.ndarray)]
    failure = next((row for row in rows if isinstance(row, Unusable)), None)
    if not vectors or (failure and not forgiving):
        return failure
    return vectors[0] if len(vectors) == 1 else np.mean(vectors, axis=0)
