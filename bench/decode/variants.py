"""One RGB picture, written in every format and variant that is read."""

import io
import struct
import zlib
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[Any]
Writer = Callable[[Pixels], bytes]
Change = Callable[[Pixels], Pixels]

# The first column and row of each of Adam7's passes, and the gaps between those that follow.
ADAM7 = [
    (0, 0, 8, 8),
    (4, 0, 8, 8),
    (0, 4, 4, 8),
    (2, 0, 4, 4),
    (0, 2, 2, 4),
    (1, 0, 2, 2),
    (0, 1, 1, 2),
]


def same(rgb: Pixels) -> Pixels:
    return rgb


def grey(rgb: Pixels) -> Pixels:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def grey_16(rgb: Pixels) -> Pixels:
    return rgb.astype(np.uint16) @ np.array([77, 150, 29], np.uint16)


def rgb_16(rgb: Pixels) -> Pixels:
    return rgb.astype(np.uint16) * 251


def real(rgb: Pixels) -> Pixels:
    return grey_16(rgb).astype(np.float32) / 65535


def column(rgb: Pixels) -> Pixels:
    """As many pixels, in a strip 8 wide, or as narrow as OpenCV's limit on a side allows."""
    width = max(8, rgb.size // 3_000_000 + 1)
    return rgb.reshape(-1, 3)[: rgb.size // 3 // width * width].reshape(-1, width, 3)


def row(rgb: Pixels) -> Pixels:
    strip = column(rgb)
    return strip.reshape(strip.shape[1], -1, 3)


def pillow(kind: str, mode: str = "RGB", change: Change = same, **options: Any) -> Writer:
    def write(rgb: Pixels) -> bytes:
        file = io.BytesIO()
        picture = Image.fromarray(change(rgb)).convert(mode, dither=Image.Dither.NONE)
        if mode == "RGBA":
            picture.putalpha(picture.getchannel("G"))
        picture.save(file, kind, **options)
        return file.getvalue()

    return write


def opencv(suffix: str, change: Change = same, *options: int) -> Writer:
    return lambda rgb: cv2.imencode(suffix, change(rgb), options)[1].tobytes()


def tiff(change: Change, **options: Any) -> Writer:
    def write(rgb: Pixels) -> bytes:
        file = io.BytesIO()
        tifffile.imwrite(file, change(rgb), **options)
        return file.getvalue()

    return write


def npy(change: Change) -> Writer:
    def write(rgb: Pixels) -> bytes:
        file = io.BytesIO()
        np.save(file, change(rgb))
        return file.getvalue()

    return write


def interlaced_png(rgb: Pixels) -> bytes:
    """Neither Pillow nor OpenCV writes these. Every row has the filter Sub."""
    rows = b""
    for x, y, x_gap, y_gap in ADAM7:
        filtered = np.diff(rgb[y::y_gap, x::x_gap], axis=1, prepend=np.uint8(0))
        rows += np.insert(filtered.reshape(len(filtered), -1), 0, 1, axis=1).tobytes()
    header = struct.pack(">2I5B", rgb.shape[1], len(rgb), 8, 2, 0, 0, 1)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND")
    )


def bmp(rgb: Pixels, bits: int, compression: int, table: bytes, pixels: bytes) -> bytes:
    header = (54 + len(table), 40, rgb.shape[1], len(rgb), 1, bits, compression)
    return b"BM" + struct.pack("<8xIIiiHHI20x", *header) + table + pixels


def bmp_565(rgb: Pixels) -> bytes:
    pixels = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR565).tobytes()
    return bmp(rgb, 16, 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F), pixels)


def bmp_fields(rgb: Pixels) -> bytes:
    pixels = cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA).tobytes()
    return bmp(rgb, 32, 3, struct.pack("<3I", 0xFF, 0xFF00, 0xFF0000), pixels)


def bmp_runs(rgb: Pixels) -> bytes:
    """Runs of 8 pixels, and an end mark after each row."""
    indexes = grey(rgb)[:, ::8]
    runs = np.pad(np.dstack([np.full_like(indexes, 8), indexes]), ((0, 0), (0, 1), (0, 0)))
    return bmp(rgb, 8, 1, np.random.default_rng(1).bytes(1024), runs.tobytes() + b"\0\1")


