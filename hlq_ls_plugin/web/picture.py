"""The map of the tasks as one PNG, so that a page stays light at any size."""

import base64
import colorsys
import io

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from hlq_ls_plugin.reporting.outcome import HUMAN, Outcome

WIDTH, HEIGHT, MARGIN = 1500, 840, 20
UNLABELLED = "#c8ccd4"
PALETTE = (
    *("#3b7dd8", "#f08c1f", "#2fa36b", "#d9485f", "#8d62c9"),
    *("#9a6b4a", "#e377c2", "#17b3c4", "#a8ad1f", "#4d5b73"),
)
MAX_RINGS = 4000


def colour(index: int) -> str:
    if index < len(PALETTE):
        return PALETTE[index] if index >= 0 else UNLABELLED
    channels = colorsys.hls_to_rgb(index * 0.618 % 1, 0.4 + 0.1 * (index % 3), 0.6)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def map_png(outcome: Outcome) -> str:
    """Base64 of a picture with a dot for each task, and a ring for each human label."""
    placed = np.flatnonzero(~np.isnan(outcome.place[:, 0]))
    span = np.array([WIDTH, HEIGHT]) - 2 * MARGIN
    x, y = (outcome.place[placed] * span + MARGIN).astype(int).T
    colours = [colour(index) for index in [*range(len(outcome.names)), -1]]
    fill = np.array([ImageColor.getrgb(name) for name in colours], np.uint8)[outcome.label[placed]]
    pixels = np.full((HEIGHT, WIDTH, 3), 255, np.uint8)
    reach = 3 if len(placed) < 5_000 else 2 if len(placed) < 30_000 else 1
    for dx, dy in np.argwhere(np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) <= reach):
        pixels[y + dy - reach, x + dx - reach] = fill
    image = Image.fromarray(pixels)
    pen, radius = ImageDraw.Draw(image), reach + 3
    human = np.flatnonzero(outcome.source[placed] == HUMAN)
    for i in human[:: len(human) // MAX_RINGS + 1]:
        box = (x[i] - radius, y[i] - radius, x[i] + radius, y[i] + radius)
        pen.ellipse(box, fill=tuple(fill[i]), outline="#1c2330", width=2)
    png = io.BytesIO()
    image.save(png, "PNG", compress_level=3)
    return base64.b64encode(png.getvalue()).decode()
