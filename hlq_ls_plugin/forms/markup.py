"""The words of an HTML page, and the files that it shows."""

import mimetypes
import re
from dataclasses import dataclass
from typing import Any

from lxml import etree, html

MAX_MARKUP_CHARACTERS = 10_000_000  # inline images make a page long
LINK_KINDS = {
    "img": "image",
    "video": "video",
    "audio": "audio",
    "embed": "document",
    "iframe": "document",
    "object": "document",
}
TINY = re.compile(r"[012](px)?")  # the side of a tracking pixel or a spacer

Link = tuple[str, str]  # its kind and its address


@dataclass(frozen=True)
class Page:
    text: str
    links: tuple[Link, ...] = ()


def html_page(markup: str) -> Page:
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True)
    root = etree.fromstring(markup[:MAX_MARKUP_CHARACTERS].encode(errors="replace") or b" ", parser)
    if root is None:
        return Page("")
    etree.strip_elements(root, "script", "style", with_tail=False)
    links = filter(None, map(_link, root.iter(*LINK_KINDS)))
    return Page(" ".join(" ".join(root.itertext()).split()), tuple(dict.fromkeys(links)))


def _link(element: Any) -> Link | None:
    candidates = [element.get("src"), element.get("data"), *element.xpath("./source/@src")]
    address = str(next(filter(None, candidates), "")).strip()
    if not address or any(TINY.fullmatch(element.get(side, "")) for side in ("width", "height")):
        return None
    kind = LINK_KINDS[element.tag]
    if kind == "document":  # these elements can show any kind of file
        extension = "." + re.split(r"[?#]", address)[0].rpartition(".")[2].lower()
        family = (element.get("type") or mimetypes.types_map.get(extension, "")).partition("/")[0]
        kind = family if family in LINK_KINDS.values() else kind
    return kind, address