DEFLATE: dict[str, Any] = {"compression": "zlib", "predictor": True}
PLANES: dict[str, Any] = {"photometric": "rgb", "planarconfig": "separate"}

WRITERS: dict[str, Writer] = {
    "png": pillow("PNG"),
    "png-opencv": opencv(".png"),
    "png-grey": pillow("PNG", "L"),
    "png-16": opencv(".png", rgb_16),
    "png-1-bit": pillow("PNG", "1"),
    "png-4-bit": pillow("PNG", "P", lambda rgb: grey(rgb) // 16, bits=4),
    "png-palette": pillow("PNG", "P"),
    "png-color-key": pillow("PNG", transparency=(0, 0, 0)),
    "png-interlaced": interlaced_png,
    "png-column": pillow("PNG", change=column),
    "png-row": pillow("PNG", change=row),
    "jpeg": pillow("JPEG", quality=90),
    "jpeg-grey": pillow("JPEG", "L", quality=90),
    "jpeg-restarts": pillow("JPEG", quality=90, restart_marker_rows=1),
    "jpeg-progressive": pillow("JPEG", quality=90, progressive=True),
    "jpeg-cmyk": pillow("JPEG", "CMYK", quality=90),
    "tiff": pillow("TIFF"),
    "tiff-lzw": pillow("TIFF", compression="tiff_lzw"),
    "tiff-lzw-16": opencv(".tif", rgb_16),
    "tiff-packbits": pillow("TIFF", compression="packbits"),
    "tiff-deflate": tiff(same, **DEFLATE),
    "tiff-jpeg": pillow("TIFF", "YCbCr", compression="jpeg"),
    "tiff-fax": pillow("TIFF", "1", compression="group4"),
    "tiff-1-bit": pillow("TIFF", "1"),
    "tiff-palette": pillow("TIFF", "P"),
    "tiff-cmyk": pillow("TIFF", "CMYK"),
    "tiff-ycbcr": pillow("TIFF", "YCbCr"),
    "tiff-white-16": tiff(grey_16, photometric="miniswhite"),
    "tiff-big-endian-16": tiff(grey_16, byteorder=">"),
    "tiff-planes": tiff(lambda rgb: np.moveaxis(rgb, 2, 0), **PLANES, **DEFLATE),
    "tiff-tiles": tiff(same, tile=(256, 256)),
    "tiff-tiles-16": tiff(grey_16, tile=(256, 256), **DEFLATE),
    "tiff-float": tiff(real),
    "tiff-float-deflate": pillow("TIFF", "F", real, compression="tiff_adobe_deflate"),
    "tiff-column": tiff(column, rowsperstrip=1),
    "tiff-row": tiff(row, **DEFLATE),
    "webp": pillow("WEBP", method=0),
    "webp-alpha": pillow("WEBP", "RGBA", method=0),
    "webp-lossless": pillow("WEBP", lossless=True, method=1, quality=20),
    "bmp": pillow("BMP"),
    "bmp-grey": pillow("BMP", "L"),
    "bmp-palette": pillow("BMP", "P"),
    "bmp-1-bit": pillow("BMP", "1"),
    "bmp-565": bmp_565,
    "bmp-fields": bmp_fields,
    "bmp-runs": bmp_runs,
    "pnm": pillow("PPM"),
    "pnm-16": opencv(".ppm", rgb_16),
    "pnm-1-bit": pillow("PPM", "1"),
    "pnm-text": opencv(".pgm", grey, cv2.IMWRITE_PXM_BINARY, 0),
    "pnm-float": pillow("PPM", "F", real),
    "npy-fortran": npy(np.asfortranarray),
    "npy-big-endian": npy(lambda rgb: real(rgb).astype(">f4")),
    "npy-half": npy(lambda rgb: real(rgb).astype(np.float16)),
    "npy-bool": npy(lambda rgb: grey(rgb) > 127),
}
