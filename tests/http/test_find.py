"""Finding objects: hits, poses, the pyramid, subpixel and pictures."""

import base64
import io
import json
import math

import numpy as np
import oracle
import pytest
from harness import ROOT, check_problem, png
from numpy.lib.stride_tricks import sliding_window_view
from oracle import Near
from pictures import noise, pattern, scene
from PIL import Image

T = pattern(8, 8)


def find(daemon, image, template, **arguments):
    (entry,) = daemon.measure("match", image, template=template, **arguments)
    return entry


def corners(entry):
    return [(hit["x"], hit["y"]) for hit in entry["hits"]]


def picture(reply):
    assert (reply.status, reply.headers["Content-Type"]) == (200, "image/png"), reply.body[:300]
    return np.asarray(Image.open(io.BytesIO(reply.body)))


class Waves:
    """A smooth texture with a value at every point, so that it can be drawn exactly at any pose."""

    def __init__(self, rng):
        self.steps = rng.uniform(0.1, 0.9, 30) * np.exp(2j * np.pi * rng.random(30))
        self.phases = rng.uniform(0, 2 * np.pi, 30)

    def draw(self, width, height, center=None, angle=0, scale=1):
        x, y = center or ((width - 1) / 2, (height - 1) / 2)
        rows, columns = np.mgrid[:height, :width]
        points = (columns - x + 1j * (rows - y)) * np.exp(1j * math.radians(angle)) / scale
        return 128 + 8 * np.sin((points[..., None] * self.steps).real + self.phases).sum(-1)


def as_u8(array):
    return array.round().clip(0, 255).astype(np.uint8)


def test_hits_come_only_when_asked_for(daemon):
    image = scene(200, T)
    assert set(find(daemon, image, T)) == {"template", "best"}
    found = find(daemon, image, T, threshold=0.9)
    assert (found["hits"], found["truncated"]) == ([found["best"]], False)
    missed = find(daemon, image, T[::-1].copy(), threshold=0.9)
    assert (missed["hits"], missed["truncated"]) == ([], False) and missed["best"]["score"] < 0.9
    ranked = find(daemon, image, T, max_hits=3)
    assert (len(ranked["hits"]), ranked["truncated"]) == (3, False)


def test_copies_in_opposite_corners(daemon):
    image = scene(200, T, 0, 0)
    image[24:, 24:] = T
    assert corners(find(daemon, image, T, threshold=1)) == [(0, 0), (24, 24)]
    for max_hits in 1, 2:
        found = find(daemon, image, T, threshold=1, max_hits=max_hits)
        assert (len(found["hits"]), found["truncated"]) == (max_hits, max_hits == 1)


