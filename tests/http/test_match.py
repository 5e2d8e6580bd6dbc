"""Whole score maps and the best hit of match, against a brute force."""

import numpy as np
import oracle
import pytest
from harness import check_problem, png
from oracle import HIGH_METHODS, LOW_METHODS, METHODS, Near
from pictures import DTYPES, noise, pattern, scene

every_method = pytest.mark.parametrize("method", METHODS)
TYPED_METHODS = [(m, dtype) for m in METHODS for dtype in DTYPES if (m, dtype[0]) != ("shd", "f")]


def check(daemon, method, image, template, mask=None, border="valid", roi=None, sent=None):
    """Checks the map and the best hit. `sent` replaces arguments, and must mean the same."""
    arguments = {"image": image, "template": template, "template_mask": mask} | (sent or {})
    arguments |= {"method": method, "border": border, "roi": roi}
    left, top, width, height = roi or (0, 0, image.shape[1], image.shape[0])
    region = image[top : top + height, left : left + width]
    expected = oracle.score_map(method, region, template, mask, border)
    tolerance = oracle.score_tolerance(method, expected)
    scores = daemon.call("match", **arguments, output="npy").array
    assert (scores.dtype, scores.shape) == (np.float64, expected.shape)
    assert abs(scores - expected).max() <= tolerance
    exact = image.itemsize <= 2
    if exact and method in ("ccorr", "ssd", "sad", "shd"):
        assert np.array_equal(scores, expected)

    best = daemon.measure("match", **arguments)[0]["best"]
    height, width = template.shape[:2]
    column = best["x"] - left + oracle.padding(border, width)[0]
    row = best["y"] - top + oracle.padding(border, height)[0]
    first_best = scores.argmax() if method in HIGH_METHODS else scores.argmin()
    assert abs(expected[row, column] - scores.flat[first_best]) <= 2 * tolerance
    if exact:
        assert (row, column) == divmod(first_best, scores.shape[1])
    windows, compared = oracle.windows(region, template, mask, border)
    assert best == {
        "x": best["x"],
        "y": best["y"],
        "width": width,
        "height": height,
        "center": [best["x"] + (width - 1) / 2, best["y"] + (height - 1) / 2],
        "score": Near(scores[row, column], 0 if exact else tolerance, 1),
        "difference": Near(abs(windows[row, column].astype(np.float64) - compared).mean()),
        "scale": 1,
        "angle": 0,
    }


def ragged_mask(rng, height, width):
    return rng.choice(np.array([0, 1, 255], np.uint8), (height, width))


@pytest.mark.parametrize(("method", "dtype"), TYPED_METHODS)
def test_maps(daemon, rng, method, dtype):
    for channels in 1, 3:
        image, template = noise(rng, dtype, 23, 41, channels), noise(rng, dtype, 5, 8, channels)
        image[10:20, 20:35] = 0
        check(daemon, method, image, template)
        check(daemon, method, image, template, ragged_mask(rng, 5, 8))


@every_method
@pytest.mark.parametrize("border", ["same", "full", "extend"])
def test_borders(daemon, rng, method, border):
    for dtype in "u8", "s16", "s32" if method == "shd" else "f32":
        image, template = noise(rng, dtype, 19, 27, 2), noise(rng, dtype, 5, 6, 2)
        check(daemon, method, image, template, border=border)
        check(daemon, method, image, template, ragged_mask(rng, 5, 6), border, (3, 2, 17, 11))


@every_method
@pytest.mark.parametrize(
    "size", [(1, 2), (2, 1), (9, 17), (31, 45), (3, 140), (70, 3), (70, 140)], ids=str
)
def test_template_sizes(daemon, rng, method, size):
    check(daemon, method, noise(rng, "u8", 70, 140), noise(rng, "u8", *size))


@pytest.mark.parametrize("method", ["ncc", "ccorr", "ssd", "sad", "shd"])
def test_a_template_of_one_pixel(daemon, rng, method):
    check(daemon, method, noise(rng, "u8", 9, 11), np.array([[77]], np.uint8))


@pytest.mark.parametrize(
    ("method", "dtype"), [pair for pair in TYPED_METHODS if pair[0][:2] != "cc"]
)
def test_an_exact_copy_scores_exactly(daemon, rng, method, dtype):
    image = noise(rng, dtype, 150, 301, 3)
    for mask in None, ragged_mask(rng, 21, 34):
        (found,) = daemon.measure(
            "match", image, template=image[117:138, 259:293], template_mask=mask, method=method
        )
        best = found["best"]
        assert (best["x"], best["y"], best["difference"]) == (259, 117, 0)
        assert best["score"] == (0 if method in LOW_METHODS else 1)


