"""The reductions and analyze against the oracle."""

import numpy as np
import oracle
import pytest
from harness import png
from oracle import REDUCTIONS, Near, select
from pictures import DTYPES, noise, rough

every_type = pytest.mark.parametrize("dtype", DTYPES)
SHAPES = [(1, 1), (1, 67), (53, 1), (37, 45), (9, 33, 3), (5, 7, 64)]
OPTIONS = {
    "minmax": {"max_locations": 5},
    "histogram": {"bins": 13},
    "stats": {"percentiles": [50, 0, 99.9]},
    "profile": {"axis": "columns"},
    "sharpness": {},
}


def check(daemon, operation, image, selection=None, **options):
    selection = selection or {}
    expected = [REDUCTIONS[operation](channel, **options) for channel in select(image, **selection)]
    assert daemon.measure(operation, image, **selection, **options) == expected


def check_compare(daemon, image, reference, selection=None, **options):
    selection = selection or {}
    pairs = zip(select(image, **selection), select(reference, **selection), strict=True)
    found = daemon.measure("compare", image, reference=reference, **selection, **options)
    assert found == [oracle.compare(*pair, **options) for pair in pairs]


@every_type
@pytest.mark.parametrize("operation", REDUCTIONS)
def test_defaults(daemon, rng, operation, dtype):
    for shape in SHAPES:
        check(daemon, operation, rough(rng, dtype, *shape))


@every_type
def test_an_image_large_enough_to_be_split(daemon, rng, dtype):
    image = rough(rng, dtype, 419, 701)
    for operation, options in OPTIONS.items():
        check(daemon, operation, image, **options)
    check_compare(daemon, image, rough(rng, dtype, 419, 701))


@every_type
@pytest.mark.parametrize("max_locations", [0, 2, 37, 1_000_000])
def test_locations_come_in_row_order(daemon, rng, dtype, max_locations):
    image = rng.integers(0, 3, (61, 83, 2)).astype(DTYPES[dtype])
    check(daemon, "minmax", image, max_locations=max_locations)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint32])
def test_sharpness_of_the_steepest_checkerboard(daemon, dtype):
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    image = np.where(np.indices((40, 4200)).sum(0) % 2, low, high).astype(dtype)
    expected = {"count": 38 * 4198, "variance": Near((4 * (high - low)) ** 2, tolerance=1e-15)}
    assert daemon.measure("sharpness", image) == [expected]


@pytest.mark.parametrize(("offset", "unit"), [(1e15, 1), (0, 1e152), (1.7e308, 0)])
def test_sharpness_of_extreme_doubles(daemon, rng, offset, unit):
    check(daemon, "sharpness", offset + unit * rng.integers(0, 9, (60, 70)).astype(np.float64))


def test_a_million_locations(daemon):
    (found,) = daemon.measure("minmax", np.eye(1001, 1002, dtype=np.uint8), max_locations=10**6)
    assert (found["min_count"], found["max_count"]) == (1001 * 1001, 1001)
    assert found["min_locations"] == np.argwhere(np.eye(1001, 1002) == 0)[: 10**6, ::-1].tolist()


def test_negative_zero_equals_zero(daemon):
    (found,) = daemon.measure("minmax", np.array([[1, -0.0, 0.0]]), max_locations=9)
    assert (found["min"], found["min_locations"]) == (0, [[1, 0], [2, 0]])


@every_type
@pytest.mark.parametrize(
    "options",
    [
        {"bins": 1},
        {"bins": 65536},
        {"bins": 7, "range": "data"},
        {"bins": 7, "range": "data", "last_bin": "open"},
        {"bins": 22, "range": (0, 100)},
        {"bins": 3, "range": (-50, 7), "last_bin": "open"},
        {"bins": 16, "range": (-0.5, 63.5), "outliers": "clamp"},
        {"bins": 4096, "range": (-(2**31), 2**32)},
        {"edges": [-100, 0, 0.5, 7, 64, 127]},
        {"edges": [0, 7], "last_bin": "open", "outliers": "clamp"},
    ],
    ids=str,
)
def test_histogram_options(daemon, rng, dtype, options):
    image = rough(rng, dtype, 31, 43, 2)
    image[:10, :, 0] = rng.integers(0, 128, (10, 43))
    check(daemon, "histogram", image, **options)


@every_type
def test_a_flat_image_fills_the_first_bin(daemon, dtype):
    found = daemon.measure("histogram", np.full((3, 5), 9, DTYPES[dtype]), bins=3, range="data")
    assert found == [{"counts": [15, 0, 0], "range": [9, 9], "below": 0, "above": 0}]


@every_type
def test_percentiles_are_samples_of_exact_rank(daemon, rng, dtype):
    shares = [98, 2, 50, 0, 100, 0.1, 7, 14, 28, 57, "33.3000000000000000001", "1e1", 50]
    check(daemon, "stats", noise(rng, dtype, 25, 40), percentiles=shares)
    check(daemon, "stats", rough(rng, dtype, 25, 41, 3), percentiles=shares)


@every_type
@pytest.mark.parametrize("axis", ["rows", "columns"])
@pytest.mark.parametrize("reduce", ["mean", "sum", "min", "max"])
def test_profile_options(daemon, rng, dtype, axis, reduce):
    image, mask = rough(rng, dtype, 35, 70, 2), rng.integers(0, 2, (35, 70), np.uint8)
    mask[4], mask[:, 9] = 0, 0
    check(daemon, "profile", image, axis=axis, reduce=reduce)
    check(daemon, "profile", image, {"mask": mask}, axis=axis, reduce=reduce)


