"""Writes the files that bench_decode is run on: make_files.py FOLDER."""

import sys
from pathlib import Path

import cv2
import numpy as np
import tifffile
from PIL import Image, ImageDraw, ImageFont
from skimage import data

WIDTH, HEIGHT = 1920, 1080


def photograph(name: str) -> Image.Image:
    return Image.open(Path(data.data_dir, name))


def mosaic() -> Image.Image:
    """Photographs at their own size, since scaling them up would make them easier to compress."""
    names = ["astronaut.png", "coffee.png", "chelsea.png", "rocket.jpg"]
    picture = Image.new("RGB", (WIDTH, HEIGHT))
    for row, y in enumerate(range(0, HEIGHT, 300)):
        for column, x in enumerate(range(0, WIDTH, 450)):
            picture.paste(photograph(names[(row + column) % 4]), (x, y))
    return picture


def screenshot() -> Image.Image:
    """A drawn desktop: a title bar, a side panel, smoothed text and one photograph."""
    picture = Image.new("RGB", (WIDTH, HEIGHT), "white")
    draw = ImageDraw.Draw(picture)
    draw.rectangle((0, 0, 300, HEIGHT), "#e8eaed")
    for y in range(48):
        draw.line((0, y, WIDTH, y), (40 + y, 60 + y, 120 + y))
    font = ImageFont.load_default(15)
    lines = Path(__file__).read_text().splitlines()
    for index, y in enumerate(range(60, HEIGHT - 20, 20)):
        draw.text((16, y), lines[-index][:32], "#1a4fa0", font)
        draw.text((330, y), lines[index], "#202124", font)
    picture.paste(photograph("chelsea.png"), (1400, 100))
    return picture


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    photo, screen = mosaic(), screenshot()
    grey = photo.convert("L")
    for name, picture in {
        "photo.png": photo,
        "photo-rgba.png": photo.convert("RGBA"),
        "photo-grey.png": grey,
        "photo-grey-256.png": grey.crop((100, 0, 356, 256)),
        "photo-64.png": photo.crop((200, 80, 264, 144)),
        "screen.png": screen,
        "screen-rgba.png": screen.convert("RGBA"),
        "screen-palette.png": screen.quantize(),
        "photo.bmp": photo,
        "photo-palette.bmp": grey,
        "photo.ppm": photo,
        "photo.tif": photo,
        "photo.webp": photo,
    }.items():
        picture.save(folder / name)
    cv2.imwrite(str(folder / "photo-opencv.png"), np.asarray(photo)[..., ::-1])
    cv2.imwrite(str(folder / "screen-opencv.png"), np.asarray(screen)[..., ::-1])
    deep = np.asarray(photo).astype(np.uint16) @ np.array([77, 150, 29], np.uint16)
    Image.fromarray(deep).save(folder / "photo-grey-16.png")
    photo.save(folder / "photo.jpg", quality=90)
    photo.save(folder / "photo-progressive.jpg", quality=90, progressive=True)
    photo.convert("CMYK").save(folder / "photo-cmyk.jpg", quality=90)
    photo.save(folder / "photo-lzw.tif", compression="tiff_lzw")
    screen.convert("1").save(folder / "screen-fax.tif", compression="group4")
    tifffile.imwrite(folder / "photo-tiles-16.tif", deep, tile=(256, 256), compression="zlib")
    screen.save(folder / "screen-lossless.webp", lossless=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