@pytest.mark.parametrize("method", ["zncc", "ccoeff", "ssd", "zssd", "zsad"])
@pytest.mark.parametrize(("dtype", "offset"), [("f32", 1e6), ("f64", 1e12), ("u32", 4e9)])
def test_faint_texture_over_a_large_offset(daemon, rng, method, dtype, offset):
    image = (offset + rng.integers(0, 8, (40, 50))).astype(DTYPES[dtype])
    check(daemon, method, image, image[7:23, 9:21])


@pytest.mark.parametrize(
    ("alias", "method"),
    [
        ("TM_CCOEFF_NORMED", "zncc"),
        ("TM_CCORR_NORMED", "ncc"),
        ("TM_CCOEFF", "ccoeff"),
        ("TM_CCORR", "ccorr"),
        ("TM_SQDIFF", "ssd"),
        ("tm_sqdiff_normed", "ssd_normed"),
        ("ZSAD", "zsad"),
        (None, "zncc"),
    ],
)
def test_other_names_of_methods(daemon, rng, alias, method):
    images = {"image": noise(rng, "u8", 12, 15), "template": noise(rng, "u8", 3, 4)}
    reply = daemon.call("match", **images, method=alias, output="npy")
    assert reply.array.shape == (10, 12)
    assert reply.body == daemon.call("match", **images, method=method, output="npy").body


@every_method
def test_alpha(daemon, rng, method):
    image, template = noise(rng, "u8", 20, 25, 4), noise(rng, "u8", 6, 7, 4)
    template[..., 3] = rng.choice([0, 100, 200], (6, 7))
    sent = {"image": png(image), "template": png(template)}
    colors, alpha = template[..., :3], template[..., 3]
    check(daemon, method, image[..., :3], colors, alpha == 200, sent=sent | {"template_mask": None})
    check(daemon, method, image[..., :3], colors, ragged_mask(rng, 6, 7), sent=sent)

    cover = alpha[..., None] / 255
    laid = np.floor(colors * cover + np.array([0x20, 0xA0, 0xFF]) * (1 - cover) + 0.5)
    sent["template_background"] = "20a0FF"
    check(daemon, method, image[..., :3], laid.astype(np.uint8), sent=sent)


def test_a_one_colour_icon_needs_a_background(daemon):
    shape = (pattern(8, 8) > 120).astype(np.uint8) * 255
    icon = png(np.dstack([np.zeros((8, 8, 3), np.uint8), shape]))
    screen = scene(255, np.dstack([255 - shape] * 3))
    daemon.call("match", screen, template=icon).check_error("flat_template", "template_background")
    best = daemon.measure("match", screen, template=icon, template_background="ffffff")[0]["best"]
    assert (best["x"], best["y"], best["score"]) == (20, 12, 1)


@pytest.mark.parametrize("dtype", ["u8", "u16", "f32"])
@pytest.mark.parametrize(("image_channels", "template_channels"), [(3, 1), (1, 3), (3, 3)])
def test_luma(daemon, rng, dtype, image_channels, template_channels):
    image = noise(rng, dtype, 20, 25, image_channels)
    template = noise(rng, dtype, 6, 7, template_channels)
    sent = {"image": image, "template": template}
    if image_channels == template_channels:
        sent["color"] = "gray"
    check(daemon, "ssd", oracle.luma(image), oracle.luma(template), sent=sent)


def test_roi_hides_a_better_match(daemon):
    image = scene(200, pattern(8, 8))
    check(daemon, "zncc", image, pattern(8, 8), roi=(1, 3, 24, 20))


def test_every_template_in_every_image(daemon, rng):
    images = [noise(rng, "u8", 40 + 9 * index, 90 - 7 * index) for index in range(4)]
    crops = [image[index : 2 * index + 5, 9 : 20 + index] for index, image in enumerate(images)]
    masks = [ragged_mask(rng, *crop.shape) for crop in crops]
    named = [(f"crop{index}.npy", crop) for index, crop in enumerate(crops)]
    results = daemon.call("match", images, template=named, template_mask=masks).results
    for index, (image, result) in enumerate(zip(images, results, strict=True)):
        own = result["match"][index]
        assert (own["template"], own["best"]["y"], own["best"]["score"]) == (
            named[index][0],
            index,
            1,
        )
        assert result["match"] == [
            daemon.measure("match", image, template=template, template_mask=mask)[0]
            for template, mask in zip(named, masks, strict=True)
        ]


