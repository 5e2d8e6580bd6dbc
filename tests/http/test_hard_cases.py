"""Inputs on which widely used libraries give wrong answers."""

import math

import numpy as np
import pytest
from harness import check_problem, encode, png
from oracle import Near
from pictures import DTYPES, pattern, scene
from PIL import Image, PngImagePlugin

TEMPLATE = pattern(8, 8)
MASK = np.full((8, 8), 255, np.uint8)
MASK[:2, :2] = 0


def best(daemon, image, template, **arguments):
    hit = daemon.measure("match", image, template=template, **arguments)[0]["best"]
    return hit["x"], hit["y"], hit["score"]


def only(daemon, operation, samples, dtype=None, **arguments):
    (channel,) = daemon.measure(operation, np.array(samples, dtype, ndmin=2), **arguments)
    return channel


@pytest.mark.parametrize(("background", "method"), [(200, "zncc"), (0, "ncc")])
def test_a_mask_over_flat_windows(daemon, background, method):
    image, arguments = scene(background, TEMPLATE), {"template_mask": MASK, "method": method}
    assert best(daemon, image, TEMPLATE, **arguments) == (20, 12, 1)
    scores = daemon.call("match", image, template=TEMPLATE, **arguments, output="npy").array
    assert (abs(scores) <= 1).all()


def test_hidden_pixels_of_a_template_do_not_count(daemon):
    template = png(np.dstack([TEMPLATE & MASK, MASK]))
    assert best(daemon, scene(200, TEMPLATE), template) == (20, 12, 1)


def test_a_flat_template_is_no_hit(daemon):
    reply = daemon.call("match", pattern(32, 32), template=np.zeros((4, 4), np.uint8))
    reply.check_error("flat_template")


def test_white_on_white_differs_nowhere(daemon):
    image, template = np.full((100, 100), 255, np.uint8), np.full((25, 25), 255, np.uint8)
    assert best(daemon, image, template, method="ssd") == (0, 0, 0)
    assert not daemon.call(
        "match", image, template=template, method="ssd", output="npy"
    ).array.any()


def test_faint_texture_in_16_bits(daemon):
    image = 60000 + pattern(64, 64).astype(np.uint16) % 8
    assert best(daemon, image, image[12:28, 20:36]) == (20, 12, 1)


def test_the_far_corner_of_a_bright_screen(daemon):
    assert best(daemon, scene(245, TEMPLATE, 1900, 1060, 1920, 1080), TEMPLATE) == (1900, 1060, 1)


def test_a_correlation_past_32_bits(daemon):
    white = np.full((300, 300), 255, np.uint8)
    assert best(daemon, white, white, method="ccorr") == (0, 0, 5852250000)


def test_an_oversized_template_spares_the_next(daemon):
    reply = daemon.call("match", TEMPLATE, template=[scene(200, TEMPLATE), TEMPLATE])
    first, second = reply.results[0]["match"]
    check_problem(first["error"], "template_too_large", "32x32", "8x8")
    assert (second["best"]["score"], reply.json["failed"]) == (1, 1)


def test_difference_tells_a_dimmed_copy(daemon):
    dim = TEMPLATE // 2
    hit = daemon.measure("match", scene(200, dim), template=2 * dim)[0]["best"]
    assert (hit["x"], hit["y"], hit["score"], hit["difference"]) == (20, 12, 1, dim.mean())


def test_the_first_maximum_is_first_in_row_order(daemon):
    image = np.zeros((2, 2048), np.uint8)
    image[0, 1500] = image[1, 3] = 9
    assert only(daemon, "minmax", image)["max_locations"] == [[1500, 0]]


def test_samples_that_are_not_finite(daemon):
    found = only(daemon, "stats", [np.nan, 2, np.inf])
    assert (found["min"], found["max"], found["non_finite"]) == (2, 2, 2)


@pytest.mark.parametrize(
    ("samples", "mask"), [([np.nan] * 3, None), ([1.0, 2, 3], np.zeros((1, 3), np.uint8))]
)
def test_nothing_left(daemon, samples, mask):
    found = only(daemon, "stats", samples, mask=mask)
    assert [found[name] for name in ("count", "sum", "min", "max", "mean", "std")] == [0, 0] + [
        None
    ] * 4
    found = only(daemon, "minmax", samples, mask=mask)
    assert (found["count"], found["min"], found["max_locations"]) == (0, None, [])


