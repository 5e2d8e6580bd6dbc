"""The requests that are timed."""

import io
from collections.abc import Callable

from PIL import Image

from bench.decode.make_files import mosaic
from bench.http.requests import Request, multipart

RAW_SIZE = "?width=1920&height=1080"
TEMPLATE_BOX = (200, 80, 264, 144)
STORED_ROWS = ("stored-minmax", "stored-match")


def encode(picture: Image.Image, file_format: str) -> bytes:
    file = io.BytesIO()
    picture.save(file, file_format, quality=90)
    return file.getvalue()


def match(image: bytes, source: Image.Image, query: str = "") -> Request:
    parts = {"image": image, "template": encode(source.crop(TEMPLATE_BOX), "PNG")}
    return multipart(f"/v1/match{query}", parts.items())


def histogram(image: bytes, query: str = "") -> Request:
    return Request(f"/v1/histogram{query}", image)


def make_rows() -> dict[str, Request]:
    """From a 1080p mosaic of photographs, and a template of 64 by 64 pixels cut out of it."""
    color = mosaic()
    grey = color.convert("L")
    png, jpeg = encode(color, "PNG"), encode(color, "JPEG")
    return {
        "histogram-raw": histogram(grey.tobytes(), RAW_SIZE),
        "histogram-small-png": histogram(encode(grey.crop((100, 0, 356, 256)), "PNG")),
        "histogram-png": histogram(png),
        "histogram-jpeg": histogram(jpeg),
        "histogram-jpeg-fast": histogram(jpeg, "?jpeg=fast"),
        "match-raw": match(grey.tobytes(), grey, RAW_SIZE),
        "match-png": match(png, color),
        "match-jpeg": match(jpeg, color),
        "match-jpeg-fast": match(jpeg, color, "?jpeg=fast"),
    }


def make_stored_rows(store: Callable[[bytes], str]) -> dict[str, Request]:
    """The grey mosaic and its template, by the ids that `store` gives for their files."""
    grey = mosaic().convert("L")
    image, template = store(encode(grey, "PNG")), store(encode(grey.crop(TEMPLATE_BOX), "PNG"))
    return {
        "stored-minmax": Request(f"/v1/minmax?image_id={image}"),
        "stored-match": Request(f"/v1/match?image_id={image}&template_id={template}"),
    }
