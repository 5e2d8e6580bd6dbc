"""GPUs that fail, hang or run out of memory, and a heap that runs out."""

import base64
import contextlib
import http.client
import json

import numpy as np
import pytest
from faulty import LONG, FaultyDaemon, metric, pixels_for, real_card, wait_until_empty
from harness import (
    MULTIPART,
    PATIENCE,
    encode,
    multipart,
    npy,
    png,
    read_reply,
    wait_for,
)
from pictures import noise, pattern
from PIL import Image

FILE = png(pattern(13, 9))


def test_a_failed_launch_fails_only_its_request():
    with FaultyDaemon() as daemon, contextlib.ExitStack() as stack:
        # With both lanes held, what follows is taken as one batch.
        held = [stack.enter_context(daemon.hold()) for _ in range(2)]
        faults = ["none", "fail", "none", "none"]
        batch = [stack.enter_context(daemon.provoke(fault)) for fault in faults]
        wait_for(lambda: metric(daemon, "queue_depth") == 4)
        daemon.release()
        read_reply(batch.pop(1)).check_error("backend_failure", "GPU")
        for connection in held + batch:
            assert read_reply(connection).results[0]["minmax"][0]["count"] == 10000
        assert metric(daemon, "batch_images_count") == 3
        assert daemon.get("/healthz").status == 200


def test_a_failed_launch_is_never_part_of_a_200():
    with FaultyDaemon() as daemon:
        images = [pixels_for("none"), pixels_for("fail")]
        daemon.call("stats", images, width=100, height=100).check_error("backend_failure")


@pytest.mark.parametrize(("fault", "word"), [("die", "failed"), ("hang", "hung")])
def test_a_lost_gpu_fails_requests_and_probes_and_exits(fault, word):
    daemon = FaultyDaemon("--hang-timeout", 0.5 if fault == "hang" else 60)
    daemon.exit_status = 1
    with daemon, daemon.begin("/v1/minmax", 100) as uploading, daemon.hold(LONG) as working:
        with daemon.provoke(fault) as cause:
            read_reply(cause).check_error("backend_failure", "GPU")
        for connection in working, uploading:
            read_reply(connection).check_error("backend_failure", word)
        # It lingers for two seconds, which a loaded machine may let pass.
        with contextlib.suppress(ConnectionError):
            for path in "/healthz", "/readyz":
                daemon.get(path).check_error("backend_failure")
            daemon.post("minmax", FILE).check_error("backend_failure")
        assert daemon.process.wait(PATIENCE) == 1
        assert word in daemon.log


def test_long_work_that_shows_life_is_no_hang():
    with FaultyDaemon("--hang-timeout", 1, "--timeout", 2) as daemon, daemon.hold() as working:
        read_reply(working).check_error("deadline_exceeded")
        assert daemon.get("/healthz").status == 200


@pytest.mark.parametrize("method", ["zsad", "shd", "zncc"])
def test_one_long_kernel_shows_life_and_can_be_stopped_on_a_real_card(rng, method):
    image = noise(rng, "u32", 4400, 4400)
    arguments = {"template": image[:4000, :4000], "method": method, "border": "full"}
    with real_card("--hang-timeout", 1, "--timeout", 3) as daemon:
        daemon.call("match", image, **arguments).check_error("deadline_exceeded")
        wait_until_empty(daemon)
        assert daemon.get("/healthz").status == 200
        (entry,) = daemon.measure("match", image[:300, :300], template=image[9:30, 7:40])
        assert (entry["best"]["x"], entry["best"]["y"]) == (7, 9)


@pytest.mark.parametrize("start", [FaultyDaemon, real_card], ids=["simulated", "real_card"])
def test_a_batch_is_split_to_fit_the_device(rng, start):
    images = [noise(rng, "u8", 1500, 2000) for _ in range(12)]
    with start("--device-memory", "16M") as daemon:
        results = daemon.call("stats", [*images, np.zeros((4200, 4200), np.uint8)]).results
        assert [one["stats"][0]["sum"] for one in results[:-1]] == [one.sum() for one in images]
        assert results[-1]["error"]["code"] == "too_large"
        assert "GPU memory" in results[-1]["error"]["detail"]
        assert daemon.get("/v1/info").json["limits"]["device_memory"] == 16 << 20
        wait_until_empty(daemon)


def test_work_goes_to_the_least_busy_device():
    with FaultyDaemon("--devices", "0,1,2") as daemon, contextlib.ExitStack() as stack:
        assert len(daemon.get("/v1/info").json["devices"]) == 3
        for rounds in 1, 2:
            for _ in range(3):
                stack.enter_context(daemon.hold())
            counts = [metric(daemon, "images_total", device=device) for device in range(3)]
            assert counts == [rounds] * 3


COLOR = np.dstack([pattern(40, 30)] * 3)
REQUESTS = {
    "raw": ("/v1/minmax?width=300&height=300&max_locations=9000", bytes(90000), ""),
    "chunked": ("/v1/stats", [npy(pattern(300, 300))[:70000], npy(pattern(300, 300))[70000:]], ""),
    "json": (
        "/v1/analyze",
        json.dumps({"image": base64.b64encode(FILE).decode(), "percentiles": [50]}).encode(),
        "application/json",
    ),
    "formats": (
        "/v1/compare",
        multipart(
            [("image", encode(Image.fromarray(COLOR), kind)) for kind in ("JPEG", "TIFF", "WEBP")]
            + [("reference", png(COLOR)), ("mask", pattern(40, 30))]
        ),
        MULTIPART,
    ),
    "match": (
        "/v1/match",
        multipart([("image", COLOR), ("template", FILE), ("template", COLOR[:8, :8])]),
        MULTIPART,
    ),
    "map": ("/v1/match?output=npy", multipart([("image", COLOR), ("template", FILE)]), MULTIPART),
}


def outcome(daemon, method, path, body=None, headers=None):
    """The status and body, or None if the connection was closed."""
    connection = http.client.HTTPConnection("127.0.0.1", daemon.port, timeout=PATIENCE)
    with contextlib.closing(connection), contextlib.suppress(ConnectionError):
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read()
    return None


def fail_each_allocation(daemon, span, send, fewest=11):
    """Yields what `send` gives when its first allocation fails, then its second, and so on.

    It must make `fewest` of them. The count varies by two on a busy machine.
    """
    controls = daemon.controls
    for skipped in range(10000):
        controls.fail_until = 0
        controls.fail_from = controls.allocations + skipped
        controls.fail_until = controls.fail_from + span
        result = send()
        controls.fail_until = 0
        if controls.allocations <= controls.fail_from:
            assert skipped >= fewest
            return
        yield result
    raise AssertionError("the allocations never end")


@pytest.mark.parametrize("span", [1, 10**6], ids=["one", "all from there on"])
def test_each_allocation_fails_in_turn(span):
    with FaultyDaemon() as daemon:
        for name, (path, body, content_type) in REQUESTS.items():

            def send(path=path, body=body, content_type=content_type):
                return outcome(daemon, "POST", path, body, {"Content-Type": content_type})

            right = send()
            assert right[0] == 200, right
            results = list(fail_each_allocation(daemon, span, send, fewest=10))
            assert all(one in (right, None) or one[0] == 503 for one in results), name
            assert any(one and one[0] == 503 for one in results)
            assert send() == right
            wait_until_empty(daemon)
