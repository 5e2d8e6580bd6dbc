"""Limits, many clients, clients that leave, and stopping."""

import contextlib
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from faulty import metric, wait_until_empty
from harness import MULTIPART, PATIENCE, Daemon, multipart, npy, png, read_reply, wait_for
from pictures import noise, pattern

FILE = png(pattern(13, 9))
MEBIBYTE = 1 << 20


def work(daemon):
    return daemon.get("/v1/info").json["work"]


def hold_a_reply(daemon):
    """A request that stays in progress until it is read, as no socket can buffer its reply."""
    body = npy(np.zeros((1000, 1000), np.uint8))
    connection = daemon.begin("/v1/minmax?max_locations=1000000", len(body))
    connection.sendall(body)
    assert connection.recv(12, socket.MSG_PEEK | socket.MSG_WAITALL) == b"HTTP/1.1 200"
    return connection


def begin_slow_work(daemon, rng):
    """A connection whose request has reached the backend. Its template is at (7, 5)."""
    image, before = noise(rng, "u8", 150, 200), work(daemon)["images"]
    body = multipart([("image", image)] * 8 + [("template", image[5:35, 7:37])])
    connection = daemon.begin("/v1/match?method=zsad", len(body), f"Content-Type: {MULTIPART}")
    connection.sendall(body)
    wait_for(lambda: work(daemon)["images"] > before)
    return connection


def close_with_reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def test_max_body():
    with Daemon("--max-body", "1K") as daemon:
        path = "/v1/minmax?width=32&height=32"
        for body in bytes(1024), iter([bytes(1000), bytes(24)]):
            assert daemon.send("POST", path, body).status == 200
        for body in bytes(1025), bytes(8 * MEBIBYTE), iter([bytes(1000)] * 500):
            daemon.send("POST", path, body).check_error("too_large", 1024, "--max-body")
        # These two are refused with no byte of the body sent.
        with daemon.begin(path, 1025, "Expect: 100-continue") as connection:
            read_reply(connection).check_error("too_large", 1025, 1024)
        with daemon.begin(path, 2**40) as connection:
            read_reply(connection).check_error("too_large", 2**40)


def test_max_pixels():
    with Daemon("--max-pixels", 117) as daemon:
        large = pattern(59, 2)
        for image in png(large), large:
            daemon.call("minmax", image).check_error("too_large", "59x2", 117)
        daemon.post("minmax", large.tobytes(), width=59, height=2).check_error("too_large", 117)
        daemon.call("match", FILE, template=large).check_error("too_large", "template")
        assert daemon.call("minmax", [large, FILE]).json["failed"] == 1


def test_max_requests():
    with Daemon("--max-requests", 2) as daemon:
        with hold_a_reply(daemon), hold_a_reply(daemon):
            reply = daemon.post("minmax", FILE)
            reply.check_error("overloaded", 2)
            assert int(reply.headers["Retry-After"]) > 0
            assert daemon.get("/healthz").status == 200
        wait_for(lambda: daemon.post("minmax", FILE).status == 200)


@pytest.fixture(scope="module")
def small_daemon():
    with Daemon("--memory", "64M", "--threads", 2, "--max-wait", 1) as daemon:
        yield daemon


def post_mebibytes(daemon, count):
    return daemon.post("minmax", bytes(count * MEBIBYTE), width=1024, height=1024 * count)


def test_what_can_never_fit_in_memory_is_too_large(small_daemon):
    post_mebibytes(small_daemon, 65).check_error("too_large", 64 * MEBIBYTE)
    bomb = png(np.zeros((8200, 8200), np.uint8))
    refused, answered = small_daemon.call("minmax", [bomb, FILE]).results
    assert (refused["error"]["code"], answered["minmax"][0]["count"]) == ("too_large", 117)


def test_parts_that_fit_only_one_by_one_are_too_large(small_daemon):
    image = png(np.zeros((6000, 6000), np.uint8), compress_level=0)
    small_daemon.post("minmax", image).check_error("too_large", 64 * MEBIBYTE)
    parsed_too = b'{"image": "' + b"A" * (36 * MEBIBYTE) + b'"}'
    reply = small_daemon.post("minmax", parsed_too, "application/json")
    reply.check_error("too_large", 64 * MEBIBYTE)


def test_images_that_fit_only_in_turn_are_all_answered(small_daemon):
    reply = small_daemon.call("minmax", [png(np.zeros((5000, 5000), np.uint8))] * 4)
    assert [result["minmax"][0]["count"] for result in reply.results] == [25 * 10**6] * 4


def test_a_reply_counts_against_memory_until_it_is_read():
    with Daemon() as daemon:
        with hold_a_reply(daemon):
            assert metric(daemon, "memory_bytes", pool="host") > 18 * MEBIBYTE
        wait_until_empty(daemon)


def test_a_score_map_that_does_not_fit_is_an_error(small_daemon):
    image = png(np.zeros((3000, 3000), np.uint8))
    reply = small_daemon.call("match", image, template=pattern(4, 4), output="npy")
    reply.check_error("too_large", 64 * MEBIBYTE)