def test_each_hit_has_its_own_difference(daemon):
    live = T // 2 * 2
    image = scene(200, live, 2, 20)
    image[3:11, 20:28] = live // 2
    found = find(daemon, image, live, threshold=1, roi=(1, 2, 30, 29))
    assert corners(found) == [(20, 3), (2, 20)]
    assert [hit["difference"] for hit in found["hits"]] == [(live // 2).mean(), 0]


def test_max_overlap_is_inclusive(daemon):
    image, template = np.zeros((1, 12), np.uint8), np.zeros((1, 5), np.uint8)
    for max_overlap, step in (0, 5), (0.249, 4), (None, 3), (0.25, 3), (1, 1):
        found = find(daemon, image, template, method="ssd", threshold=0, max_overlap=max_overlap)
        assert corners(found) == [(x, 0) for x in range(0, 8, step)]


def test_a_flat_4k_image(daemon):
    image, template = np.full((2160, 3840), 77, np.uint8), np.full((16, 16), 77, np.uint8)
    found = find(daemon, image, template, method="ssd", threshold=0)
    assert (corners(found), found["truncated"]) == ([(10 * n, 0) for n in range(100)], True)


def test_the_most_hits(daemon):
    image = np.tile(pattern(4, 4), (101, 100))
    found = find(daemon, image, pattern(4, 4), threshold=1, max_hits=10000)
    assert corners(found) == [(4 * x, 4 * y) for y in range(100) for x in range(100)]
    assert found["truncated"]


def test_a_thousand_templates_at_several_scales(daemon, rng):
    icons = list(noise(rng, "u8", 1000, 6, 6))
    image = noise(rng, "u8", 20, 40)
    image[2:8, 3:9] = icons[17]
    image[5:17, 20:32] = np.asarray(Image.fromarray(icons[998]).resize((12, 12), Image.BILINEAR))
    entries = daemon.measure("match", image, template=icons, scales="1:2:0.25", threshold=0.95)
    found = [
        (index, hit["x"], hit["y"], hit["scale"])
        for index, entry in enumerate(entries)
        for hit in entry["hits"]
    ]
    assert found == [(17, 3, 2, 1), (998, 20, 5, 2)]


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("dtype", ["u8", "s16", "u32", "f64"])
def test_right_angles_are_exact(daemon, rng, dtype, turns):
    template, mask = noise(rng, dtype, 5, 8, 3), np.ones((5, 8), np.uint8)
    mask[:2, :3] = 0
    turned = np.rot90(template * mask[..., None].astype(template.dtype), turns)
    height, width = turned.shape[:2]
    best = find(daemon, scene(7, turned), template, template_mask=mask, angles="0:270:90")["best"]
    assert best == {
        "x": 20,
        "y": 12,
        "width": width,
        "height": height,
        "center": [20 + (width - 1) / 2, 12 + (height - 1) / 2],
        "score": 1,
        "difference": 0,
        "scale": 1,
        "angle": 90 * turns,
    }


def test_a_quarter_turn(daemon):
    for angles, angle in ("0:270:90", 90), ("180:-270:-90", 90), ("-270,0", -270), ("450", 450):
        best = find(daemon, scene(200, np.rot90(T)), T, angles=angles)["best"]
        assert (best["angle"], best["center"], best["score"]) == (angle, [23.5, 15.5], 1)


def resize_weights(old, new):
    """A row for each new pixel: areas if the side shrinks, and else linear interpolation."""
    if new <= old:
        return np.repeat(np.eye(old), new, 0).reshape(new, old, old).mean(1)
    places = (np.arange(new) + 0.5) * old / new - 0.5
    return np.stack([np.interp(places, np.arange(old), row) for row in np.eye(old)], 1)


@pytest.mark.parametrize("scale", [0.3, 0.5, 0.77, 1.1, 1.5, 2, 3.3])
def test_scaling(daemon, rng, scale):
    template, image = noise(rng, "f64", 11, 14), noise(rng, "f64", 40, 50)
    down, across = (resize_weights(side, int(side * scale + 0.5)) for side in template.shape)
    expected = oracle.score_map("ssd", image, down @ template @ across.T)
    reply = daemon.call("match", image, template=template, scales=scale, method="ssd", output="npy")
    assert reply.array == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("angle", [1, 30, 45, 100, -135, 200.5])
def test_turning_masks_the_corners(daemon, angle):
    """Interpolation is exact on a slope, so only the ground in the corners could differ."""
    rows, columns = np.mgrid[:60, :60]
    points = (columns - 29.5 + 1j * (rows - 29.5)) * np.exp(1j * math.radians(angle))
    inside = (abs(points.real) <= 15) & (abs(points.imag) <= 10)
    image = np.where(inside, 1000 + 3 * points.real + 7 * points.imag, -5000)
    template = 1000 + 3 * (columns[:20, :30] - 14.5) + 7 * (rows[:20, :30] - 9.5)
    best = find(daemon, image, template, angles=angle, method="ssd")["best"]
    assert best["center"] == [29.5, 29.5] and best["difference"] < 0.01
    assert best["width"] == pytest.approx(inside.any(0).sum(), abs=2)
    assert best["height"] == pytest.approx(inside.any(1).sum(), abs=2)


def test_a_mask_of_thin_strokes_survives_turning(daemon, rng):
    waves, mask = Waves(rng), np.zeros((41, 41), np.uint8)
    mask[::8], mask[:, ::8] = 1, 1
    image, template = as_u8(waves.draw(80, 80, (40, 38), 33, 0.7)), as_u8(waves.draw(41, 41))
    best = find(daemon, image, template, template_mask=mask, scales=0.7, angles="0:90:3")["best"]
    assert (best["center"], best["angle"]) == ([40, 38], 33)


def test_ties_go_to_the_first_pose_listed(daemon):
    template = np.minimum(T, np.rot90(T, 2))
    image = scene(200, template)
    for angles in [180, 0], [0, 180]:
        found = find(daemon, image, template, angles=angles, threshold=0.99)
        assert [hit["angle"] for hit in found["hits"]] == angles[:1]


def test_ranges_are_as_if_listed(daemon, rng):
    waves = Waves(rng)
    image, template = as_u8(waves.draw(71, 71, scale=1.3)), as_u8(waves.draw(30, 30))
    for scales in "1:1.3:0.1", "1.3:1:-0.1", "0.5, 1.1:1.35:0.1", "[1.3]":
        assert find(daemon, image, template, scales=scales)["best"]["scale"] == 1.3


def test_poses_that_cannot_be_scored_are_skipped(daemon):
    assert find(daemon, scene(200, T), T, scales=[100, 0.01, 1])["best"]["scale"] == 1
    assert find(daemon, T, T.repeat(2, 0).repeat(2, 1), scales=[1, 0.5])["best"]["score"] == 1
    reply = daemon.call("match", scene(200, T), template=[T, T[:4, :4]], scales=[5, 6])
    too_large, answered = reply.results[0]["match"]
    check_problem(too_large["error"], "template_too_large", "8x8", "32x32")
    assert "best" in answered and reply.json["failed"] == 1
    reply = daemon.call("match", scene(200, T), template=T, scales=0.1, threshold=0.5)
    reply.check_error("flat_template", "scale 0.1", "1x1")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"threshold": "high"}, ["threshold", "high"]),
        ({"max_hits": 10001}, ["10000"]),
        ({"max_overlap": 25}, ["max_overlap", "0 to 1"]),
        ({"scales": "0"}, ["scales", "0.01"]),
        ({"scales": "100,200"}, ["scales", "factors"]),
        ({"scales": "1:2"}, ["from:to:step"]),
        ({"angles": "1,,2"}, ["angles"]),
        ({"angles": "0:90:0"}, ["step of 0"]),
        ({"angles": "90:0:5"}, ["step of 5", "90"]),
        ({"angles": "0:360:1e-300"}, ["4096"]),
        ({"angles": "0:359:1", "scales": "1:2.1:0.1"}, ["4320", "4096"]),
        ({"angles": "0,90", "method": "sad"}, ["sad", "zncc"]),
        ({"angles": "0,90", "output": "heatmap"}, ["2 poses"]),
        ({"template": [T, T], "output": "heatmap"}, ["one template"]),
        ({"image": [T, T], "output": "overlay"}, ["one image"]),
    ],
    ids=lambda value: ",".join(value),
)
def test_refusals(daemon, arguments, words):
    reply = daemon.call("match", **{"image": scene(200, T), "template": T} | arguments)
    reply.check_error("invalid_parameter", *words)


