"""The requests that are timed."""

import io
from collections.abc import Callable
from dataclasses import dataclass

from PIL import Image

from bench.decode.make_files import mosaic

BOUNDARY = "------------------------pixgauge5f0c2b9d71e3a648"
RAW_SIZE = "?width=1920&height=1080"
TEMPLATE_BOX = (200, 80, 264, 144)
STORED_TARGETS = {"stored-minmax": "80,000; 150 µs", "stored-match": "14,000; 250 µs"}


@dataclass
class Row:
    path: str
    body: bytes
    target: float = 0  # The least ratio to the baseline that a GPU should give.
    content_type: str = "application/octet-stream"


def encode(picture: Image.Image, file_format: str) -> bytes:
    file = io.BytesIO()
    picture.save(file, file_format, quality=90)
    return file.getvalue()


def match_row(image: bytes, source: Image.Image, target: float, query: str = "") -> Row:
    parts = {"image": image, "template": encode(source.crop(TEMPLATE_BOX), "PNG")}
    head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="%s"\r\n\r\n'
    body = b"".join((head % name).encode() + content + b"\r\n" for name, content in parts.items())
    body += f"--{BOUNDARY}--\r\n".encode()
    return Row(f"/v1/match{query}", body, target, f"multipart/form-data; boundary={BOUNDARY}")


def make_rows() -> dict[str, Row]:
    """From a 1080p mosaic of photographs, and a template of 64 by 64 pixels cut out of it."""
    color = mosaic()
    grey = color.convert("L")
    png, jpeg = encode(color, "PNG"), encode(color, "JPEG")
    return {
        "histogram-raw": Row(f"/v1/histogram{RAW_SIZE}", grey.tobytes(), 3.5),
        "histogram-small-png": Row(
            "/v1/histogram", encode(grey.crop((100, 0, 356, 256)), "PNG"), 2
        ),
        "histogram-png": Row("/v1/histogram", png, 3),
        "histogram-jpeg": Row("/v1/histogram", jpeg, 1.4),
        "histogram-jpeg-fast": Row("/v1/histogram?jpeg=fast", jpeg, 6),
        "match-raw": match_row(grey.tobytes(), grey, 30, RAW_SIZE),
        "match-png": match_row(png, color, 14),
        "match-jpeg": match_row(jpeg, color, 30),
        "match-jpeg-fast": match_row(jpeg, color, 100, "?jpeg=fast"),
    }


def make_stored_rows(store: Callable[[bytes], str]) -> dict[str, Row]:
    """The grey mosaic and its template, by the ids that `store` gives for their files."""
    grey = mosaic().convert("L")
    image, template = store(encode(grey, "PNG")), store(encode(grey.crop(TEMPLATE_BOX), "PNG"))
    return {
        "stored-minmax": Row(f"/v1/minmax?image_id={image}", b""),
        "stored-match": Row(f"/v1/match?image_id={image}&template_id={template}", b""),
    }
