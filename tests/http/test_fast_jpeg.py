"""jpeg=fast: samples near the exact ones from a GPU's decoder, and otherwise the exact ones."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness import Daemon, encode
from PIL import Image

# Between two inverse DCTs, upsamplers and colour transforms, each of which rounds.
LEVELS = {"L": 1, "RGB": 3}


@pytest.fixture(scope="module")
def daemon():
    """With no twin, as the backends may differ here."""
    with Daemon() as alone:
        yield alone


def picture(rng, mode="RGB", width=421, height=307):
    """Coloured tiles with sharp edges, which tell one upsampler from another, under some noise."""
    tiles = Image.fromarray(rng.integers(0, 236, (13, 17, 3), np.uint8))
    pixels = np.asarray(tiles.resize((width, height), Image.Resampling.NEAREST))
    return Image.fromarray(pixels + rng.integers(0, 20, pixels.shape, np.uint8)).convert(mode)


def exact_copy(file):
    """The file with fill bytes before its end marker, which keep it from the GPU's decoder."""
    return file[:-2] + b"\xff" + file[-2:]


def largest_difference(daemon, file, **parameters):
    channels = daemon.measure(
        "compare", file, reference=exact_copy(file), jpeg="fast", **parameters
    )
    return max(channel["linf"] for channel in channels)


@pytest.mark.parametrize("size", [(640, 480), (421, 307), (422, 306), (65, 1031)], ids=str)
@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("L", {}),
        *[("RGB", {"subsampling": ratio}) for ratio in ("4:4:4", "4:2:2", "4:2:0")],
        ("RGB", {"optimize": True, "quality": 95, "restart_marker_blocks": 5}),
    ],
    ids=str,
)
def test_samples_are_near_the_exact_ones(daemon, rng, size, mode, options):
    file = encode(picture(rng, mode, *size), "JPEG", **options)
    assert largest_difference(daemon, file) <= LEVELS[mode]


def test_only_a_decoder_that_is_announced_changes_samples(daemon, rng):
    file = encode(picture(rng), "JPEG")
    assert (largest_difference(daemon, file) > 0) == daemon.get("/v1/info").json["fast_jpeg"]
    assert daemon.measure("stats", file) == daemon.measure("stats", exact_copy(file))


@pytest.mark.parametrize("orientation", range(2, 9))
def test_orientation_and_roi(daemon, rng, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    file = encode(picture(rng), "JPEG", exif=exif)
    for parameters in ({}, {"roi": [200, 30, 90, 41]}, {"orientation": "stored"}):
        assert largest_difference(daemon, file, **parameters) <= LEVELS["RGB"]


@pytest.mark.parametrize(("mode", "options"), [("RGB", {"progressive": True}), ("CMYK", {})])
def test_other_files_are_exact(daemon, rng, mode, options):
    file = encode(picture(rng, mode), "JPEG", **options)
    assert daemon.measure("stats", file, jpeg="fast") == daemon.measure("stats", file)


def test_damage_is_refused(daemon, rng):
    file = encode(picture(rng), "JPEG")
    half = len(file) // 2
    for damaged in (file[:half], file[:half] + file[-2:], file[:half] + file[half + 2000 :]):
        daemon.post("stats", damaged, jpeg="fast").check_error("corrupt_image", "cut off")


def test_a_template_may_be_a_jpeg_too(daemon, rng):
    scene = picture(rng, width=640, height=480)
    image, template = encode(scene, "JPEG"), encode(scene.crop((101, 57, 401, 357)), "JPEG")
    (found,) = daemon.measure("match", image, template=template, jpeg="fast")
    assert (found["best"]["x"], found["best"]["y"]) == (101, 57)


def test_mixed_batches_from_many_clients(daemon, rng):
    files = [
        encode(picture(rng, ("L", "RGB", "RGB")[index % 3], 300 + 37 * index), "JPEG")
        for index in range(12)
    ]
    files += [encode(picture(rng), "PNG"), files[0][:999]]

    def means(order, **parameters):
        results = daemon.call("stats", [files[index] for index in order], **parameters).results
        return [channel["mean"] for result in results for channel in result.get("stats", [])]

    orders = [rng.permutation(len(files))[:6] for _ in range(32)]
    with ThreadPoolExecutor(8) as clients:
        answers = list(clients.map(lambda order: means(order, jpeg="fast"), orders))
    for order, found in zip(orders, answers, strict=True):
        assert found == pytest.approx(means(order), abs=0.6)