def test_the_most_poses(daemon):
    poses = {"scales": "1:1.15:0.01", "angles": "-37.5:90:0.5"}
    assert find(daemon, np.rot90(T), T, **poses, threshold=1)["hits"][0]["score"] == 1


def test_the_pyramid_agrees_on_a_screenshot(daemon):
    screen = np.asarray(Image.open(ROOT / "samples/screen.png"))[100:330, 170:]
    text, rule = screen[18:56, 74:150], screen[40:80, 380:450]
    for method in "zncc", "ssd", "zsad":
        arguments = {"template": [text, rule], "method": method, "color": "gray", "max_hits": 1}
        exhaustive = daemon.measure("match", screen, **arguments, roi=(0, 0, 470, 100))
        pyramid = daemon.measure(
            "match", screen, **arguments, roi=(0, 0, 470, 100), search="pyramid"
        )
        assert pyramid == exhaustive


@pytest.mark.parametrize("border", ["valid", "same"])
def test_the_pyramid_agrees_on_turned_objects(daemon, rng, border):
    waves = Waves(rng)
    image = as_u8(np.hstack([waves.draw(75, 71, None, angle) for angle in (359, 47, 181)]))
    arguments = {"angles": "0:355:5", "threshold": 0.8, "border": border, "roi": (3, 1, 221, 69)}
    template = as_u8(waves.draw(45, 41))
    exhaustive = find(daemon, image, template, **arguments)
    assert sorted(hit["angle"] for hit in exhaustive["hits"]) == [0, 45, 180]
    assert find(daemon, image, template, **arguments, search="pyramid") == exhaustive