def test_a_minimum_at_the_top_of_the_type(daemon):
    found = only(daemon, "minmax", np.full((5, 5), 255, np.uint8))
    assert (found["min"], found["min_locations"], found["min_count"]) == (255, [[0, 0]], 25)


def test_deviation_over_a_large_offset(daemon):
    assert only(daemon, "stats", 1e7 + np.arange(4), np.float32)["std"] == Near(math.sqrt(1.25))


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_constant_image_has_no_deviation(daemon, dtype):
    assert only(daemon, "stats", np.full((333, 777), 101.1), DTYPES[dtype])["std"] == 0


def test_a_sum_that_a_double_cannot_hold(daemon):
    found = only(daemon, "stats", np.full((2049, 2047), 65535, np.uint16))
    assert found["sqr_sum"] == 18013844463026175


def test_the_top_of_the_range_is_counted(daemon):
    assert (
        sum(only(daemon, "histogram", [0, 254, 255, 255], np.uint8, range=(0, 255))["counts"]) == 4
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_value_on_an_edge(daemon, dtype):
    assert (
        only(daemon, "histogram", [50], DTYPES[dtype], bins=22, range=(0, 100))["counts"][11] == 1
    )


def test_bins_over_a_whole_signed_type(daemon):
    assert only(daemon, "histogram", [-32768, -1, 0, 32767], np.int16, bins=2)["counts"] == [2, 2]


def test_a_count_that_a_float_cannot_hold(daemon):
    assert only(daemon, "histogram", np.zeros((4097, 4097), np.uint8))["counts"][0] == 16785409


@pytest.mark.parametrize("x", range(18))
def test_a_roi_at_any_alignment(daemon, x):
    image = scene(0, np.full((8, 16), 9, np.uint8), x, 3, 48, 16)
    counts = only(daemon, "histogram", image, roi=(x, 3, 16, 8))["counts"]
    assert (counts[9], sum(counts)) == (128, 128)


def test_nodata_is_compared_in_the_type_of_the_image(daemon):
    found = only(daemon, "stats", [43, 43, -3.4e38], np.float32, nodata="-3.4e38")
    assert (found["count"], found["mean"]) == (2, 43)


def test_transparent_pixels_do_not_darken_the_mean(daemon):
    image = png(np.array([[(255, 0, 0, 255), (0, 0, 0, 0)]], np.uint8))
    assert [channel["mean"] for channel in daemon.measure("stats", image, alpha="mask")] == [
        255,
        0,
        0,
    ]


@pytest.mark.parametrize("has_gamma", [False, True])
def test_16_bit_samples_are_the_stored_ones(daemon, has_gamma):
    chunks = PngImagePlugin.PngInfo()
    if has_gamma:
        chunks.add(b"gAMA", (45455).to_bytes(4, "big"))
    file = png(np.array([[256, 511, 4095, 65535]], np.uint16), pnginfo=chunks)
    assert (b"gAMA" in file) == has_gamma
    assert daemon.measure("profile", file, axis="columns") == [{"values": [256, 511, 4095, 65535]}]


def test_a_photograph_taken_sideways_is_measured_upright(daemon):
    picture = Image.fromarray(scene(0, np.full((8, 8), 255, np.uint8), 0, 0, 16, 8))
    exif = Image.Exif()
    exif[0x0112] = 6
    (result,) = daemon.call("profile", encode(picture, "JPEG", exif=exif, quality=100)).results
    assert [result["image"][name] for name in ("width", "height", "orientation")] == [8, 16, 6]
    assert result["profile"] == [{"values": [255] * 8 + [0] * 8}]


def test_no_ink_is_white(daemon):
    file = encode(Image.new("CMYK", (8, 8), (0, 0, 0, 0)), "JPEG")
    assert [channel["min"] for channel in daemon.measure("minmax", file)] == [255] * 3


@pytest.mark.parametrize("file_format", ["JPEG", "PNG"])
def test_half_a_file_is_no_picture(daemon, file_format):
    file = encode(Image.fromarray(pattern(64, 64)), file_format)
    daemon.call("stats", file[: len(file) // 2]).check_error("corrupt_image", file_format)
