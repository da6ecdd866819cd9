"""From the tasks' data to one vector for each task."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from hlq_ls_plugin.campaign.options import Options, names_in
from hlq_ls_plugin.embeddings.audio import AudioEncoder
from hlq_ls_plugin.embeddings.cache import Cache
from hlq_ls_plugin.embeddings.encoder import Embedded, Encoder, embed
from hlq_ls_plugin.embeddings.given import vectors_in_field, vectors_in_file
from hlq_ls_plugin.embeddings.images import ImageEncoder
from hlq_ls_plugin.embeddings.tables import embed_table
from hlq_ls_plugin.embeddings.text import text_encoder
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.config import Form
from hlq_ls_plugin.forms.content import TEXT_TAGS, Shown, field_in, html_as_text, text_in
from hlq_ls_plugin.labeling.geometry import normalised
from hlq_ls_plugin.studio.media import Media

Data = Callable[[Sequence[int]], Iterator[dict[str, Any]]]  # each task's data, by id


class Vectoriser:
    def __init__(self, form: Form, options: Options, media: Media, cache_dir: Path) -> None:
        self._options, self._media, self._cache_dir = options, media, cache_dir
        self._columns = names_in(options.table_fields)
        shown = [field for field in form.shown if field.field not in self._columns]
        self._texts = [field for field in shown if field.tag in TEXT_TAGS and not field.by_url]
        self._tables = [field for field in shown if field.tag == "Table"]
        self._files = [field for field in shown if field not in self._texts + self._tables]
        if not (options.embeddings_field or options.embeddings_file):
            self._encoders = [self._encoder_for(field) for field in self._files]
            if not (shown or self._columns):
                raise InputError("The label config shows no field of the tasks' data.")

    def texts(self, ids: Sequence[int], data: Data) -> list[str] | None:
        return [text_in(task, self._texts) for task in data(ids)] if self._texts else None

    def embed(self, ids: Sequence[int], data: Data) -> Embedded:
        options = self._options
        if field := options.embeddings_field:
            return vectors_in_field((field_in(task, field) for task in data(ids)), field)
        if options.embeddings_file:
            field = options.embeddings_id
            keys = [field_in(task, field) for task in data(ids)] if field else ids
            return vectors_in_file(Path(options.embeddings_file), keys)
        parts = [
            self._embed_files(ids, data, field, encoder)
            for field, encoder in zip(self._files, self._encoders, strict=True)
        ]
        if texts := self.texts(ids, data):
            encoder = text_encoder(options.text_model, options.embeddings_url)
            parts.append(embed(texts, encoder, Cache(self._cache_dir)))
        if self._tables or self._columns:
            parts.append(embed_table([self._table_row(task) for task in data(ids)]))
        return _joined(parts)

    def _encoder_for(self, field: Shown) -> Encoder:
        if field.tag in TEXT_TAGS:
            return text_encoder(self._options.text_model, self._options.embeddings_url)
        if field.tag == "Image":
            return ImageEncoder(self._options.image_model)
        if field.tag.startswith("Audio"):
            return AudioEncoder(self._options.audio_model)
        raise InputError(
            f"hlq cannot embed {field.tag} data itself. "
            "Give your own vectors with --embeddings-field or --embeddings-file."
        )

    def _embed_files(
        self, ids: Sequence[int], data: Data, field: Shown, encoder: Encoder
    ) -> Embedded:
        values = [str(field_in(task, field.field) or "").strip() for task in data(ids)]

        def download(index: int) -> bytes:
            content = self._media.download(ids[index], values[index])
            if field.tag == "HyperText":
                return html_as_text(content.decode(errors="replace")).encode()
            return content

        addresses = [self._media.address(value) for value in values]
        return embed(addresses, encoder, Cache(self._cache_dir), download)

    def _table_row(self, data: dict[str, Any]) -> dict[str, Any]:
        row = {name: field_in(data, name) for name in self._columns}
        for table in self._tables:
            cells = field_in(data, table.field)
            with suppress(TypeError, ValueError):
                cells = json.loads(cells)  # a CSV import leaves objects as text
            pairs = cells.items() if isinstance(cells, dict) else enumerate(np.atleast_1d(cells))
            row |= {f"{table.field}.{name}": value for name, value in pairs}
        return row


def _joined(parts: list[Embedded]) -> Embedded:
    """Several kinds of content side by side, each with the same spread."""
    if len(parts) == 1:
        return parts[0]
    problems = {row: problem for part in parts for row, problem in part.problems.items()}
    return Embedded(np.hstack([normalised(part.vectors) for part in parts]), problems)
