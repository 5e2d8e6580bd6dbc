"""Time limits, fairness, overload and stopping, with work that lasts as long as a test likes."""

import contextlib
import socket
import time

import pytest
from faulty import BRIEF, LONG, FaultyDaemon, metric, wait_until_empty
from harness import PATIENCE, Daemon, npy, png, read_reply, wait_for
from pictures import noise, pattern
from test_load import close_with_reset, hold_a_reply

FILE = png(pattern(13, 9))
MEBIBYTE = 1 << 20


def test_the_deadline_stops_work_in_progress():
    with FaultyDaemon("--timeout", 1) as daemon, daemon.provoke("hold") as working:
        read_reply(working).check_error("deadline_exceeded", "1 s", "respond-async")
        wait_until_empty(daemon)
        assert daemon.controls.held == 0


def test_the_deadline_is_kept_though_the_work_cannot_be_stopped():
    with FaultyDaemon("--timeout", 1) as daemon, daemon.hold(fault="hang") as working:
        read_reply(working).check_error("deadline_exceeded")
        assert metric(daemon, "requests_in_progress") == 1
        daemon.release()
        wait_until_empty(daemon)


def test_the_deadline_stops_a_real_match(rng):
    image = noise(rng, "f32", 1500, 1500)
    with Daemon("--timeout", 0.5) as daemon:
        reply = daemon.call("match", image, template=[image[:200, :200]] * 100, method="zsad")
        reply.check_error("deadline_exceeded")
        wait_for(lambda: metric(daemon, "requests_in_progress") == 0)


@pytest.mark.parametrize("leave", [socket.socket.close, close_with_reset])
def test_a_clients_leaving_stops_its_work(leave):
    with FaultyDaemon("--timeout", 1000) as daemon:
        leave(daemon.hold())
        wait_until_empty(daemon)
        wait_for(lambda: metric(daemon, "requests_total", code=499) == 1)


def test_a_client_that_only_closes_its_side_is_answered():
    with FaultyDaemon() as daemon, daemon.hold() as working:
        working.shutdown(socket.SHUT_WR)
        assert working.recv(12, socket.MSG_PEEK | socket.MSG_WAITALL) == b"HTTP/1.1 100"
        daemon.release()
        assert read_reply(working).results[0]["minmax"][0]["count"] == BRIEF**2


def test_stalled_uploads_and_headers_are_let_go():
    with Daemon("--timeout", 0.5) as daemon, contextlib.ExitStack() as stack:
        stalled = [stack.enter_context(daemon.begin("/v1/minmax", size)) for size in (10**7, None)]
        stalled.append(stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port))))
        stalled[-1].sendall(b"POST /v1/minmax HTTP/1.1\r\nHost: local")
        for connection in stalled:
            read_reply(connection).check_error("deadline_exceeded", "0.5 s")
            assert connection.recv(1) == b""
        wait_until_empty(daemon)
        wait_for(lambda: metric(daemon, "requests_total", code=504) == 3)


def test_a_close_that_comes_with_half_a_request_line_is_seen():
    with Daemon() as daemon:
        for _ in range(50):
            with socket.create_connection(("127.0.0.1", daemon.port)) as connection:
                connection.sendall(b"POST /v1/min", socket.MSG_MORE)
        wait_for(lambda: metric(daemon, "connections") == 1)


def test_each_mebibyte_earns_an_upload_a_second():
    path = "/v1/minmax?width=1024&height=20480"
    with Daemon("--timeout", 2) as daemon, daemon.begin(path, 20 * MEBIBYTE) as connection:
        connection.sendall(bytes(20 * MEBIBYTE - 1))
        time.sleep(2.5)
        connection.sendall(b"\7")
        assert read_reply(connection).results[0]["minmax"][0]["max"] == 7


def test_a_reply_that_is_not_read_is_let_go():
    body = npy(pattern(1000, 500) * 0)
    with Daemon("--timeout", 2) as daemon, socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.connect(("127.0.0.1", daemon.port))
        head = f"POST /v1/minmax?max_locations=300000 HTTP/1.1\r\nContent-Length: {len(body)}"
        connection.sendall(f"{head}\r\nHost: localhost\r\n\r\n".encode() + body)
        wait_for(lambda: metric(daemon, "requests_total", operation="minmax") == 1)
        wait_until_empty(daemon)


def test_a_body_waits_for_room():
    path = "/v1/minmax?width=1024&height=20480"
    with Daemon("--memory", "64M", "--max-wait", 100) as daemon, hold_room(daemon) as first:
        with daemon.begin(path, 20 * MEBIBYTE, "Expect: 100-continue") as second:
            wait_for(lambda: metric(daemon, "queue_depth") == 1)
            assert daemon.post("minmax", FILE).status == 200
            first.sendall(b"\0")
            assert read_reply(first).status == 200
            assert second.recv(100).startswith(b"HTTP/1.1 100")
            second.sendall(bytes(20 * MEBIBYTE))
            assert read_reply(second).status == 200
        wait_until_empty(daemon)


