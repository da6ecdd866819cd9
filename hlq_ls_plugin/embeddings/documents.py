"""What is in a linked document: a PDF's text or pages, or a text file's characters."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from PIL import Image

from hlq_ls_plugin.embeddings.images import SIDE
from hlq_ls_plugin.embeddings.text import EMBEDDED_CHARACTERS, check_length
from hlq_ls_plugin.errors import Unusable
from hlq_ls_plugin.forms.markup import html_page

MAX_TEXT_PAGES = 100
DRAWN_PAGES = 3
MIN_LETTERS_PER_PAGE = 30  # with fewer, the text is a page number or a scanner's stamp

_PDFIUM = threading.Lock()  # PDFium must not run in two threads, even on different documents


def file_text(content: bytes) -> str:
    """Read as UTF-8, as Label Studio reads it."""
    check_length(content)
    return content.decode("utf-8-sig", errors="replace")


def document_text(content: bytes) -> str:
    """The text of a PDF or of a web page. It is empty for a scan."""
    opening = content[:1024]
    if b"%PDF-" in opening:
        return pdf_text(content)
    if b"\0" in opening or not (text := html_page(file_text(content)).text):
        raise Unusable("its document is neither a PDF nor a page with text")
    return text[:EMBEDDED_CHARACTERS]


def pdf_text(content: bytes) -> str:
    """The text of the first pages. It is empty for a scan."""
    texts: list[str] = []
    with _opened(content) as pdf:
        for index in range(min(len(pdf), MAX_TEXT_PAGES)):
            texts.append(" ".join(pdf[index].get_textpage().get_text_bounded().split()))
            if sum(map(len, texts)) >= EMBEDDED_CHARACTERS:
                break
    is_scan = all(sum(map(str.isalpha, text)) < MIN_LETTERS_PER_PAGE for text in texts)
    return "" if is_scan else "\n".join(texts)[:EMBEDDED_CHARACTERS]


def pdf_pages(content: bytes) -> list[Image.Image]:
    with _opened(content) as pdf:
        pages = [pdf[index] for index in range(min(len(pdf), DRAWN_PAGES))]
        bitmaps = [page.render(scale=2 * SIDE / max(page.get_size())) for page in pages]
        images = [bitmap.to_pil().convert("RGB").resize((SIDE, SIDE)) for bitmap in bitmaps]
        for bitmap in bitmaps:
            bitmap.close()
    return images


@contextmanager
def _opened(content: bytes) -> Iterator[Any]:
    import pypdfium2

    try:
        with _PDFIUM, pypdfium2.PdfDocument(content) as pdf:
            yield pdf
    except pypdfium2.PdfiumError:
        raise Unusable("its PDF is broken, or needs a password") from None