@every_type
def test_compare(daemon, rng, dtype):
    for shape in SHAPES:
        check_compare(daemon, rough(rng, dtype, *shape), rough(rng, dtype, *shape))
    reference = rng.integers(10, 100, (30, 41, 3)).astype(DTYPES[dtype])
    image = reference.copy()
    image[3:9, 20:33, 0] += 2
    image[25, 4, 0] -= 5
    for options in {}, {"tolerance": 2}, {"tolerance": 1.5, "peak": 100}, {"tolerance": 5}:
        check_compare(daemon, image, reference, **options)


def test_a_missing_alpha_counts_as_opaque(daemon, rng):
    plain, translucent = noise(rng, "u8", 6, 9, 3), noise(rng, "u8", 6, 9, 4)
    opaque = np.dstack([plain, np.full((6, 9), 255, np.uint8)])
    expected = [
        oracle.compare(*pair) for pair in zip(select(opaque), select(translucent), strict=True)
    ]
    assert daemon.measure("compare", png(plain), reference=png(translucent)) == expected
    assert daemon.measure("compare", png(translucent), reference=png(plain)) == expected


@every_type
@pytest.mark.parametrize(
    "names", ["roi", "mask", "nodata", "color", "roi mask nodata", "roi mask color", "nothing_left"]
)
def test_selections(daemon, rng, dtype, names):
    choices = {
        "roi": {"roi": (3, 5, 33, 17)},
        "mask": {"mask": rng.integers(0, 3, (23, 39, 2)).astype(DTYPES[dtype])},
        "nodata": {"nodata": 0},
        "color": {"color": "gray"},
        "nothing_left": {"mask": np.zeros((23, 39), np.uint8)},
    }
    selection = {key: value for name in names.split() for key, value in choices[name].items()}
    make = noise if "color" in names else rough
    image = make(rng, dtype, 23, 39, 3)
    for operation, options in OPTIONS.items():
        check(daemon, operation, image, selection, **options)
    check_compare(daemon, image, make(rng, dtype, 23, 39, 3), selection)


@every_type
@pytest.mark.parametrize(
    "selection",
    [
        {},
        {"alpha": "mask"},
        {"color": "gray"},
        {"alpha": "mask", "color": "gray", "roi": (1, 2, 9, 5)},
    ],
    ids=str,
)
def test_alpha(daemon, rng, dtype, selection):
    image = noise(rng, dtype, 11, 19, 4)
    image[..., 3] = rng.integers(0, 3, (11, 19))
    layout = {"width": 19, "height": 11, "channels": "rgba", "dtype": dtype}
    expected = [oracle.stats(channel) for channel in select(image, has_alpha=True, **selection)]
    assert daemon.measure("stats", image.tobytes(), **layout, **selection) == expected


def test_a_fourth_band_of_an_array_is_data(daemon, rng):
    image = rough(rng, "u8", 8, 8, 4)
    check(daemon, "stats", image, {"alpha": "mask"})
    daemon.call("stats", image, color="gray").check_error("incompatible_images", "color=gray", 4)


@pytest.mark.parametrize("nodata", [-1, 256, 0.5, "none"])
def test_nodata_that_no_sample_can_equal(daemon, nodata):
    (found,) = daemon.measure("stats", np.array([[0, 1, 255]], np.uint8), nodata=nodata)
    assert found["count"] == 3


@every_type
def test_analyze_equals_the_operations_one_by_one(daemon, rng, dtype):
    image, reference = rough(rng, dtype, 27, 35, 3), noise(rng, dtype, 27, 35, 3)
    (result,) = daemon.call("analyze", image).results
    assert list(result) == ["name", "image", "minmax", "histogram", "stats"]
    for operation in "minmax", "histogram", "stats":
        assert result[operation] == [REDUCTIONS[operation](channel) for channel in select(image)]

    image, selection = noise(rng, dtype, 27, 35, 3), {"roi": (2, 3, 30, 20)}
    options = OPTIONS | {
        "compare": {"reference": reference},
        "match": {"template": image[5:9, 7:13]},
    }
    merged = {name: value for group in options.values() for name, value in group.items()}
    (result,) = daemon.call("analyze", image, ops=list(options), **merged, **selection).results
    for operation, own in options.items():
        assert result[operation] == daemon.measure(operation, image, **own, **selection)


def test_reals_read_back_exactly(daemon, rng):
    any_bits = rng.integers(0, 2**64, 20000, np.uint64).view(np.float64)
    ordinary = rng.normal(size=40000) * 10.0 ** rng.integers(-5, 20, 40000)
    short = rng.integers(1, 10**6, 10000) / 1000
    powers = np.concatenate([2.0 ** np.arange(-20, 70), 10.0 ** np.arange(-5, 23)])
    beside = [np.nextafter(powers, limit) for limit in (0, np.inf)]
    values = np.concatenate([any_bits[np.isfinite(any_bits)], ordinary, short, powers, *beside])
    (found,) = daemon.measure("profile", values[None], axis="columns", reduce="max")
    assert [float(value) for value in found["values"]] == values.tolist()


def test_values_past_the_range_of_float64_are_null(daemon):
    (found,) = daemon.measure("stats", np.array([[1.5e308, 1.5e308, 1.2e308]]))
    assert (found["sum"], found["sqr_sum"]) == (None, None)
    assert (found["mean"], found["max"]) == (Near(1.4e308), 1.5e308)


def test_sums_past_64_bits_are_exact(daemon):
    (found,) = daemon.measure("stats", np.full((300, 301), 2**32 - 1, np.uint32))
    assert found["sqr_sum"] == 300 * 301 * (2**32 - 1) ** 2
