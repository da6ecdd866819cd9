"""The words that annotators read in a task."""

from collections.abc import Mapping, Sequence
from typing import Any

from lxml import etree, html

from hlq_ls_plugin.studio.config import Shown
from hlq_ls_plugin.studio.tasks import field_in

TEXT_TAGS = ("Text", "HyperText", "Paragraphs", "Header", "Markdown")
MAX_CHARACTERS = 200_000  # of markup; far fewer of its words are embedded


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
