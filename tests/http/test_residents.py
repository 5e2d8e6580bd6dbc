"""What stays on a device between requests, and that no answer depends on it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from faulty import FaultyDaemon, metric, real_card, wait_until_empty
from harness import Daemon, png
from pictures import DTYPES, noise
from stores import store

METHODS = (
    "zncc",
    "ncc",
    "ccoeff",
    "ccorr",
    "ssd",
    "ssd_normed",
    "zssd",
    "lssd",
    "sad",
    "zsad",
    "lsad",
)


def found(reply):
    return [one["best"] for one in reply.results[0]["match"]]


def delete(daemon, ids):
    for image_id in ids:
        assert daemon.send("DELETE", f"/v1/images/{image_id}").status == 204


# A real card's lanes take memory of their own.
@pytest.mark.parametrize(
    ("start", "kept", "rows"),
    [(FaultyDaemon, 8 << 20, 3500), (real_card, 6 << 20, 3000)],
    ids=["simulated", "real_card"],
)
def test_pixels_stay_on_the_device_while_there_is_room(rng, start, kept, rows):
    images = [noise(rng, "u8", 1024, 1024) for _ in range(30)]
    with start("--device-memory", "16M") as daemon:
        ids = store(daemon, *images)

        def check(*chosen):
            reply = daemon.post("stats", b"", image_id=[ids[index] for index in chosen])
            sums = [result["stats"][0]["sum"] for result in reply.results]
            assert sums == [images[index].sum() for index in chosen]

        for _ in range(3):
            check(0, 1)
        if start is FaultyDaemon:
            assert daemon.controls.uploaded == 2 << 20
        with ThreadPoolExecutor(6) as clients:
            list(clients.map(lambda chosen: check(*chosen), rng.integers(0, 30, (40, 4))))
        check(*range(30))
        assert kept < metric(daemon, "memory_bytes", pool="device0") <= 16 << 20
        # An upload that needs most of the device makes the copies go.
        assert daemon.measure("minmax", np.zeros((rows, 4000), np.uint8))[0]["max"] == 0
        check(*range(30))
        delete(daemon, ids)
        wait_until_empty(daemon)


def test_templates_and_their_poses_stay_on_the_device(rng):
    image = noise(rng, "u8", 90, 80)
    with FaultyDaemon() as daemon:
        ids = store(daemon, image, image[20:50, 30:60], noise(rng, "u8", 30, 30) // 64)
        ask = {"image_id": ids[0], "template_id": ids[1]}
        for more in {}, {"angles": "0:350:10"}, {"template_mask_id": ids[2]}:
            before = daemon.controls.uploaded
            first = daemon.post("match", b"", **ask, **more)
            after = daemon.controls.uploaded
            assert daemon.post("match", b"", **ask, **more).body == first.body
            assert before < after == daemon.controls.uploaded
        delete(daemon, ids)
        wait_until_empty(daemon)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("start", [Daemon, FaultyDaemon])
def test_each_use_of_a_stored_template_has_its_own_form(rng, start, dtype):
    color = noise(rng, dtype, 70, 60, 3)
    grey, template = color[..., 1], color[9:37, 5:31]
    masks = [rng.integers(0, 2, template.shape[:2], np.uint8) for _ in range(2)]
    uses = [{"method": method} for method in METHODS + ("shd",) * (dtype[0] != "f")]
    uses += [{"color": "gray"}, {"image": grey}, {"angles": 10}, {"angles": -10}, {"angles": 100}]
    uses += [{"scales": 0.9}, {"scales": 1.1}, {"scales": 0.9, "angles": 10}]
    uses += [{"search": "pyramid", "angles": "-20:20:5", "subpixel": "true"}]
    uses += [{"template_mask": mask} for mask in masks]
    with start() as daemon:
        template_id = store(daemon, template)
        for use in uses:
            parts = {"image": color} | use
            expected = found(daemon.call("match", template=template, **parts))
            variants = [parts]
            if "template_mask" in use:
                variants += [{"image": color, "template_mask_id": store(daemon, *use.values())}]
            for variant in variants * 2:
                assert found(daemon.call("match", template_id=template_id, **variant)) == expected


@pytest.mark.parametrize("start", [Daemon, FaultyDaemon])
def test_a_stored_template_is_laid_over_each_background(rng, start):
    image, icon = noise(rng, "u8", 50, 40, 3), png(noise(rng, "u8", 9, 8, 4) // 128 * 255)
    with start() as daemon:
        icon_id, scores = store(daemon, icon), set()
        for color in None, "000000", "000001", "010000":
            more = {"method": "ssd"} | ({"template_background": color} if color else {})
            expected = found(daemon.call("match", image, template=icon, **more))
            assert found(daemon.call("match", image, template_id=icon_id, **more)) == expected
            scores.add(expected[0]["score"])
        assert len(scores) == 4


@pytest.mark.parametrize("start", [Daemon, FaultyDaemon])
@pytest.mark.parametrize("limit", [("--device-memory", "16M"), ("--memory", "64M")])
def test_templates_that_outgrow_a_budget_come_back(rng, start, limit):
    image = noise(rng, "u16", 200, 200)
    templates = [image[index : index + 120, 40:160] for index in range(40)]
    with start(*limit) as daemon:
        image_id, *ids = store(daemon, image, *templates)

        def check(index):
            reply = daemon.post(
                "match", b"", image_id=image_id, template_id=ids[index], angles="-12:12:3"
            )
            (best,) = found(reply)
            assert (best["x"], best["y"], best["angle"], best["score"]) == (40, index, 0, 1)

        with ThreadPoolExecutor(4) as clients:
            list(clients.map(check, [*range(40), *rng.integers(0, 40, 20)]))
        # An upload that needs nearly all of the host makes the copies go.
        if "--memory" in limit:
            body = bytes(7400 * 7400)
            assert daemon.post("minmax", body, width=7400, height=7400, roi=(0, 0, 9, 9)).results
        delete(daemon, [image_id, *ids])
        wait_until_empty(daemon)


@pytest.mark.parametrize("dtype", ["u8", "f32", "f64"])
def test_a_wide_rectangle_of_a_stored_image_gives_the_digits_of_an_upload(rng, dtype):
    image, reference = (noise(rng, dtype, 150, 900, 3) for _ in range(2))
    ask = {"ops": "minmax,stats,profile,sharpness,compare", "roi": (7, 3, 801, 140)}
    with Daemon() as daemon:
        image_id, reference_id = store(daemon, image, reference)
        (sent,) = daemon.call("analyze", image, reference=reference, **ask).results
        reply = daemon.post("analyze", b"", image_id=image_id, reference_id=reference_id, **ask)
        assert reply.results == [sent | {"name": image_id}]