def test_the_pyramid_searches_in_full_for_what_shrinking_erases(daemon, rng):
    checks = (np.indices((48, 48)).sum(0) % 2 * 200).astype(np.uint8)
    image = as_u8(Waves(rng).draw(200, 150))
    image[91:139, 33:81] = checks
    for template, method in (checks, "zncc"), (np.full((48, 48), 100, np.uint8), "ssd"):
        arguments = {"method": method, "max_hits": 5}
        exhaustive = find(daemon, image, template, **arguments)
        assert find(daemon, image, template, **arguments, search="pyramid") == exhaustive


def test_a_blob_between_pixels(daemon):
    def blob(side, x, y):
        rows, columns = np.mgrid[:side, :side]
        return as_u8(255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 18))

    for angles in None, "-10:10:5":
        best = find(daemon, blob(48, 20.3, 25.6), blob(17, 8, 8), subpixel="true", angles=angles)
        assert math.dist(best["best"]["center"], (20.3, 25.6)) < 0.05


def test_subpixel_leaves_what_it_cannot_improve(daemon):
    flat = np.full((8, 8), 9, np.uint8)
    for image, template, method in (scene(200, T), T, "zncc"), (scene(200, flat), flat, "ssd"):
        plain = find(daemon, image, template, method=method)
        assert find(daemon, image, template, method=method, subpixel="true") == plain
    assert find(daemon, scene(9, flat), T, subpixel="true")["best"]["center"] == [3.5, 3.5]


def test_subpixel_along_one_row(daemon):
    def signal(places):
        return np.exp(-((places[None] / 4) ** 2))

    best = find(
        daemon, signal(np.arange(60) - 31.25), signal(np.arange(21) - 10.0), subpixel="true"
    )
    assert best["best"]["center"] == [Near(31.25, 0.02, 1), 0]


@pytest.mark.parametrize(("angles", "center_limit"), [(None, 0.05), ("-30:30:3", 0.2)])
def test_subpixel_in_noise(daemon, rng, angles, center_limit):
    errors = []
    for _ in range(8):
        waves, center = Waves(rng), tuple(rng.uniform(28, 36, 2))
        angle = rng.uniform(-30, 30) if angles else 0
        image = as_u8(0.8 * waves.draw(64, 64, center, angle) + rng.normal(20, 3, (64, 64)))
        best = find(daemon, image, as_u8(waves.draw(32, 32)), angles=angles, subpixel="true")[
            "best"
        ]
        errors.append((math.dist(best["center"], center), best["angle"] - angle))
    center_error, angle_error = np.sqrt(np.square(errors).mean(0))
    assert center_error <= center_limit and angle_error <= 0.3


def test_json_takes_lists_and_booleans(daemon):
    files = {"image": scene(200, np.rot90(T)), "template": T}
    body = {name: base64.b64encode(png(array)).decode() for name, array in files.items()}
    body |= {"angles": [0, 90], "scales": "1:2:1", "subpixel": True, "threshold": 0.9}
    reply = daemon.post("analyze", json.dumps(body).encode(), "application/json", ops="match,stats")
    assert [hit["angle"] for hit in reply.results[0]["match"][0]["hits"]] == [90]


