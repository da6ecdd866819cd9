"""From the tasks' data to one vector for each task."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from hlq_ls_plugin.campaign.options import Options, names_in
from hlq_ls_plugin.embeddings.cache import Cache
from hlq_ls_plugin.embeddings.encoder import Embedded
from hlq_ls_plugin.embeddings.fields import FieldEmbedder, check_readable
from hlq_ls_plugin.embeddings.files import Files
from hlq_ls_plugin.embeddings.given import vectors_in_field, vectors_in_file
from hlq_ls_plugin.embeddings.language import TextModel, model_for, sample_of
from hlq_ls_plugin.embeddings.parts import Part, joined
from hlq_ls_plugin.embeddings.second_model import SecondModel, is_installed
from hlq_ls_plugin.embeddings.text import text_encoder
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.config import Form
from hlq_ls_plugin.forms.content import TEXT_TAGS, field_in, text_in
from hlq_ls_plugin.studio.media import Media

Data = Callable[[Sequence[int]], Iterator[dict[str, Any]]]  # each task's data, by id

MIN_DIFFERENT_TASKS = 3  # two may differ only in what a model ignores, such as case
MIN_TASKS_THAT_LOOK_ALIKE = 20  # fewer may be a run of duplicates

log = logging.getLogger(__name__)


class Vectoriser:
    def __init__(self, form: Form, options: Options, media: Media, cache_dir: Path) -> None:
        """Raises `InputError` if the form shows content that cannot be embedded."""
        self._options, self._media, self.cache_dir = options, media, cache_dir
        self.text_model, self._chosen_among = TextModel(options.text_model), 0
        self._columns = names_in(options.table_fields)
        fields = dict.fromkeys([*form.shown, *form.items])
        self._shown = [field for field in fields if field.field not in self._columns]
        self._items = form.items
        self._texts = [f for f in self._shown if f.tag in TEXT_TAGS and not f.by_url]
        self.is_given = bool(options.embeddings_field or options.embeddings_file)
        if not self.is_given:
            for field in self._shown:
                check_readable(field)
            if not (self._shown or self._columns):
                raise InputError("The label config shows no field of the tasks' data.")

    def texts(self, ids: Sequence[int], data: Data) -> list[str] | None:
        """The words of compared items are left out, since joining them loses whose they are."""
        fields = [field for field in self._texts if field not in self._items]
        return [text_in(task, fields) for task in data(ids)] if fields else None

    def choose_text_model(self, ids: Sequence[int], data: Data) -> None:
        """By the language of these tasks, unless it was chosen from over half as many before.

        So only vectors from one call of `embed` are sure to be comparable.
        """
        if self._texts and not self.is_given and len(ids) >= 2 * self._chosen_among:
            texts = [text_in(task, self._texts) for task in data(sample_of(ids))]
            chosen = text_model_for(texts, self._options, self.cache_dir)
            if chosen.cannot_read and not self.text_model.cannot_read:
                log.warning(chosen.notice)  # notices wait until every task is embedded
            self.text_model, self._chosen_among = chosen, len(ids)

    def embed(self, ids: Sequence[int], data: Data) -> Embedded:
        """Raises `InputError` if different tasks all get the same vector."""
        if (given := self._given(ids, data)) is not None:
            source = self._options.embeddings_field or self._options.embeddings_file
            fields = [*(shown.field for shown in self._shown), *self._columns]
            if _is_constant(given) and _differ(ids, data, fields, given):
                raise InputError(f"Different tasks all have the same vector in {source!r}.")
            return given
        options = self._options
        self.choose_text_model(ids, data)
        text = text_encoder(self.text_model.name, options.embeddings_url)
        files = Files(
            self._media, Cache(self.cache_dir), text, options.image_model, options.audio_model
        )
        embedder = FieldEmbedder(ids, lambda: data(ids), files)
        parts = embedder.parts(self._shown, self._columns, apart=self._items)
        only_text = self._texts == self._shown and not self._columns
        embedded = joined(parts, "its text is empty" if only_text else "its fields are empty")
        _check_variety(ids, data, parts, embedded)
        return embedded

    def with_second_model(self, embedded: Embedded, ids: Sequence[int], data: Data) -> Embedded:
        """What `embed` gave for these tasks, beside the second text model's vectors if it can."""
        if not (self.text_model.is_default and is_installed() and (texts := self.texts(ids, data))):
            return embedded
        second = Embedded(SecondModel(texts, self.cache_dir).vectors(), {})
        return joined([Part.from_embedded([], each, set()) for each in (embedded, second)], "")

    def _given(self, ids: Sequence[int], data: Data) -> Embedded | None:
        options = self._options
        if field := options.embeddings_field:
            return vectors_in_field((field_in(task, field) for task in data(ids)), field)
        if options.embeddings_file:
            field = options.embeddings_id
            keys = [field_in(task, field) for task in data(ids)] if field else ids
            return vectors_in_file(Path(options.embeddings_file), keys)
        return None


def text_model_for(texts: Sequence[str], options: Options, cache_dir: Path) -> TextModel:
    if options.names_text_model:
        return TextModel(options.text_model)
    return model_for(texts, options.text_model, Cache(cache_dir))


def _check_variety(ids: Sequence[int], data: Data, parts: list[Part], embedded: Embedded) -> None:
    """Stop if nothing tells the tasks apart, and warn if one of several fields does not."""
    fields = list(dict.fromkeys(field for part in parts for field in part.fields))
    if _is_constant(embedded) and _differ(ids, data, fields, embedded):
        raise InputError(
            f"Different tasks all get the same vector from {_named(fields)}, so there is nothing "
            "to learn from. Check that they look different in Label Studio and that the model "
            "suits their language or kind, or give your own vectors with --embeddings-field."
        )
    for field in fields:
        own = [part for part in parts if field in part.fields and part.present.any()]
        if own and all(part.is_constant for part in own):
            seen = [task for task, has in zip(ids, own[0].present, strict=True) if has]
            if _has_distinct((field_in(t, field) for t in data(seen)), MIN_DIFFERENT_TASKS):
                log.warning("Different tasks all get the same vector from %s.", _named([field]))


def _is_constant(embedded: Embedded) -> bool:
    return Part.from_embedded([], embedded, set()).is_constant


def _differ(ids: Sequence[int], data: Data, fields: Sequence[str], embedded: Embedded) -> bool:
    """Whether the tasks that have a vector are more than copies of each other."""
    usable = [task for row, task in enumerate(ids) if row not in embedded.problems]
    shown = ([field_in(task, field) for field in fields] for task in data(usable))
    return _has_distinct(shown, MIN_DIFFERENT_TASKS) or _has_distinct(
        data(usable), MIN_TASKS_THAT_LOOK_ALIKE
    )


def _has_distinct(values: Iterable[Any], count: int) -> bool:
    return len({hash(repr(value)) for value in values}) >= count


def _named(fields: Sequence[str]) -> str:
    return f"the field{'s' * (len(fields) > 1)} {', '.join(map(repr, fields))}"