def hold_room(daemon, sent=30 * MEBIBYTE - 1):
    connection = daemon.begin("/v1/minmax?width=1024&height=30720", 30 * MEBIBYTE)
    connection.sendall(bytes(sent))
    wait_for(lambda: metric(daemon, "memory_bytes", pool="host") >= 30 * MEBIBYTE)
    return connection


def test_a_stalled_upload_makes_way_for_others():
    with Daemon("--memory", "64M", "--max-wait", 20) as daemon, hold_room(daemon, 9) as stalled:
        assert daemon.post("minmax", bytes(20 * MEBIBYTE), width=1024, height=20480).status == 200
        read_reply(stalled).check_error("overloaded", "slower")


def test_brief_work_passes_long_work():
    with FaultyDaemon("--max-wait", 100) as daemon, contextlib.ExitStack() as stack:
        long_ones = [stack.enter_context(daemon.hold(LONG)) for _ in range(2)]
        long_ones.append(stack.enter_context(daemon.provoke("hold", LONG)))
        wait_for(lambda: metric(daemon, "queue_depth") == 1)
        assert daemon.post("minmax", FILE).status == 200
        assert daemon.controls.held == 2
        daemon.release()
        assert [read_reply(connection).status for connection in long_ones] == [200] * 3


@pytest.mark.parametrize(
    ("path", "size"),
    [
        ("/v1/profile?width=1&height=100000", 100000),
        ("/v1/histogram?width=1&height=1&bins=65536", 1),
        ("/v1/minmax?width=100&height=200&max_locations=20000", 20000),
    ],
)
def test_a_long_reply_to_a_small_image_is_long_work(path, size):
    with (
        FaultyDaemon() as daemon,
        daemon.hold(LONG),
        daemon.hold(LONG),
        daemon.begin(path, size) as connection,
    ):
        connection.sendall(bytes(size))
        assert daemon.post("minmax", FILE).status == 200
        wait_for(lambda: metric(daemon, "queue_depth") == 1)
        daemon.release()
        assert read_reply(connection).status == 200


def test_work_that_cannot_begin_soon_is_refused():
    with FaultyDaemon("--max-wait", 1) as daemon, contextlib.ExitStack() as stack:
        working = [stack.enter_context(daemon.hold()) for _ in range(2)]
        # More than may be decoded at once, so that some wait in each line.
        for connection in [stack.enter_context(daemon.provoke("none")) for _ in range(400)]:
            reply = read_reply(connection)
            reply.check_error("overloaded", "1 s")
            assert reply.headers["Retry-After"] == "1"
        wait_for(lambda: metric(daemon, "requests_in_progress") == 2)
        daemon.release()
        assert [read_reply(connection).status for connection in working] == [200] * 2


def test_connections_stay_within_a_small_budget():
    with Daemon("--memory", "16M") as daemon, contextlib.ExitStack() as stack:
        limit = daemon.get("/v1/info").json["limits"]["max_active_connections"]

        def is_taken():
            connection = stack.enter_context(daemon.begin("/v1/stats", 9, "Expect: 100-continue"))
            return connection.recv(100).startswith(b"HTTP/1.1 100")

        for _ in range(limit):
            wait_for(is_taken)
        daemon.post("minmax", FILE).check_error("overloaded", limit)
        assert daemon.get("/healthz").status == 200
        stack.close()
        wait_for(lambda: daemon.post("minmax", FILE).status == 200)
        wait_until_empty(daemon)


def test_stopping_fails_what_outlasts_the_timeout():
    with FaultyDaemon("--timeout", 1.5) as daemon, daemon.hold(fault="hang") as working:
        with daemon.begin("/v1/minmax", 50 * MEBIBYTE) as uploading:
            uploading.sendall(bytes(40 * MEBIBYTE))
            daemon.process.terminate()
            read_reply(uploading).check_error("overloaded", "stopping")
        assert read_reply(working).status in (503, 504)
        assert daemon.process.wait(PATIENCE) == 0


def test_stopping_finishes_an_upload_that_has_begun():
    with Daemon() as daemon, daemon.begin("/v1/minmax", len(FILE), "Expect: 100-continue") as one:
        assert one.recv(100).startswith(b"HTTP/1.1 100")
        daemon.process.terminate()
        wait_for(lambda: daemon.get("/readyz").status == 503)
        one.sendall(FILE)
        reply = read_reply(one)
        assert (reply.status, reply.headers["Connection"]) == (200, "close")


def test_it_serves_on_for_the_drain_delay_or_until_a_second_signal():
    with Daemon("--drain-delay", 1000) as daemon, hold_a_reply(daemon) as held:
        daemon.process.terminate()
        wait_for(lambda: daemon.get("/readyz").status == 503)
        reply = daemon.post("minmax", FILE)
        assert (reply.status, reply.headers["Connection"]) == (200, "close")
        daemon.process.terminate()
        wait_for(lambda: daemon.post("minmax", FILE).status == 503)
        assert read_reply(held).status == 200
        assert daemon.process.wait(PATIENCE) == 0
