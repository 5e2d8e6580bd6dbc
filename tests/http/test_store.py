"""Stored images and jobs, alike with each kind of store."""

import base64
import contextlib
import json
import time
from datetime import datetime

import numpy as np
import pytest
from faulty import BRIEF, HELD, FaultyDaemon, metric, pixels_for, wait_until_empty
from harness import MULTIPART, Daemon, check_problem, encode, multipart, png, wait_for
from pictures import DTYPES, noise, pattern
from PIL import Image
from stores import ASYNC, Redis, await_job, store, submit
from test_faults import fail_each_allocation, outcome

IMAGE = pattern(13, 9)
FILE = png(IMAGE)
UNKNOWN = "0123456789abcdef" * 2


@pytest.fixture(scope="module", params=["memory", "redis"])
def flags(request):
    with contextlib.ExitStack() as stack:
        yield [
            "--store",
            "memory" if request.param == "memory" else stack.enter_context(Redis()).url,
        ]


@pytest.fixture(scope="module")
def pair(flags):
    """The daemon to write through and the one to read through."""
    with contextlib.ExitStack() as stack:
        writer = stack.enter_context(Daemon(*flags))
        yield writer, writer if "memory" in flags else stack.enter_context(Daemon(*flags))


def unnamed(results):
    return json.loads(
        json.dumps(results),
        object_hook=lambda one: {key: one[key] for key in one.keys() - {"name", "template"}},
    )


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_role_by_id_gives_what_its_upload_gives(pair, rng, dtype):
    writer, reader = pair
    image, reference = noise(rng, dtype, 150, 131, 3), noise(rng, dtype, 150, 131, 3)
    mask, template_mask = rng.integers(0, 2, (150, 131), np.uint8), pattern(9, 7) % 3
    parts = {"image": image, "reference": reference, "mask": mask, "template": image[5:12, 8:17]}
    parts["template_mask"] = template_mask
    ids = {f"{role}_id": store(writer, part) for role, part in parts.items()}
    ops = "minmax,histogram,stats,profile,compare,match"
    for options in {}, {"roi": (3, 2, 101, 77)}, {"color": "gray", "border": "same"}:
        uploaded = reader.call("analyze", **parts, ops=ops, **options)
        assert uploaded.json["failed"] == 0
        by_id = reader.call("analyze", None, **ids, ops=ops, **options)
        assert unnamed(by_id.results) == unnamed(uploaded.results)
    assert by_id.results[0]["name"] == ids["image_id"]
    assert by_id.results[0]["match"][0]["template"] == ids["template_id"]


def test_what_decoding_found_is_kept(pair, rng):
    writer, reader = pair
    exif = Image.Exif()
    exif[0x112] = 6
    second, nodata = Image.fromarray(IMAGE % 9), {42113: "7"}
    pages = encode(
        Image.fromarray(IMAGE), "TIFF", save_all=True, append_images=[second], tiffinfo=nodata
    )
    turned = encode(Image.fromarray(noise(rng, "u8", 200, 140, 3)), "JPEG", exif=exif)
    bgra = {"width": 20, "height": 10, "channels": "bgra", "stride": 88}
    cases = [(turned, {}), (turned, {"orientation": "stored"}), (pages, {"page": 1})]
    cases += [(rng.bytes(880), bgra), (noise(rng, "u16", 900, 700, 2), {})]
    for file, decoding in cases:
        asked = {"ops": "minmax,stats,profile", "alpha": "mask"}
        expected = reader.call("analyze", file, **asked, **decoding).results
        image_id = store(writer, file, **decoding)
        found = reader.call("analyze", None, image_id=image_id, **asked).results
        assert unnamed(found) == unnamed(expected)
        assert reader.get(f"/v1/images/{image_id}").json["image"] == expected[0]["image"]
    counted = reader.post("stats", b"", image_id=store(writer, pages)).results[0]["stats"][0]
    assert counted["count"] == np.count_nonzero(IMAGE != 7) < IMAGE.size


def test_an_images_life(pair):
    writer, reader = pair
    reply = writer.post("images", FILE)
    (stored,) = reply.json["results"]
    path = f"/v1/images/{stored['id']}"
    assert (reply.status, reply.headers["Location"]) == (201, path)
    assert stored["id"] != store(writer, FILE)
    for told in stored, reader.get(path).json:
        assert 3500 < datetime.fromisoformat(told["expires_at"]).timestamp() - time.time() <= 3601
    assert reader.post("stats", b"", image_id=stored["id"]).status == 200
    reader.get(f"/v1/jobs/{stored['id']}").check_error("not_found")
    assert writer.send("DELETE", path).status == 204
    for reply in reader.post("stats", b"", image_id=stored["id"]), reader.get(path):
        reply.check_error("not_found", stored["id"])
    reader.send("DELETE", path).check_error("not_found")
    assert writer.send("PUT", path).headers["Allow"] == "GET, HEAD, DELETE"
    wait_for(lambda: "method=PUT" in writer.log)
    assert stored["id"] not in writer.log


