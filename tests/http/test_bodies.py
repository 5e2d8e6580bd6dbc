"""A body gives the same answer wherever it is cut on its way."""

from itertools import pairwise

import numpy as np
from faulty import FaultyDaemon
from harness import BOUNDARY, MULTIPART, multipart

WIDTH = 20000


def send_in_pieces(daemon, path, body, cuts, content_type):
    pieces = [body[start:end] for start, end in pairwise([0, *cuts, len(body)])]
    return daemon.send("POST", path, pieces, {"Content-Type": content_type})


def test_a_boundary_is_found_across_any_cut(daemon, rng):
    rows = [rng.bytes(WIDTH) for _ in range(3)]
    # These look like boundaries at first.
    rows[1] = (f"\r\n--{BOUNDARY}x\n--".encode() + rows[1])[:WIDTH]
    body = multipart([("image", row) for row in rows])
    path = f"/v1/stats?width={WIDTH}&height=1"
    for boundary in body.index(rows[0]) + WIDTH, body.index(rows[2]) + WIDTH:
        for cut in range(boundary - 2, boundary + len(BOUNDARY) + 8):
            cuts = [place for place in (cut - 10000, cut, cut + 10000) if place < len(body)]
            results = send_in_pieces(daemon, path, body, cuts, MULTIPART).results
            assert [result["stats"][0]["sum"] for result in results] == list(map(sum, rows))


def test_a_boundary_is_found_around_each_kibibyte_of_a_piece(daemon):
    head = multipart([("image", b"?")]).index(b"?")
    for width in range(20480 - head - 6, 20480 - head + 2):
        body = multipart([("image", bytes(width))] * 2)
        path = f"/v1/stats?width={width}&height=1"
        reply = send_in_pieces(daemon, path, body, [10000, 30000], MULTIPART)
        assert (len(reply.results), reply.json["failed"]) == (2, 0)


def test_a_long_body_for_a_gpu_keeps_every_byte(rng):
    image = rng.integers(0, 256, (1500, 1501), np.uint8)
    sizes = np.exp(rng.uniform(0, 10, 800)).astype(int)
    cuts = [int(cut) for cut in 1100000 + sizes.cumsum() if cut < image.size]
    path = "/v1/compare?width=1501&height=1500"
    body = multipart([("image", image.tobytes()), ("reference", image)])
    with FaultyDaemon() as daemon:
        (result,) = send_in_pieces(daemon, path, body, cuts, MULTIPART).results
        assert result["compare"][0]["changed"] == 0
        (result,) = daemon.post(
            "profile", image.tobytes(), width=1501, height=1500, reduce="sum"
        ).results
        assert result["profile"][0]["values"] == image.sum(1).tolist()
