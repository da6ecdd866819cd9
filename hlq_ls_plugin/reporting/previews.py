"""A task's content in a line of plain text, and its first image as a thumbnail."""

from collections.abc import Collection
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from hlq_ls_plugin.embeddings.images import as_jpeg
from hlq_ls_plugin.errors import HlqError
from hlq_ls_plugin.forms.config import Form
from hlq_ls_plugin.forms.content import (
    TEXT_TAGS,
    Shown,
    addresses_in,
    one_for_each_element,
    page_in,
    value_in,
)
from hlq_ls_plugin.forms.controls import Data
from hlq_ls_plugin.studio.media import STORAGE_SCHEMES, Media

MAX_CHARACTERS = 280
THUMBNAIL_SIDE = 96


def text_in(form: Form, data: Data) -> str:
    """Each field gets an equal share of the room, so that a long one cannot hide the others."""
    texts = [" ".join(_words(shown, data).split()) for shown in one_for_each_element(form.shown)]
    texts = list(filter(None, texts))
    room = max(MAX_CHARACTERS // max(len(texts), 1), 40)
    return "\n".join(text if len(text) <= room else f"{text[:room]}…" for text in texts[:8])


def image_in(form: Form, data: Data) -> str | None:
    images = (a for shown in form.shown if shown.tag == "Image" for a in addresses_in(data, shown))
    return next(images, None)


def is_held_by(address: str, hosts: Collection[str]) -> bool:
    """Whether the file is inside its task, with Label Studio, or on one of `hosts`."""
    try:
        parts = urlsplit(address)
    except ValueError:
        return False
    if parts.scheme in ("data", *STORAGE_SCHEMES) or not (parts.scheme or parts.netloc):
        return True
    is_plain = parts.scheme in ("", "http", "https") and set(parts.netloc).isdisjoint("@\\")
    return is_plain and any(name in hosts for name in (parts.hostname, parts.netloc.lower()))


def thumbnail(media: Media, task_id: int, address: str) -> bytes | None:
    """Always a JPEG of our own making, whatever the file was."""
    try:
        return as_jpeg(media.download(task_id, address), THUMBNAIL_SIDE)
    except HlqError:
        return None


def _words(shown: Shown, data: Data) -> str:
    if shown.tag in TEXT_TAGS and not shown.by_url:
        return page_in(data, shown).text[: 10 * MAX_CHARACTERS]
    if shown.tag == "Table" and not shown.by_url:
        value = value_in(data, shown.template)
        pairs = value.items() if isinstance(value, dict) else None
        return ", ".join(f"{k}: {v}" for k, v in pairs) if pairs else str(value or "")
    # Only the file's name: the rest of an address can hold a signature.
    files = [a.partition("?")[0] for a in addresses_in(data, shown) if not a.startswith("data:")]
    return PurePosixPath(files[0]).name if files else ""
