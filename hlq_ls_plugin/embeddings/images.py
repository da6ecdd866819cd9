"""Images, and anything that can be drawn as a few of them, through a Hugging Face vision model."""

import io
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.batches import batches
from hlq_ls_plugin.embeddings.encoder import group_means
from hlq_ls_plugin.embeddings.models import Model
from hlq_ls_plugin.errors import Unusable

MAX_PIXELS = 64_000_000
SIDE = 256
IMAGES_PER_BATCH = 32
FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF", "AVIF", "ICO")


def decode_image(content: bytes, side: int) -> Image.Image:
    """The image as an upright RGB square."""
    try:
        with Image.open(io.BytesIO(content), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.draft("RGB", (side, side))
            upright = _eight_bit(ImageOps.exif_transpose(image))
            square = upright.convert("RGBA").resize((side, side))
            # On white, as a browser shows it: transparent pixels often hide black.
            white = Image.new("RGBA", square.size, "white")
            return Image.alpha_composite(white, square).convert("RGB")
    except Image.DecompressionBombError:
        raise Unusable(f"its image has more than {MAX_PIXELS:,} pixels") from None
    except (OSError, ValueError, SyntaxError, RuntimeError, EOFError):
        raise Unusable("its image is broken or of an unknown format") from None


def as_jpeg(content: bytes, side: int) -> bytes:
    """The square of `decode_image`, as a file of our own making."""
    jpeg = io.BytesIO()
    decode_image(content, side).save(jpeg, "JPEG")
    return jpeg.getvalue()


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion turns every grey level above 255 into white."""
    if not image.mode.startswith(("I", "F")):
        return image
    levels = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    # 16-bit levels are scaled as a browser scales them. Wider ones have no agreed range.
    black, white = (0, 65_535) if ";16" in image.mode else (levels.min(), levels.max())
    return Image.fromarray(np.rint((levels - black) / (white - black or 1) * 255).astype(np.uint8))


def still_image(content: bytes) -> list[Image.Image]:
    return [decode_image(content, SIDE)]


class ImageEncoder:
    """A file's vector is the mean over the pictures that `draw` makes of it."""

    batch_size = IMAGES_PER_BATCH

    def __init__(
        self, model: str, draw: Callable[[bytes], list[Image.Image]] = still_image
    ) -> None:
        self._vision, self._draw = _vision_model(model), draw

    @property
    def name(self) -> str:
        model = self._vision.model
        return f"{self._draw.__name__} {model.name} {model.revision}"

    def prepare(self, content: bytes) -> list[Image.Image]:
        return self._draw(content)

    def encode(self, prepared: Sequence[list[Image.Image]]) -> Floats:
        images = [image for file in prepared for image in file]
        vectors = [self._vision.encode(batch) for batch in batches(images, IMAGES_PER_BATCH)]
        return group_means(np.concatenate(vectors), [[1] * len(file) for file in prepared])


class _VisionModel:
    def __init__(self, name: str) -> None:
        self.model = Model(name, extra="images")

    def encode(self, images: Sequence[Image.Image]) -> Floats:
        processor, network, has_pooler = self._loaded
        inputs = processor(images=list(images), return_tensors="pt")
        inputs = inputs.to(device=network.device, dtype=network.dtype)
        # A model of both images and text, such as CLIP, would want text too if it were called.
        output = getattr(network, "get_image_features", network)(**inputs)
        if not hasattr(output, "last_hidden_state"):
            vectors = output
        elif has_pooler and output.get("pooler_output") is not None:
            vectors = output.pooler_output
        elif (states := output.last_hidden_state).ndim == 4:
            vectors = states.mean(dim=(2, 3))  # a feature map
        elif hasattr(getattr(network, "embeddings", None), "cls_token"):
            vectors = states[:, 0]
        else:
            vectors = states.mean(dim=1)
        return vectors.flatten(start_dim=1).float().cpu().numpy()

    @cached_property
    def _loaded(self) -> tuple[Any, Any, bool]:
        with self.model.loading():
            from transformers import AutoImageProcessor

            processor = AutoImageProcessor.from_pretrained(self.model.name, **self.model.pinned)
            network, missing = self.model.network()
            # Missing weights are drawn at random on each load. A classifier has no pooler.
            if needed := sorted(name for name in missing if "pooler" not in name):
                raise ValueError(f"its files lack {len(needed)} weights, such as {needed[0]}")
            if hasattr(network.config, "mask_ratio"):
                network.config.mask_ratio = 0.0  # a masked autoencoder hides random patches
            return processor, network, not missing


_vision_model = cache(_VisionModel)  # loaded once, for images, videos and scans alike