def test_a_use_renews_an_image_and_then_it_expires(pair):
    writer, reader = pair
    image_id = store(writer, FILE, ttl=3)
    path = f"/v1/images/{image_id}"
    first = reader.get(path).json["expires_at"]
    time.sleep(0.3)
    used_at = time.monotonic()
    assert reader.post("stats", b"", image_id=image_id).status == 200
    assert reader.get(path).json["expires_at"] > first
    wait_for(lambda: writer.get(path).status == 404)
    assert time.monotonic() - used_at >= 2.99
    reader.post("stats", b"", image_id=image_id).check_error("not_found", "expired")


def test_ids_come_any_way_and_follow_the_uploads(pair):
    writer, reader = pair
    one, two = store(writer, IMAGE + 1, IMAGE + 2)
    form = "application/x-www-form-urlencoded"
    replies = [
        reader.post("minmax", b"", image_id=[one, two]),
        reader.send("POST", f"/v1/minmax?image_id={one}&image_id={two}"),
        reader.post("minmax", f"image_id={one}%2C{two}", form),
        reader.post("minmax", multipart([("image_id", one), ("image_id", two)]), MULTIPART),
        reader.post("minmax", multipart([("image_id", json.dumps([one, two]))]), MULTIPART),
        reader.post(
            "minmax", json.dumps({"image_id": [one, two], "mask_id": []}), "application/json"
        ),
    ]
    for reply in replies:
        assert [(found["name"], found["minmax"][0]["min"]) for found in reply.results] == [
            (one, 1),
            (two, 2),
        ]
    mixed = reader.call("minmax", FILE, image_id=[two, UNKNOWN, "../*", two])
    assert [found["name"] for found in mixed.results] == ["0", two, UNKNOWN, "../*", two]
    assert mixed.json["failed"] == 2
    check_problem(mixed.results[3]["error"], "not_found")
    missing, found = reader.call("match", FILE, template_id=[UNKNOWN, one]).results[0]["match"]
    assert (missing["error"]["code"], found["best"]["score"]) == ("not_found", 1)


@pytest.mark.parametrize(
    ("operation", "parameters", "code", "word"),
    [
        ("stats", {"mask_id": UNKNOWN}, "not_found", "mask"),
        ("stats", {"mask_id": ""}, "invalid_parameter", "mask_id"),
        ("stats", {"mask_id": [UNKNOWN] * 2}, "invalid_parameter", "at most 1"),
        ("stats", {"template_id": UNKNOWN}, "unknown_parameter", "template_id"),
        ("stats", {"imageid": UNKNOWN}, "unknown_parameter", '"image_id"'),
        ("stats", {"ttl": 5}, "unknown_parameter", "ttl"),
        ("images", {"ttl": 0}, "invalid_parameter", "ttl"),
        ("images", {"roi": "0,0,1,1"}, "unknown_parameter", "roi"),
        ("images", {"image_id": UNKNOWN}, "unknown_parameter", "image_id"),
    ],
)
def test_wrong_parameters(pair, operation, parameters, code, word):
    pair[0].post(operation, FILE, **parameters).check_error(code, word)


def test_each_image_is_stored_or_fails_by_itself(pair):
    reply = pair[0].call("images", [FILE[:60], ("b.png", FILE)])
    bad, good = reply.json["results"]
    assert (reply.status, reply.json["failed"], bad["error"]["code"]) == (201, 1, "corrupt_image")
    assert (good["name"], pair[1].get(f"/v1/images/{good['id']}").status) == ("b.png", 200)
    pair[0].post("images", FILE[:60]).check_error("corrupt_image")


def test_a_full_store_refuses_and_drops_nothing():
    image = png(np.ones((2048, 2048), np.uint8))
    with Daemon("--memory", "64M") as daemon:
        results = daemon.call("images", [image] * 9).json["results"]
        ids = [result["id"] for result in results if "id" in result]
        assert len(ids) == 7
        daemon.post("images", image).check_error("store_full", 32 << 20)
        daemon.post("images", png(np.ones((5800, 5800), np.uint8))).check_error("too_large")
        sums = [one["stats"][0]["sum"] for one in daemon.post("stats", b"", image_id=ids).results]
        assert sums == [2048**2] * 7
        job = submit(
            daemon,
            "match",
            image_id=ids[0],
            parts=[("template", FILE)],
            output="npy",
            roi=(0, 0, 900, 900),
        )
        check_problem(await_job(daemon, job)["error"], "store_full")
        daemon.send("DELETE", f"/v1/images/{ids[0]}")
        store(daemon, image, ttl=0.1)
        wait_for(lambda: metric(daemon, "store_records") == 7)
        store(daemon, image)


def test_deleting_an_image_in_use_is_safe(flags):
    with FaultyDaemon(*flags) as daemon:
        image_id = store(daemon, pixels_for("hold"), width=BRIEF, height=BRIEF)
        running, queued = (submit(daemon, "stats", image_id=image_id) for _ in range(2))
        wait_for(lambda: daemon.controls.held == 1)
        assert daemon.send("DELETE", f"/v1/images/{image_id}").status == 204
        daemon.release()
        for path in running, queued:
            result = await_job(daemon, path)["result"]["results"][0]
            assert result["stats"][0]["sum"] == sum(pixels_for("hold"))


