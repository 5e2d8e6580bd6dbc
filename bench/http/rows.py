"""The requests that are timed."""

import io
from collections.abc import Callable
from dataclasses import dataclass

from PIL import Image

from bench.decode.make_files import mosaic
from bench.http.requests import Request, multipart

RAW_SIZE = "?width=1920&height=1080"
TEMPLATE_BOX = (200, 80, 264, 144)
STORED_TARGETS = {"stored-minmax": "80,000; 150 µs", "stored-match": "14,000; 250 µs"}


@dataclass
class Row:
    request: Request
    target: float  # The least ratio to the baseline that a GPU should give.


def encode(picture: Image.Image, file_format: str) -> bytes:
    file = io.BytesIO()
    picture.save(file, file_format, quality=90)
    return file.getvalue()


def match_row(image: bytes, source: Image.Image, target: float, query: str = "") -> Row:
    parts = {"image": image, "template": encode(source.crop(TEMPLATE_BOX), "PNG")}
    return Row(multipart(f"/v1/match{query}", parts.items()), target)


def histogram_row(image: bytes, target: float, query: str = "") -> Row:
    return Row(Request(f"/v1/histogram{query}", image), target)


def make_rows() -> dict[str, Row]:
    """From a 1080p mosaic of photographs, and a template of 64 by 64 pixels cut out of it."""
    color = mosaic()
    grey = color.convert("L")
    png, jpeg = encode(color, "PNG"), encode(color, "JPEG")
    return {
        "histogram-raw": histogram_row(grey.tobytes(), 3.5, RAW_SIZE),
        "histogram-small-png": histogram_row(encode(grey.crop((100, 0, 356, 256)), "PNG"), 2),
        "histogram-png": histogram_row(png, 3),
        "histogram-jpeg": histogram_row(jpeg, 1.4),
        "histogram-jpeg-fast": histogram_row(jpeg, 6, "?jpeg=fast"),
        "match-raw": match_row(grey.tobytes(), grey, 30, RAW_SIZE),
        "match-png": match_row(png, color, 14),
        "match-jpeg": match_row(jpeg, color, 30),
        "match-jpeg-fast": match_row(jpeg, color, 100, "?jpeg=fast"),
    }


def make_stored_rows(store: Callable[[bytes], str]) -> dict[str, Request]:
    """The grey mosaic and its template, by the ids that `store` gives for their files."""
    grey = mosaic().convert("L")
    image, template = store(encode(grey, "PNG")), store(encode(grey.crop(TEMPLATE_BOX), "PNG"))
    return {
        "stored-minmax": Request(f"/v1/minmax?image_id={image}"),
        "stored-match": Request(f"/v1/match?image_id={image}&template_id={template}"),
    }
