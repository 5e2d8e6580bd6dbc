"""Writes the first inputs of a fuzz target: seeds.py TARGET FOLDER."""

import base64
import io
import json
import struct
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

import numpy as np
import tifffile
from PIL import Image

PIXELS = np.random.default_rng(1).integers(0, 256, (5, 7, 4), np.uint8)


def saved(mode: str, kind: str, pixels: Any = PIXELS, **options: Any) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).convert("RGB").convert(mode).save(file, kind, **options)
    return file.getvalue()


def npy() -> Iterator[bytes]:
    for dtype in ("u1", ">i2", "<f2", ">f8", "?", "i8", "u1,u1"):
        for version, array in (((1, 0), PIXELS), ((3, 0), PIXELS[..., 0].T)):
            file = io.BytesIO()
            np.lib.format.write_array(file, array.astype(dtype), version)
            yield file.getvalue()


def bmp() -> Iterator[bytes]:
    yield from (saved(mode, "BMP") for mode in ("1", "L", "RGB", "RGBA"))
    runs = b"\3\1\0\0\0\2\1\1\0\3\1\0\1\0\0\1"
    for bits, compression, pixels in ((8, 1, runs), (4, 2, runs), (16, 3, bytes(24))):
        header = struct.pack("<8xIIiiHHI20x", 66, 40, 4, 3, 1, bits, compression)
        yield b"BM" + header + struct.pack("<3I", 0xF800, 0x7E0, 0x1F) + pixels


def pnm() -> Iterator[bytes]:
    yield from (saved(mode, "PPM") for mode in ("1", "L", "RGB"))
    yield b"P1 # comment\n3 2 010\n1 1 0\n"
    yield b"P3\n1 2\n1000\n1 2 3 999 0 7\n"
    yield b"P7\nWIDTH 2\nHEIGHT 1\nDEPTH 2\nMAXVAL 999\nTUPLTYPE GRAY_ALPHA\nENDHDR\n" + bytes(8)
    yield b"Pf\n2 1\n-1.0\n" + bytes(8)


def tiff() -> Iterator[bytes]:
    for mode in ("1", "P", "LA", "CMYK", "YCbCr", "F"):
        for compression in ("raw", "packbits", "tiff_lzw"):
            yield saved(mode, "TIFF", compression=compression)
    yield saved("1", "TIFF", compression="group4")
    yield saved("YCbCr", "TIFF", compression="jpeg")
    layouts: list[dict[str, Any]] = [
        {"tile": (16, 16), "photometric": "rgb"},
        {"planarconfig": "separate", "photometric": "miniswhite", "rowsperstrip": 2},
        {"bigtiff": True, "photometric": "minisblack", "extratags": [(42113, "s", 0, "-1")]},
    ]
    for layout in layouts:
        file = io.BytesIO()
        tifffile.imwrite(file, PIXELS[:3].astype("f2"), metadata=None, **layout)
        yield file.getvalue()
    file = io.BytesIO()
    tifffile.imwrite(
        file,
        iter([PIXELS[..., 0].astype("u2"), None]),  # The second tile is left out.
        shape=(5, 20),
        dtype="u2",
        tile=(16, 16),
        compression="zlib",
        predictor=True,
        extratags=[(42113, "s", 0, "7", False)],
    )
    yield file.getvalue()


def jpeg() -> Iterator[bytes]:
    exif = Image.Exif()
    exif[0x112] = 6
    for mode in ("L", "RGB", "CMYK"):
        for progressive in (False, True):
            yield saved(mode, "JPEG", progressive=progressive, optimize=True, exif=exif)


def jpeg_scan() -> Iterator[bytes]:
    for mode in ("L", "RGB"):
        yield saved(mode, "JPEG", quality=100)
        yield saved(mode, "JPEG", optimize=True, subsampling=0, restart_marker_blocks=1)
        for rows in (0, 1):  # Long enough to be walked in parts.
            yield saved(mode, "JPEG", np.tile(PIXELS, (12, 9, 1)), restart_marker_rows=rows)


def jpeg_blocks() -> Iterator[bytes]:
    yield from jpeg_scan()
    yield saved("CMYK", "JPEG", quality=98, optimize=True)


def png() -> Iterator[bytes]:
    """The recipes of png.c: width, height, kind, chunk size, flags, then the data."""
    for kind in range(15):
        yield bytes([70, 40, kind, 0, 0]) + PIXELS.tobytes()[:-1]
    yield bytes([7, 19, 0, 2, 1]) + zlib.compress(b"\4abcdabcd\3aaaabbbb" * 10)[2:-4]


def multipart() -> Iterator[bytes]:
    picture = saved("L", "PPM")
    parts = [
        b'name="image"; filename="a \\"b\\".pgm"\r\nContent-Type: image/x-pgm\r\n\r\n' + picture,
        b"name=template\r\nContent-Transfer-Encoding: base64\r\n\r\n" + base64.b64encode(picture),
        b'name="threshold"\r\n\r\n0.9',
    ]
    body = b"".join(b"--B\r\nContent-Disposition: form-data; " + part + b"\r\n" for part in parts)
    yield b" boundary=B\n" + body + b"--B--\r\n"
    yield b'boundary="B"; charset=utf-8\npreamble\n' + body.replace(b"\r", b"") + b"--B--"
    part = b"--B\r\nContent-Disposition: form-data; name=image\r\n\r\n"
    yield b"boundary=B\n" + part + b"|~\r\n-|" + part[1:] + b"|~\r\n|" + part + b"~|~\r|\n--B--"


def parameters() -> Iterator[bytes]:
    picture = base64.b64encode(saved("L", "PPM")).decode()
    for operation, form in (
        ("minmax", "max_locations=3&roi=0,0,1,1&color=gray&alpha=mask&nodata=-3.4e38"),
        ("minmax", "width=5&height=1&channels=bgr&dtype=u8&stride=15"),
        ("histogram", "bins=64&range=0,255&last_bin=open&outliers=clamp&orientation=stored"),
        ("histogram", "edges=0,1.5,9&page=0"),
        ("stats", "percentiles=2,50,99.9&nodata=none"),
        ("profile", "axis=columns&reduce=max"),
        ("compare", "tolerance=2&peak=255"),
        ("match", "method=TM_CCOEFF_NORMED&threshold=0.9&max_hits=5&max_overlap=0.5&border=same"),
        ("match", "scales=0.5:2:0.25&angles=0,90&search=pyramid&subpixel=true"),
        ("match", "template_background=ff8800&output=heatmap"),
        ("analyze", "ops=minmax,histogram,stats&bins=8"),
    ):
        yield f"{operation}\n{form}".encode()
        members: dict[str, Any] = {"image": [f"data:image/x-pgm;base64,{picture}"]}
        members |= {"match": {"template": picture}, "compare": {"reference": picture}}.get(
            operation, {}
        )
        members |= {name: value.split(",") for name, value in parse_qsl(form)}
        yield f"{operation}\n{json.dumps(members)}".encode()
    yield b'stats\n{"image": ["AA\\/\\u002B\\nAA==", ""], "m\\u0061sk": "_-AA"}'
    yield b'match\n\xef\xbb\xbf{"threshold": 0.5, "subpixel": true, "scales": [1, 2e0], "a": null}'


TARGETS = [npy, bmp, pnm, tiff, jpeg, jpeg_blocks, jpeg_scan, png, multipart, parameters]


def main(target: str, folder: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    make = {function.__name__: function for function in TARGETS}[target]
    for index, seed in enumerate(make()):
        Path(folder, f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
