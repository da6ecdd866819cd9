"""What annotators see of a task."""

import base64
import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element, tostring

from hlq_ls_plugin.errors import Unusable
from hlq_ls_plugin.forms.elements import VARIABLE, attribute
from hlq_ls_plugin.forms.markup import Page, html_page

MARKUP_TAGS = ("HyperText", "Markdown", "List")
MESSAGE_TAGS = ("Paragraphs", "Chat", "Dialog")
TEXT_TAGS = ("Text", "Header", *MARKUP_TAGS, *MESSAGE_TAGS)
FILE_KINDS = {
    "Image": "image",
    "Audio": "audio",
    "AudioPlus": "audio",
    "Video": "video",
    "Pdf": "pdf",
}
UNREADABLE_TAGS = ("TimeSeries", "ReactCode", "CustomInterface")
# Label Studio ignores the case of tag names.
OBJECT_TAGS = {tag.lower(): tag for tag in (*TEXT_TAGS, *FILE_KINDS, "Table", *UNREADABLE_TAGS)}
MAX_CHARACTERS = 200_000  # of a field's text; far fewer are embedded

# Inside a Repeater, a path holds the place of an index: `$photos[{{idx}}].url`.
REFERENCE = re.compile(r"\$(?:[\w.\[\]]|\{\{\w+\}\})*[\w\]]")
REPEATED = re.compile(r"\$([\w.\[\]]+)\[(\{\{\w+\}\})\]")


@dataclass(frozen=True)
class Shown:
    """A field of the task's data that annotators see."""

    tag: str
    field: str
    by_url: bool
    text_key: str  # of each message
    template: str  # what is shown, with `$field` for the field's value
    format: str = ""  # a table's `valueType`, or a text's `encoding`
    resolver: str = ""


def shown_fields(elements: Sequence[Element]) -> tuple[Shown, ...]:
    markup = {
        inner
        for element in elements
        if element.tag.lower() == "hypertext"
        for child in element
        for inner in child.iter()
    }
    objects = [e for e in elements if e.tag.lower() in OBJECT_TAGS and e not in markup]
    return tuple(dict.fromkeys(shown for element in objects for shown in _shown_by(element)))


def _shown_by(element: Element) -> Iterator[Shown]:
    tag, value_type = OBJECT_TAGS[element.tag.lower()], attribute(element, "valueType")
    by_url = "url" in re.split(r"\W", value_type)
    template = _template(element)
    references = REFERENCE.findall(template)
    if tag == "TimeSeries" and not references:  # its channels then name fields of the task
        columns = (attribute(channel, "column") for channel in element.iter())
        references = [f"${column}" for column in columns if column]
    # The fixed words around a field tell nothing about a task. In markup or an address they do.
    is_words = tag in ("Text", "Header") and not by_url
    for reference in references:
        for field in VARIABLE.findall(reference)[:1]:
            yield Shown(
                tag,
                field,
                by_url,
                text_key=attribute(element, "textKey") or ("content" if tag == "Chat" else "text"),
                template=reference if is_words else template,
                format=value_type if tag == "Table" else attribute(element, "encoding"),
                resolver=attribute(element, "resolver"),
            )


def _template(element: Element) -> str:
    """An element's body takes the place of its value."""
    body = ""
    if element.tag.lower() == "hypertext" or not len(element):
        body = (element.text or "") + "".join(tostring(child, "unicode") for child in element)
    if re.search(r"\$[^\W\d]", body):  # instructions may name a price
        return body.strip()
    return next(filter(None, (attribute(element, n) for n in ("valueList", "value", "data"))), "")


def one_for_each_element(fields: Sequence[Shown]) -> list[Shown]:
    """An element that names several fields is among `fields` several times."""
    return list({(shown.tag, shown.template): shown for shown in fields}.values())