def test_a_job_gives_what_a_plain_call_gives(pair):
    writer, reader = pair
    parts = [("image", FILE), ("image", b"junk"), ("image", pattern(300, 200)), ("template", FILE)]
    path = submit(writer, "analyze", parts, ops="match,histogram", bins=9000)
    job = await_job(reader, path)
    plain = writer.post("analyze", multipart(parts), MULTIPART, ops="match,histogram", bins=9000)
    assert (job["status"], job["done"], job["total"], job["result"]) == ("done", 3, 3, plain.json)
    assert plain.body.strip() in reader.get(path).body
    assert reader.send("DELETE", path).json == job
    reader.get(f"/v1/images/{job['id']}").check_error("not_found")

    uri = await_job(reader, submit(writer, "match", parts[2:], output="npy"))["result"]
    file = writer.post("match", multipart(parts[2:]), MULTIPART, output="npy").body
    assert uri == f"data:application/x-npy;base64,{base64.b64encode(file).decode()}"
    failed = await_job(reader, submit(writer, "stats", parts[1:2]))
    assert (failed["status"], failed["error"]) == ("failed", writer.post("stats", b"junk").json)


@pytest.mark.parametrize(
    ("prefer", "status"),
    [
        ("wait=5, Respond-Async; x=1", 202),
        ("respond-asynchronously", 200),
        ("a=respond-async", 200),
    ],
)
def test_the_prefer_header(pair, prefer, status):
    reply = pair[0].send("POST", "/v1/stats", FILE, {"Prefer": prefer})
    assert (reply.status, "Preference-Applied" in reply.headers) == (status, status == 202)


def test_wrong_requests_do_not_become_jobs(pair):
    pair[0].send("POST", "/v1/stats?bin=1", FILE, ASYNC).check_error("unknown_parameter")
    for job_id in UNKNOWN, "x", "":
        for method in "GET", "DELETE":
            pair[0].send(method, f"/v1/jobs/{job_id}").check_error("not_found", "job")


def test_progress_and_cancelling(flags):
    with FaultyDaemon(*flags, "--timeout", 2, "--max-jobs", 2) as daemon:
        running = submit(daemon, "minmax", **HELD)
        wait_for(lambda: daemon.get(running).json["done"] == 0.499)
        queued = submit(daemon, "minmax", **HELD)
        daemon.send("POST", "/v1/stats", FILE, ASYNC).check_error("overloaded", "2 unfinished")
        time.sleep(2.2)
        assert [daemon.get(path).json["status"] for path in (running, queued)] == [
            "running",
            "queued",
        ]
        assert daemon.post("stats", FILE).status == 200
        for path in queued, running:
            assert daemon.send("DELETE", path).json["status"] == "cancelled"
        wait_for(lambda: metric(daemon, "jobs") == daemon.controls.held == 0)
        assert daemon.get(running).json.keys() == {"id", "status", "done", "total"}
        assert daemon.get(running).json["status"] == "cancelled"
        assert metric(daemon, "images_total") == 2


def test_a_job_times_out_and_is_kept_for_its_time(flags):
    with FaultyDaemon(*flags, "--job-timeout", 0.5, "--job-ttl", 3) as daemon:
        path = submit(daemon, "minmax", **HELD)
        check_problem(await_job(daemon, path)["error"], "deadline_exceeded", "0.5 s")
        wait_for(lambda: daemon.get(path).status == 404)
        wait_until_empty(daemon)


def test_each_allocation_of_the_store_fails_in_turn(flags):
    with FaultyDaemon(*flags, "--job-ttl", 1) as daemon:
        image_id, body = store(daemon, FILE), multipart([("image", FILE)] * 2)
        right = daemon.post("stats", b"", image_id=image_id)

        def storing():
            return outcome(daemon, "POST", "/v1/images?ttl=0.2", body, {"Content-Type": MULTIPART})

        def asking():
            return outcome(daemon, "POST", f"/v1/stats?image_id={image_id}")

        def working():
            found = outcome(daemon, "POST", f"/v1/stats?image_id={image_id}", headers=ASYNC)
            while (
                found
                and found[0] < 300
                and json.loads(found[1]).keys().isdisjoint({"result", "error"})
            ):
                found = outcome(daemon, "GET", f"/v1/jobs/{json.loads(found[1])['id']}")
            return found

        for found in fail_each_allocation(daemon, 1, storing):
            assert not found or found[0] in (201, 503)
        for found in fail_each_allocation(daemon, 1, asking, fewest=7):
            assert not found or found[0] == 503 or found[1] == right.body
        for found in fail_each_allocation(daemon, 1, working):
            assert (
                not found
                or right.body.strip() in found[1]
                or found[0] == 503
                or b"overloaded" in found[1]
            )
        daemon.send("DELETE", f"/v1/images/{image_id}")
        wait_until_empty(daemon)
