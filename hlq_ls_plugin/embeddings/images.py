"""Images, through any Hugging Face vision model."""

import io
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from PIL import Image, ImageOps

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.embeddings.encoder import loading
from hlq_ls_plugin.embeddings.pretrained import pretrained
from hlq_ls_plugin.errors import Unusable

MAX_PIXELS = 64_000_000
SIDE = 256
FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF")


def decode_image(content: bytes, side: int) -> Image.Image:
    """The image as an upright RGB square."""
    try:
        with Image.open(io.BytesIO(content), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.draft("RGB", (side, side))
            # On white, as a browser shows it: transparent pixels often hide black.
            upright = ImageOps.exif_transpose(image).convert("RGBA").resize((side, side))
            return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert(
                "RGB"
            )
    except Image.DecompressionBombError:
        raise Unusable(f"its image has more than {MAX_PIXELS:,} pixels") from None
    except (OSError, ValueError, SyntaxError):
        raise Unusable("its image is broken or of an unknown format") from None


class ImageEncoder:
    batch_size = 32

    def __init__(self, model: str) -> None:
        self._model, self.name = model, f"image {model}"

    def prepare(self, content: bytes) -> Image.Image:
        return decode_image(content, SIDE)

    def encode(self, prepared: Sequence[Image.Image]) -> Floats:
        processor, model = self._loaded
        pixels = processor(images=list(prepared), return_tensors="pt")["pixel_values"]
        pooled = model(pixel_values=pixels.to(model.device, model.dtype)).pooler_output
        return pooled.flatten(start_dim=1).float().cpu().numpy()

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        with loading(self._model, extra="images"):
            from transformers import AutoImageProcessor

            return AutoImageProcessor.from_pretrained(self._model), pretrained(self._model)