def field_in(data: Any, field: str) -> Any:
    """A field of a task's data, which a config may name by a path such as `post.photos[0]`."""
    if isinstance(data, dict) and field in data:
        return data[field]
    for step in re.findall(r"[^.\[\]]+", field):
        if isinstance(data, list) and step.isdecimal() and int(step) < len(data):
            data = data[int(step)]
        else:
            data = data.get(step) if isinstance(data, dict) else None
    return data


def value_in(data: Any, template: str) -> Any:
    """What an element is given to show. Inside a Repeater, it is a list of that."""
    if repeated := REPEATED.search(template):
        items = field_in(data, repeated[1])
        count = len(items) if isinstance(items, list) else 0
        return [value_in(data, template.replace(repeated[2], str(i))) for i in range(count)]
    if REFERENCE.fullmatch(template):
        return field_in(data, template[1:])
    return REFERENCE.sub(lambda found: _words(field_in(data, found[0][1:])), template)


def addresses_in(data: Any, shown: Shown) -> list[str]:
    addresses = (_words(item).strip() for item in _items(value_in(data, shown.template)))
    return list(filter(None, addresses))


def text_in(data: Mapping[str, Any], fields: Sequence[Shown]) -> str:
    return "\n".join(page_in(data, shown).text for shown in one_for_each_element(fields)).strip()


def page_in(data: Mapping[str, Any], shown: Shown) -> Page:
    return page_of(value_in(data, shown.template), shown)


def page_of(value: Any, shown: Shown) -> Page:
    """The words and files that an element shows when it is given `value`."""
    if shown.tag in (*MESSAGE_TAGS, "List"):
        value = _parsed(value)
    pages = [_page(item, shown) for item in _items(value)]
    text = "\n".join(page.text for page in pages)[:MAX_CHARACTERS].strip()
    # JSON can hold half of a surrogate pair, which nothing can encode.
    text = text.encode(errors="replace").decode()
    return Page(text, tuple(link for page in pages for link in page.links))


def table_of(value: Any, shown: Shown) -> Any:
    """The rows or pairs that a Table shows when it is given `value`."""
    # Such as `csv|url|separator=;|headless`, where the first sign separates the options.
    kind, sign, rest = re.split(r"(\W|$)", shown.format, maxsplit=1)
    if kind != "csv" or not isinstance(value, str):
        return _parsed(value)
    options = dict(option.partition("=")[::2] for option in rest.split(sign or "|"))
    first_line = value.strip().partition("\n")[0]
    separator = options.get("separator") or max(",;\t|", key=first_line.count)
    try:
        rows = list(csv.reader(io.StringIO(value.strip(), newline=None), delimiter=separator[0]))
    except csv.Error:
        raise Unusable("its table is not valid CSV") from None
    if "headless" in options:
        return [dict(enumerate(row)) for row in rows]
    return [dict(zip(rows[0], row, strict=False)) for row in rows[1:]]


def _page(item: Any, shown: Shown) -> Page:
    if isinstance(item, dict) and shown.tag == "List":
        content = html_page(_words(item.get("html")))
        words = (_words(item.get("title")), _words(item.get("body")), content.text)
        return Page(" ".join(filter(None, words)), content.links)
    if isinstance(item, dict):
        item = item.get(shown.text_key)
        if isinstance(item, list):  # a chat message in several parts
            item = " ".join(_words(p.get("text") if isinstance(p, dict) else p) for p in item)
    text = _words(item)
    if shown.format.startswith("base64"):
        with suppress(ValueError):
            text = base64.b64decode(text).decode(errors="replace")
    if shown.tag == "Markdown":
        text = _markdown().render(text[:MAX_CHARACTERS])
    return html_page(text) if shown.tag in MARKUP_TAGS else Page(text)


@cache
def _markdown() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt()


def _items(value: Any) -> list[Any]:
    return [x for item in value for x in _items(item)] if isinstance(value, list) else [value]


def _parsed(value: Any) -> Any:
    """A linked file, or a CSV import, holds lists and objects as text."""
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(value)
    return value


def _words(value: Any) -> str:
    return "" if value is None else str(value)
