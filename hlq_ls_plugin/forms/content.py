"""What annotators see of a task."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

from lxml import etree, html

from hlq_ls_plugin.forms.elements import VARIABLE, attribute

OBJECT_TAGS = {
    *("Text", "HyperText", "Paragraphs", "Header", "Markdown", "Image", "Audio", "AudioPlus"),
    *("Table", "Video", "TimeSeries", "Pdf", "List", "Chat"),
}
TEXT_TAGS = ("Text", "HyperText", "Paragraphs", "Header", "Markdown")
MAX_CHARACTERS = 200_000  # of markup; far fewer of its words are embedded


@dataclass(frozen=True)
class Shown:
    """A field of the task's data that annotators see."""

    tag: str
    field: str
    by_url: bool
    text_key: str  # of each paragraph


def shown_fields(elements: Sequence[Element]) -> tuple[Shown, ...]:
    shown = [
        Shown(
            element.tag,
            field,
            by_url=attribute(element, "valueType") == "url",
            text_key=attribute(element, "textKey") or "text",
        )
        for element in elements
        if element.tag in OBJECT_TAGS
        for field in VARIABLE.findall(element.get("value", ""))
    ]
    return tuple(dict.fromkeys(shown))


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


def text_in(data: Mapping[str, Any], fields: Sequence[Shown]) -> str:
    return "\n".join(_text(field_in(data, shown.field), shown) for shown in fields).strip()


def html_as_text(markup: str) -> str:
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True)
    page = etree.fromstring(markup[:MAX_CHARACTERS].encode(errors="replace") or b" ", parser)
    if page is None:
        return ""
    etree.strip_elements(page, "script", "style", with_tail=False)
    return " ".join(" ".join(page.itertext()).split())


def _text(value: Any, shown: Shown) -> str:
    if isinstance(value, list):
        return "\n".join(_text(item, shown) for item in value)
    if isinstance(value, dict):
        value = value.get(shown.text_key)
    text = "" if value is None else str(value)[:MAX_CHARACTERS]
    return html_as_text(text) if shown.tag == "HyperText" else text
