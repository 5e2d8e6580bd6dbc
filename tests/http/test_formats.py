"""Files from other writers give their true values: public test suites, Pillow and NumPy."""

import io
import json
import struct

import numpy as np
import pytest
from harness import ROOT, npy
from PIL import Image, ImageOps

PUBLIC = ROOT.parent / "shared/formats"
ORIENTATION_TAG = 0x112
NODATA_TAG = 42113


def public_files():
    if not PUBLIC.is_dir():
        reason = f"the public test images are not in {PUBLIC}"
        return [pytest.param(None, None, marks=pytest.mark.skip(reason=reason))]
    expected = json.loads((PUBLIC / "expected.json").read_text())
    return [pytest.param(name, facts, id=name) for name, facts in expected.items()]


def saved(picture, kind, **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def noise(rng, mode):
    """An odd size, so that rows need padding and tiles are cut."""
    if mode in ("I;16", "I", "F"):
        dtype = {"I;16": np.uint16, "I": np.int32, "F": np.float32}[mode]
        return Image.fromarray(rng.uniform(0, 65535, (23, 37)).astype(dtype))
    picture = Image.fromarray(rng.integers(1, 256, (23, 37, 4), np.uint8))
    return picture.convert(mode) if "A" in mode else picture.convert("RGB").convert(mode)


def as_pillow_reads(file):
    picture = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    return np.asarray(picture.convert({"1": "L", "P": "RGB", "CMYK": "RGB"}.get(picture.mode)))


def check_samples(daemon, file, expected, tolerance=0, **parameters):
    """Compares every sample, and returns the description of the image."""
    reference = np.ascontiguousarray(expected)
    reference = reference.astype(reference.dtype.newbyteorder("="))
    reply = daemon.call("stats", file, **parameters)
    (result,) = reply.results
    channels = np.atleast_3d(reference).shape[2]
    image = result["image"]
    assert (image["height"], image["width"], image["channels"]) == (*reference.shape[:2], channels)
    if channels in (2, 4):  # A file's alpha does not compare with an array's band.
        reference = saved(Image.fromarray(reference), "TIFF")
    differences = daemon.measure("compare", file, reference=reference, **parameters)
    assert max(channel["linf"] for channel in differences) <= tolerance
    return image


@pytest.mark.parametrize(("name", "facts"), public_files())
def test_public_file(daemon, name, facts):
    file = (PUBLIC / name).read_bytes()
    reply = daemon.post("stats", file)
    if facts.get("refuse"):
        assert reply.json["code"] in ("corrupt_image", "unsupported_format")
        return
    if facts.get("may_refuse"):
        assert reply.status == 200 or reply.json["code"] == "unsupported_format"
        return
    image = reply.results[0]["image"]
    assert image["format"] == name.split("/")[0]
    for key in ("width", "height", "channels", "dtype"):
        assert image[key] == facts[key]
    corner = daemon.post(
        "stats", file, roi=[0, 0, (image["width"] + 2) // 3, (image["height"] + 1) // 2]
    )
    for found, key in ((reply, "mean"), (corner, "corner_mean")):
        means = [channel["mean"] for channel in found.results[0]["stats"]]
        assert means == pytest.approx(facts[key], rel=1e-9, abs=facts["tolerance"])


WRITTEN = [
    *[("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")],
    *[("JPEG", mode, {"progressive": on}) for mode in ("L", "RGB", "CMYK") for on in (False, True)],
    *[
        ("TIFF", mode, {"compression": compression})
        for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16", "I", "F")
        for compression in ("raw", "tiff_lzw")
    ],
    ("TIFF", "1", {"compression": "group4"}),
    ("TIFF", "RGB", {"compression": "jpeg"}),
    *[("WEBP", mode, {"lossless": on}) for mode in ("RGB", "RGBA") for on in (False, True)],
    *[("BMP", mode, {}) for mode in ("P", "RGB")],
    *[("PPM", mode, {}) for mode in ("1", "L", "RGB", "F")],
]


@pytest.mark.parametrize(("kind", "mode", "options"), WRITTEN, ids=str)
def test_file_from_pillow(daemon, rng, kind, mode, options):
    file = saved(noise(rng, mode), kind, **options)
    is_jpeg = "JPEG" in (kind, options.get("compression", "").upper())
    image = check_samples(daemon, file, as_pillow_reads(file), tolerance=int(is_jpeg))
    assert image["format"] == {"PPM": "pnm"}.get(kind, kind.lower())
    daemon.post("stats", file[: len(file) // 2]).check_error("corrupt_image", "cut off")


@pytest.mark.parametrize("places", [(2, 1, 0), (0, 1, 2), (3, 2, 1), (1, 3, 0)], ids=str)
def test_bmp_with_its_bytes_in_any_order(daemon, rng, places):
    stored = rng.integers(0, 256, (150, 301, 4), np.uint8)
    header = struct.pack("<8xIIiiHHI20x", 66, 40, 301, 150, 1, 32, 3)
    masks = struct.pack("<3I", *(0xFF << 8 * place for place in places))
    file, expected = b"BM" + header + masks + stored.tobytes(), stored[::-1, :, list(places)]
    check_samples(daemon, file, expected)
    check_samples(daemon, file, expected, color="gray")


@pytest.mark.parametrize("dtype", ["u1", "i1", ">u2", "<i2", "<u4", ">i4", ">f4", "<f8", "f2", "?"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_array_from_numpy(daemon, rng, dtype, order):
    array = np.asarray(rng.uniform(-30, 100, (9, 14, 3)).clip(0).astype(dtype), order=order)
    check_samples(daemon, array, array.astype({"f2": "f4", "?": "u1"}.get(dtype, dtype)))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_orientation(daemon, rng, kind, orientation):
    picture, exif = noise(rng, "RGB"), Image.Exif()
    exif[ORIENTATION_TAG] = orientation
    stored = as_pillow_reads(saved(picture, kind))
    upright = as_pillow_reads(saved(Image.fromarray(stored), "PNG", exif=exif))
    file, tolerance = saved(picture, kind, exif=exif), int(kind == "JPEG")
    assert check_samples(daemon, file, upright, tolerance)["orientation"] == orientation
    check_samples(daemon, file, stored, tolerance, orientation="stored")


def test_pages_of_a_tiff(daemon, rng):
    pages = [noise(rng, mode) for mode in ("L", "RGB", "I;16")]
    file = saved(pages[0], "TIFF", save_all=True, append_images=pages[1:])
    for index, page in enumerate(pages):
        assert check_samples(daemon, file, np.asarray(page), page=index)["pages"] == 3
    daemon.post("stats", file, page=3).check_error("invalid_parameter", "3 pages")


def test_nodata_tag(daemon):
    picture = Image.fromarray(np.float32([[43, 43, -9999]]))
    file = saved(picture, "TIFF", tiffinfo={NODATA_TAG: "-9999"})
    (channel,) = daemon.measure("stats", file)
    assert (channel["count"], channel["mean"]) == (2, 43)
    assert daemon.measure("stats", file, nodata="none")[0]["count"] == 3


def test_refusals_say_what_to_do(daemon, rng):
    gif = saved(noise(rng, "P"), "GIF")
    daemon.post("stats", gif).check_error("unsupported_format", "GIF", "PNG")
    wide = npy(np.zeros((2, 2), np.int64))
    daemon.post("stats", wide).check_error("unsupported_format", "int64", "astype")
