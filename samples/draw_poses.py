"""Draws screen-hidpi.png, screen.png at 150%, and tray.png, in which part.png lies three times."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

FINE = 8  # Parts are drawn this many times too large, then shrunk to smooth their edges.
BELT, METAL = 50, 190

# The centre of each part, and its angle.
PARTS = [(78.25, 70.625, 17.4), (226.75, 92.125, 131.0), (140.5, 171.875, 283.6)]


def bracket() -> Image.Image:
    cover = Image.new("L", (80 * FINE, 64 * FINE))
    pen = ImageDraw.Draw(cover)
    for box in (6, 6, 74, 32), (6, 6, 32, 58):
        pen.rounded_rectangle([FINE * edge for edge in box], 6 * FINE, 255)
    for x, y, radius in (19, 19, 7), (62, 19, 4), (19, 47, 4):
        pen.ellipse([FINE * edge for edge in (x - radius, y - radius, x + radius, y + radius)], 0)
    return cover


def photograph(width: int, height: int, parts: list[tuple[float, float, float]]) -> Image.Image:
    picture, cover = Image.new("L", (width * FINE, height * FINE), BELT), bracket()
    for x, y, angle in parts:
        placed = Image.new("L", picture.size)
        placed.paste(cover)
        middle = (cover.width / 2, cover.height / 2)
        shift = (round(FINE * (x + 0.5) - middle[0]), round(FINE * (y + 0.5) - middle[1]))
        placed = placed.rotate(angle, Image.Resampling.BILINEAR, center=middle, translate=shift)
        picture.paste(METAL, mask=placed)
    sharp = np.asarray(picture.filter(ImageFilter.GaussianBlur(FINE / 2)).reduce(FINE))
    noise = np.random.default_rng(width).normal(0, 2, sharp.shape)
    return Image.fromarray((sharp + noise).round().astype(np.uint8))


def main() -> None:
    here = Path(__file__).parent
    screen = Image.open(here / "screen.png").resize((960, 600), Image.Resampling.HAMMING)
    screen.save(here / "screen-hidpi.png", optimize=True)
    photograph(80, 64, [(39.5, 31.5, 0)]).save(here / "part.png", optimize=True)
    photograph(320, 240, PARTS).save(here / "tray.png", optimize=True)


if __name__ == "__main__":
    main()
