"""Searches large enough that a GPU shares work between templates, and screens before it scores."""

import numpy as np
import pytest

WIDTH, HEIGHT, SIDE = 700, 400, 12


def corner(hit):
    return hit["x"], hit["y"]


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("method", "exact"), [("zncc", 1), ("ssd", 0), ("zssd", 0), ("ncc", 1)])
def test_templates_of_one_size(daemon, rng, method, exact, channels):
    image = rng.integers(0, 256, (HEIGHT, WIDTH, channels), np.uint8)
    image[250:] = 90
    templates = list(rng.integers(0, 256, (40, SIDE, SIDE, channels), np.uint8))
    planted = [[] for _ in templates]
    cells = rng.permutation((WIDTH // SIDE) * (HEIGHT // SIDE))[:45]
    for index, cell in enumerate(sorted(cells)):
        y, x = (SIDE * int(part) for part in divmod(cell, WIDTH // SIDE))
        image[y : y + SIDE, x : x + SIDE] = templates[index % 30]
        planted[index % 30].append((x, y))

    best = daemon.measure("match", image, template=templates, method=method)
    listed = daemon.measure("match", image, template=templates, method=method, threshold=exact)
    for corners, alone, entry in zip(planted, best, listed, strict=True):
        assert [corner(hit) for hit in entry["hits"]] == corners
        assert entry["best"] == alone["best"]
        assert (alone["best"]["score"] == exact) == bool(corners)
        assert not corners or corner(alone["best"]) == corners[0]


@pytest.mark.parametrize("method", ["zncc", "ncc"])
@pytest.mark.parametrize("ground", ["noise", "smooth", "flat", "outlier"])
def test_the_best_of_floats_is_the_best_of_their_map(daemon, rng, method, ground):
    rows, columns = np.mgrid[:200, :300]
    image = np.sin(rows / 40) * np.cos(columns / 55) + 1e-4 * rng.random(rows.shape)
    if ground == "noise":
        image += rng.random(rows.shape)
    elif ground == "flat":
        image[:, 100:] = image[120:] = 0.25
    elif ground == "outlier":
        image[::50, ::70] = 1e5
    image = image.astype(np.float32)
    template = image[60:84, 10:40] + np.float32(1e-3) * rng.random((24, 30), np.float32)

    (entry,) = daemon.measure("match", image, template=template, method=method)
    scores = daemon.call("match", image, template=template, method=method, output="npy").array
    x, y = corner(entry["best"])
    assert entry["best"]["score"] == pytest.approx(scores.max(), abs=1e-6)
    assert scores[y, x] == pytest.approx(scores.max(), abs=2e-6)