def test_overlay(daemon, rng):
    image = noise(rng, "u8", 120, 200, 3) // 2
    templates = [image[40:60, 30:50].copy(), image[70:100, 140:170].copy()]
    arguments = {"template": templates, "output": "overlay", "roi": (10, 10, 180, 100)}
    drawn = picture(daemon.call("match", image, **arguments, threshold=0.9))
    changed = (drawn != image).any(-1)
    assert changed[39, 30:50].all() and changed[70:100, 170].all()
    assert tuple(drawn[39, 40]) != tuple(drawn[80, 170]), "each template has its own colour"
    assert not changed[42:58, 32:48].any() and not changed[:, 90:130].any()
    assert np.array_equal(picture(daemon.call("match", image, **arguments)), drawn)
    assert np.array_equal(picture(daemon.call("match", image, **arguments, threshold=2)), image)
    arguments["template"] = [templates[0], np.zeros_like(templates[0])]
    daemon.call("match", image, **arguments).check_error("flat_template")


@pytest.mark.parametrize(
    ("dtype", "offset", "unit"), [("u2", 3000, 2), ("f4", -1, 1e-3), ("i4", 0, 1e6)]
)
def test_overlay_stretches_deep_samples(daemon, rng, dtype, offset, unit):
    plain = Waves(rng).draw(150, 100)
    image = (offset + unit * plain).astype(dtype)
    image[90, 140] = np.nan if dtype == "f4" else np.iinfo(dtype).max
    reply = daemon.call(
        "match", image, template=image[20:40, 10:30], roi=(0, 0, 60, 60), output="overlay"
    )
    shown = picture(reply)[:80, 70:, 0]
    assert shown.std() > 35 and np.corrcoef(shown.flat, plain[:80, 70:].flat)[0, 1] > 0.99


@pytest.mark.parametrize(("method", "sign"), [("zncc", 1), ("ssd", -1)])
def test_heatmap_is_brighter_where_the_score_is_better(daemon, rng, method, sign):
    image = Waves(rng).draw(70, 50).astype(np.uint16)
    arguments = {"template": image[20:32, 30:45], "method": method}
    scores = sign * daemon.call("match", image, **arguments, output="npy").array
    brightness = picture(daemon.call("match", image, **arguments, output="heatmap")) @ [3, 6, 1]
    assert brightness.shape == scores.shape and brightness[20, 30] == brightness.max()
    assert np.corrcoef(brightness.flat, scores.flat)[0, 1] > 0.98


def test_heatmap_of_equal_scores(daemon):
    shown = picture(daemon.call("match", np.zeros((9, 10), np.uint8), template=T, output="heatmap"))
    assert shown.shape == (2, 3, 3) and (shown == shown[0, 0]).all()


def test_hits_in_a_screenshot_are_the_best_peaks_of_its_map(daemon, rng):
    """Flat windows under a mask are where a search that ranks by estimates has most doubts."""
    image = np.asarray(Image.open(ROOT / "samples/screen.png").convert("L"))
    for height, width in rng.integers(6, 20, (30, 2)):
        asked = {"template": noise(rng, "u8", height, width)}
        asked["template_mask"] = noise(rng, "u8", height, width) // 80
        scores = np.load(io.BytesIO(daemon.call("match", image, **asked, output="npy").body))
        around = sliding_window_view(np.pad(scores, 1, constant_values=-2), (3, 3)).max((2, 3))
        peaks, expected = np.where(scores == around, scores, -2), []
        for _ in range(30):
            y, x = np.unravel_index(peaks.argmax(), peaks.shape)
            expected.append((x, y))
            peaks[max(y - height + 1, 0) : y + height, max(x - width + 1, 0) : x + width] = -2
        assert corners(find(daemon, image, **asked, max_hits=30, max_overlap=0)) == expected
