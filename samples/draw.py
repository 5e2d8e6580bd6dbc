"""Draws screen.png, a window of a photo library, and cuts icon.png, one of its stars, out of it."""

import math
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

Shape = Callable[[ImageDraw.ImageDraw], None]

INK, FAINT, RULE, PANEL = "#1f2937", "#6b7280", "#e5e7eb", "#f3f4f6"
BLUE, AMBER, PALE = "#2563eb", "#f59e0b", "#d1d5db"
ICON_SIDE = 24
CANVAS = 192  # Shapes are drawn this large, then shrunk to smooth their edges.
STAR_X, FIRST_ROW_Y, ROW_HEIGHT = 548, 124, 52

# Name, description, the thumbnail's sky and ground, and whether it has a star.
ROWS = [
    ("harbour.png", "1920 x 1080, 2.4 MB", "#93c5fd", "#1e40af", False),
    ("dunes.tif", "4096 x 2730, 33 MB", "#fde68a", "#c2410c", True),
    ("glacier.jpg", "3000 x 2000, 1.8 MB", "#cffafe", "#0e7490", False),
    ("orchard.webp", "1600 x 1200, 410 kB", "#d9f99d", "#15803d", True),
    ("dusk.png", "2560 x 1440, 3.1 MB", "#f9a8d4", "#6b21a8", True),
]


def star(pen: ImageDraw.ImageDraw) -> None:
    corners = [(90 if step % 2 == 0 else 42, step * math.pi / 5) for step in range(10)]
    pen.polygon([(96 + r * math.sin(turn), 102 - r * math.cos(turn)) for r, turn in corners], 255)


def lens(pen: ImageDraw.ImageDraw) -> None:
    pen.ellipse((24, 24, 136, 136), outline=255, width=16)
    pen.line((118, 118, 168, 168), 255, 20)


def folder(pen: ImageDraw.ImageDraw) -> None:
    pen.rounded_rectangle((20, 36, 92, 90), 14, 255)
    pen.rounded_rectangle((20, 56, 172, 158), 14, 255)


def clock(pen: ImageDraw.ImageDraw) -> None:
    pen.ellipse((22, 22, 170, 170), outline=255, width=16)
    pen.line((96, 54, 96, 100, 128, 118), 255, 16, "curve")


def download(pen: ImageDraw.ImageDraw) -> None:
    pen.line((96, 26, 96, 116), 255, 16)
    pen.line((56, 82, 96, 122, 136, 82), 255, 16, "curve")
    pen.line((34, 124, 34, 160, 158, 160, 158, 124), 255, 16, "curve")


def stamp(screen: Image.Image, shape: Shape, x: int, y: int, color: str) -> None:
    cover = Image.new("L", (CANVAS, CANVAS))
    shape(ImageDraw.Draw(cover))
    screen.paste(color, (x, y), cover.reduce(CANVAS // ICON_SIDE))


def write(screen: Image.Image, text: str, x: int, y: int, size: int, color: str = INK) -> None:
    ImageDraw.Draw(screen).text((x, y), text, color, ImageFont.load_default(size), "lm")


def thumbnail(sky: str, ground: str) -> Image.Image:
    picture = Image.new("RGB", (208, 144), sky)
    pen = ImageDraw.Draw(picture)
    pen.ellipse((148, 20, 184, 56), "white")
    pen.polygon(
        [(0, 120), (64, 48), (116, 108), (148, 80), (208, 128), (208, 144), (0, 144)], ground
    )
    return picture.reduce(4)


def draw_frame(screen: Image.Image) -> None:
    pen = ImageDraw.Draw(screen)
    pen.rectangle((0, 0, 159, 399), PANEL)
    pen.rectangle((0, 0, 639, 47), INK)
    write(screen, "Photo library", 16, 24, 17, "white")
    pen.rounded_rectangle((420, 9, 623, 38), 6, "#374151")
    stamp(screen, lens, 426, 12, PALE)
    write(screen, "Search", 456, 24, 13, PALE)
    pen.rounded_rectangle((8, 62, 151, 97), 6, "#dbeafe")
    places = [("Albums", folder, BLUE), ("Recent", clock, FAINT), ("Imports", download, FAINT)]
    for index, (name, shape, color) in enumerate(places):
        stamp(screen, shape, 18, 68 + 42 * index, color)
        write(screen, name, 52, 80 + 42 * index, 14, color)
    write(screen, "Landscapes", 180, 82, 22)


def draw_rows(screen: Image.Image) -> None:
    for index, (name, description, sky, ground, starred) in enumerate(ROWS):
        y = FIRST_ROW_Y + ROW_HEIGHT * index
        ImageDraw.Draw(screen).line((180, y - 14, 623, y - 14), RULE)
        screen.paste(thumbnail(sky, ground), (180, y - 6))
        write(screen, name, 246, y + 3, 14)
        write(screen, description, 246, y + 22, 12, FAINT)
        stamp(screen, star, STAR_X, y, AMBER if starred else PALE)
        stamp(screen, download, 592, y, FAINT)


def main() -> None:
    here = Path(__file__).parent
    screen = Image.new("RGB", (640, 400), "white")
    draw_frame(screen)
    draw_rows(screen)
    screen.save(here / "screen.png", optimize=True)
    y = FIRST_ROW_Y + ROW_HEIGHT
    icon = screen.crop((STAR_X, y, STAR_X + ICON_SIDE, y + ICON_SIDE))
    icon.save(here / "icon.png", optimize=True)


if __name__ == "__main__":
    main()