def test_a_reply_may_not_outgrow_memory(small_daemon):
    flat = png(np.zeros((1000, 1000), np.uint8))
    reply = small_daemon.call("minmax", [flat] * 5, max_locations=10**6)
    reply.check_error("too_large", "reply", 64 * MEBIBYTE // 3)


def test_a_batch_may_have_more_pixels_than_memory(small_daemon):
    image = np.zeros((1024, 1024), np.uint8)
    image[500:508, 300:308] = pattern(8, 8)
    reply = small_daemon.call("match", [png(image)] * 100, template=pattern(8, 8), method="sad")
    assert [result["match"][0]["best"]["x"] for result in reply.results] == [300] * 100


def test_thousands_of_small_raw_and_stored_images_keep_their_order(small_daemon):
    (stored,) = small_daemon.post("images", b"\7", width=1, height=1).json["results"]
    files = [bytes([index % 251]) * (1 + (index % 100 == 0)) for index in range(1500)]
    ids = [stored["id"]] * 1500
    results = small_daemon.call("stats", files, image_id=ids, width=1, height=1).results
    small_daemon.send("DELETE", f"/v1/images/{stored['id']}")
    sums = [result["stats"][0]["sum"] if "stats" in result else None for result in results]
    assert sums == [file[0] if len(file) == 1 else None for file in files] + [7] * 1500


@pytest.mark.parametrize("length", [MEBIBYTE, 49000, 23000, 3000])
def test_a_long_chunked_body_fits_however_it_is_cut(small_daemon, length):
    whole, rest = divmod(24 * MEBIBYTE, length)
    chunks = [bytes(length)] * whole + [bytes(rest)]
    assert small_daemon.send("POST", "/v1/minmax?width=1024&height=24576", chunks).status == 200


@pytest.mark.parametrize("leave", [socket.socket.close, close_with_reset])
def test_an_aborted_upload_gives_its_memory_back(small_daemon, leave):
    with small_daemon.begin("/v1/minmax", 40 * MEBIBYTE, "Expect: 100-continue") as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        refusal = post_mebibytes(small_daemon, 30)
        refusal.check_error("overloaded", "memory")
        assert int(refusal.headers["Retry-After"]) > 0
        # The last bytes and the close travel together, which is when a close is easiest to miss.
        connection.sendall(bytes(100), socket.MSG_MORE)
        leave(connection)
    wait_for(lambda: post_mebibytes(small_daemon, 30).status == 200)


def test_many_aborted_uploads(small_daemon):
    for index in range(100):
        with small_daemon.begin("/v1/minmax", 4 * MEBIBYTE if index % 2 else None) as connection:
            connection.sendall(b"fffff\r\n" + bytes(index * 1000), socket.MSG_MORE)
    wait_for(lambda: post_mebibytes(small_daemon, 40).status == 200)


def test_a_client_that_stops_sending_is_still_answered(daemon):
    with daemon.begin("/v1/minmax", len(FILE)) as connection:
        connection.sendall(FILE)
        connection.shutdown(socket.SHUT_WR)
        assert read_reply(connection).results[0]["minmax"][0]["count"] == 117


@pytest.mark.parametrize("leave", [socket.socket.close, close_with_reset])
def test_clients_that_leave_give_up_their_place(rng, leave):
    with Daemon("--max-requests", 1) as daemon:
        for connect in hold_a_reply, lambda daemon: begin_slow_work(daemon, rng):
            leave(connect(daemon))
            wait_for(lambda: work(daemon)["requests"] == 0)
        assert daemon.post("minmax", FILE).status == 200


def test_stopping_finishes_the_work_in_flight(rng):
    with Daemon() as daemon, hold_a_reply(daemon) as held, begin_slow_work(daemon, rng) as working:
        daemon.process.terminate()
        wait_for(lambda: daemon.get("/readyz").status == 503)
        daemon.post("minmax", FILE).check_error("overloaded", "stopping")
        assert daemon.get("/healthz").status == 200
        assert [result["match"][0]["best"]["x"] for result in read_reply(working).results] == [
            7
        ] * 8
        assert read_reply(held).results[0]["minmax"][0]["max_locations"][-1] == [999, 999]
        assert daemon.process.wait(PATIENCE) == 0


def test_stopping_does_not_wait_for_idle_clients():
    with Daemon() as daemon, daemon.begin("/v1/minmax", 100):
        daemon.process.terminate()
        assert daemon.process.wait(PATIENCE) == 0


def own_request(rng, index):
    dtype = ["u8", "u8", "u16", "f32"][index % 4]
    image = noise(rng, dtype, 100 + index, 220 - index)
    template = image[index : index + 9 + index % 7, 20 : 33 + index % 11]
    method = ["zncc", "ssd", "sad"][index % 3]
    path = f"/v1/analyze?ops=minmax,histogram,stats,match&bins={index + 1}&method={method}"
    return path, multipart([("image", image), ("template", template)])


def test_64_clients_get_what_each_gets_alone(daemon, rng):
    calls = [own_request(rng, index) for index in range(64)]

    def send(call):
        return daemon.send("POST", *call, {"Content-Type": MULTIPART})

    def send_together():
        """All but the last byte of each first, so that the requests are whole at the same time."""
        with contextlib.ExitStack() as stack:
            connections = []
            for path, body in calls:
                connections.append(
                    stack.enter_context(daemon.begin(path, len(body), f"Content-Type: {MULTIPART}"))
                )
                connections[-1].sendall(body[:-1])
            for connection in connections:
                connection.sendall(b"\n")
            return [read_reply(connection).body for connection in connections]

    alone = [send(call) for call in calls]
    assert [reply.results[0]["match"][0]["best"]["y"] for reply in alone] == list(range(64))
    bodies, before = [reply.body for reply in alone], work(daemon)
    with ThreadPoolExecutor(64) as clients:
        assert [reply.body for reply in clients.map(send, calls * 3)] == bodies * 3
    for _ in range(5):
        assert send_together() == bodies
    after = work(daemon)
    assert after["images"] - before["images"] == 64 * 8
    assert after["batches"] - before["batches"] < 64 * 8