def test_templates_fail_one_by_one(daemon):
    good = pattern(8, 8)
    templates = [np.zeros((4, 4), np.uint8), good, png(good)[:60], good.astype(np.uint16)]
    reply = daemon.call("match", [scene(200, good)] * 2, template=templates)
    assert reply.json["failed"] == 6
    for result in reply.results:
        flat, found, cut, wide = result["match"]
        check_problem(flat["error"], "flat_template")
        check_problem(cut["error"], "corrupt_image", "template")
        check_problem(wide["error"], "incompatible_images", "u8", "u16")
        assert (found["template"], found["best"]["score"]) == ("1", 1)


IMAGE, TEMPLATE = pattern(30, 20), pattern(6, 5)
REAL_IMAGE, REAL_TEMPLATE = IMAGE.astype(np.float32), TEMPLATE.astype(np.float32)


def spoiled(array, value):
    array = array.copy()
    array[0, 0] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ({"template": None}, "missing_image", ["template"]),
        ({"template": pattern(31, 2)}, "template_too_large", ["31x2", "30x20"]),
        ({"roi": (0, 0, 5, 9)}, "template_too_large", ["6x5", "5x9"]),
        ({"roi": (1, 0, 30, 9)}, "roi_outside_image", ["30x20"]),
        ({"template": TEMPLATE * 0 + 9}, "flat_template", ["ssd"]),
        ({"template": TEMPLATE * 0 + 9, "output": "npy"}, "flat_template", ["ssd"]),
        ({"template": TEMPLATE * 0, "method": "ncc"}, "flat_template", ["ssd"]),
        ({"template_mask": TEMPLATE * 0}, "flat_template", ["mask"]),
        ({"template_mask": pattern(5, 6)}, "incompatible_images", ["5x6", "6x5"]),
        ({"template_mask": [TEMPLATE] * 2}, "invalid_parameter", ["template_mask"]),
        ({"template_mask": b"junk"}, "unsupported_format", ["template_mask"]),
        ({"template": REAL_TEMPLATE}, "incompatible_images", ["u8", "f32"]),
        ({"template": np.dstack([TEMPLATE] * 2)}, "incompatible_images", ["channels"]),
        (
            {"image": REAL_IMAGE, "template": REAL_TEMPLATE, "method": "shd"},
            "incompatible_images",
            ["shd"],
        ),
        (
            {"image": spoiled(REAL_IMAGE, np.nan), "template": REAL_TEMPLATE},
            "non_finite_samples",
            ["NaN"],
        ),
        (
            {"image": REAL_IMAGE, "template": spoiled(REAL_TEMPLATE, np.inf)},
            "non_finite_samples",
            ["template"],
        ),
        ({"method": "best"}, "invalid_parameter", ["method", "zncc", "best"]),
        ({"border": "wrap"}, "invalid_parameter", ["border", "valid"]),
        ({"template_background": "white"}, "invalid_parameter", ["RRGGBB"]),
        ({"output": "npy", "image": [IMAGE] * 2}, "invalid_parameter", ["one image"]),
        ({"output": "npy", "template": [TEMPLATE] * 2}, "invalid_parameter", ["npy"]),
        ({"mask": IMAGE}, "unknown_parameter", ["mask"]),
        ({"alpha": "mask"}, "unknown_parameter", ["alpha"]),
        ({"nodata": 0}, "unknown_parameter", ["nodata"]),
    ],
)
def test_errors(daemon, arguments, code, words):
    reply = daemon.call("match", **{"image": IMAGE, "template": TEMPLATE} | arguments)
    reply.check_error(code, *words)


def test_samples_that_are_not_compared_may_be_nan(daemon):
    mask = spoiled(np.ones((5, 6), np.uint8), 0)
    sent = {"image": spoiled(REAL_IMAGE, np.nan), "template": spoiled(REAL_TEMPLATE, np.nan)}
    check(daemon, "zncc", REAL_IMAGE, REAL_TEMPLATE, mask, roi=(1, 0, 29, 20), sent=sent)
