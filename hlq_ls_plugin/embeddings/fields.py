"""Embeds each element of a label config in the way that suits it."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from hlq_ls_plugin.embeddings import tables
from hlq_ls_plugin.embeddings.documents import file_text
from hlq_ls_plugin.embeddings.encoder import Row
from hlq_ls_plugin.embeddings.files import EXTRA_FOR, File, Files, mean_row
from hlq_ls_plugin.embeddings.models import missing_extra
from hlq_ls_plugin.embeddings.parts import Part
from hlq_ls_plugin.embeddings.text import EMBEDDED_CHARACTERS
from hlq_ls_plugin.errors import InputError, Unusable
from hlq_ls_plugin.forms import content
from hlq_ls_plugin.forms.content import FILE_KINDS, MARKUP_TAGS, TEXT_TAGS, UNREADABLE_TAGS, Shown
from hlq_ls_plugin.forms.markup import Link, Page

MAX_FILES = 8  # of one kind, in one field of one task
ARTICLE_CHARACTERS = 1_000  # a page with more words is judged by them alone

log = logging.getLogger(__name__)


def check_readable(shown: Shown) -> None:
    element = f"{shown.tag} data (the field {shown.field!r})"
    own_vectors = "your own vectors with --embeddings-field or --embeddings-file"
    if shown.tag in UNREADABLE_TAGS or shown.resolver:
        how = " through a resolver" if shown.resolver else ""
        raise InputError(f"hlq cannot embed {element}{how}. Give {own_vectors}.")
    extra = EXTRA_FOR.get(FILE_KINDS.get(shown.tag, ""))
    if extra and (command := missing_extra(extra)):
        raise InputError(
            f"{element} needs more packages. In your copy of hlq, run: {command}\n"
            f"Or give {own_vectors}."
        )


class FieldEmbedder:
    """`tasks` reads the data of `ids` afresh, so that it is never all in memory."""

    def __init__(
        self, ids: Sequence[int], tasks: Callable[[], Iterator[dict[str, Any]]], files: Files
    ) -> None:
        self._ids, self._tasks, self._files = ids, tasks, files

    def parts(
        self, shown: Sequence[Shown], columns: Sequence[str], apart: Collection[Shown] = ()
    ) -> list[Part]:
        """Files, then the inline texts, joined as one unless `apart`, then the tables as one."""
        parts = []
        for element in content.one_for_each_element(shown):
            fields = [each.field for each in shown if each.template == element.template]
            parts += [Part.from_rows(fields, rows) for rows in self._rows_of_files(element)]
        inline = [each for each in shown if each.tag in TEXT_TAGS and not each.by_url]
        together = [each for each in inline if each not in apart]
        for group in filter(None, [together, *([each] for each in inline if each in apart)]):
            rows = self._files.embed_texts([content.text_in(t, group) for t in self._tasks()])
            parts.append(Part.from_rows([each.field for each in group], rows))
        if (grids := [each for each in shown if each.tag == "Table"]) or columns:
            parts += self._table_parts(content.one_for_each_element(grids), columns)
        return parts

    def _rows_of_files(self, element: Shown) -> list[list[Row | None]]:
        if kind := FILE_KINDS.get(element.tag):
            addresses = [content.addresses_in(task, element) for task in self._tasks()]
            return self._embed_files(kind, addresses, forgiving=False)
        if element.tag in TEXT_TAGS and element.by_url:
            pages = self._fetched_pages(element)
            texts = [page if isinstance(page, Unusable) else page.text for page in pages]
            readable = [Page("") if isinstance(page, Unusable) else page for page in pages]
            return [self._files.embed_texts(texts), *self._embed_links(element, readable)]
        if element.tag in MARKUP_TAGS:
            return self._embed_links(element, [content.page_in(t, element) for t in self._tasks()])
        return []

    def _embed_files(
        self, kind: str, addresses: Sequence[Sequence[str]], forgiving: bool
    ) -> list[list[Row | None]]:
        groups = [_spread(group) for group in addresses]
        files = [File(i, a) for i, group in zip(self._ids, groups, strict=True) for a in group]
        return [
            [mean_row(list(islice(rows, len(group))), forgiving) for group in groups]
            for rows in map(iter, self._files.embed(kind, files))
        ]

    def _embed_links(self, element: Shown, pages: Sequence[Page]) -> list[list[Row | None]]:
        """Dead links are common in pages, so one sends a task to people only if it was needed."""
        links, needed = _telling_links(pages)
        kinds = sorted({kind for group in links for kind, _ in group})
        found = [
            rows
            for kind in kinds
            for rows in self._embed_files(
                kind, [[a for k, a in group if k == kind] for group in links], forgiving=True
            )
        ]
        overlooked = {}
        for row, results in enumerate(zip(*found, strict=True)):
            if not needed[row] or any(isinstance(result, np.ndarray) for result in results):
                for rows in found:
                    if isinstance(rows[row], Unusable):
                        overlooked[self._ids[row]], rows[row] = rows[row], None
        if overlooked:
            log.warning(
                "%d tasks are embedded without a file that the field %r shows. Task %d: %s.",
                *(len(overlooked), element.field, *next(iter(overlooked.items()))),
            )
        return found

    def _fetched_pages(self, element: Shown) -> list[Page | Unusable]:
        def read(text: str) -> Any:
            page = content.page_of(text, element)
            return page.text[:EMBEDDED_CHARACTERS], page.links

        def as_one(pages: list[Any]) -> Page:
            links = (tuple(link) for _, links in pages for link in links)
            return Page("\n".join(text for text, _ in pages).strip(), tuple(links))

        return [x if isinstance(x, Unusable) else as_one(x) for x in self._fetched(element, read)]

    def _fetched(self, element: Shown, read: Callable[[str], Any]) -> list[list[Any] | Unusable]:
        """What `read` makes of each text file that each task names. It must suit JSON."""
        groups = [_spread(content.addresses_in(task, element)) for task in self._tasks()]
        files = [File(i, a) for i, group in zip(self._ids, groups, strict=True) for a in group]
        texts = iter(
            self._files.read(files, lambda b: json.dumps(read(file_text(b))), repr(element))
        )

        def parsed(own: list[Any]) -> list[Any] | Unusable:
            failure = next((text for text in own if isinstance(text, Unusable)), None)
            return failure or list(map(json.loads, own))

        return [parsed(list(islice(texts, len(group)))) for group in groups]

    def _table_parts(self, elements: Sequence[Shown], columns: Sequence[str]) -> list[Part]:
        rows = [{name: content.field_in(task, name) for name in columns} for task in self._tasks()]
        failures = {}
        for element in elements:
            for row, cells in enumerate(self._cells(element)):
                if isinstance(cells, Unusable):
                    failures[row] = str(cells)
                else:
                    rows[row] |= cells
        fields = [*columns, *(element.field for element in elements)]
        prose = tables.prose_columns(rows)
        texts = [
            "\n".join(str(row.pop(name, None) or "") for name in prose).strip() for row in rows
        ]
        empty = {index for index, row in enumerate(rows) if tables.is_empty(row)}
        grid = Part.from_embedded(fields, tables.embed_table(rows), absent=empty)
        grid.problems.update(failures)
        return [grid, Part.from_rows(fields, self._files.embed_texts(texts))]

    def _cells(self, element: Shown) -> Iterator[tables.Cells | Unusable]:
        def cells(value: Any) -> tables.Cells:
            return tables.flattened(content.table_of(value, element), element.field)

        if element.by_url:
            for found in self._fetched(element, cells):
                yield found if isinstance(found, Unusable) else next(iter(found), {})
            return
        for task in self._tasks():
            try:
                yield cells(content.value_in(task, element.template))
            except Unusable as problem:
                yield problem


def _telling_links(pages: Sequence[Page]) -> tuple[list[Sequence[Link]], list[bool]]:
    """The links of each page that are worth fetching, and whether its words can do without them."""
    links_by_text = defaultdict(set)
    for page in pages:
        links_by_text[page.text].add(page.links)
    needed = [not page.text or len(links_by_text[page.text]) > 1 for page in pages]
    logos = set.intersection(*(set(page.links) for page in pages)) if len(pages) > 1 else set()

    def telling(page: Page, is_needed: bool) -> Sequence[Link]:
        own = [link for link in page.links if link not in logos]
        if is_needed:
            return own or page.links
        return own if len(page.text) < ARTICLE_CHARACTERS else []

    return list(map(telling, pages, needed)), needed


def _spread(addresses: Sequence[str]) -> Sequence[str]:
    """At most `MAX_FILES`, from the first to the last."""
    if len(addresses) <= MAX_FILES:
        return addresses
    return [addresses[i] for i in np.linspace(0, len(addresses) - 1, MAX_FILES, dtype=int)]
