"""Keys, origins, Unix sockets, the health command, metrics and the log."""

import json
import re
import shutil
import socket
import subprocess

import pytest
from faulty import metric
from harness import BINARY, PATIENCE, ROOT, Daemon, png, read_reply, strict_json, wait_for
from pictures import pattern
from test_settings import run

FILE = png(pattern(13, 9))


def test_each_line_of_the_key_file_is_a_key(tmp_path):
    (tmp_path / "keys").write_bytes(b"\xef\xbb\xbfold-k3y\r\n\r\n  new-k3y \n")
    with Daemon("--api-key-file", tmp_path / "keys", "--api-key", "flag-k3y\n") as daemon:
        for key, status in ("old-k3y", 200), ("new-k3y", 200), ("flag-k3y", 200), ("k3y", 401):
            headers = {"Authorization": f"Bearer {key}", "X-Request-Id": f"is-{status}"}
            assert daemon.get("/metrics", headers).status == status
        daemon.get("/metrics", {"Authorization": "Bearer  "}).check_error("unauthorized")
        wait_for(lambda: daemon.log.count("/metrics") == 5)
        assert "k3y" not in daemon.log


@pytest.mark.parametrize(
    ("content", "word"),
    [(None, "No such file"), (b" \n", "no key"), ("k".encode("utf-16"), "UTF-8")],
)
def test_a_key_file_that_is_no_use_stops_it(tmp_path, content, word):
    if content:
        (tmp_path / "keys").write_bytes(content)
    done = run("--backend", "cpu", "--listen", "127.0.0.1:0", "--api-key-file", tmp_path / "keys")
    assert done.returncode == 2 and word in done.stderr


def preflight(daemon, origin):
    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "prefer"}
    return daemon.send("OPTIONS", "/v1/minmax", headers={"Origin": origin} | asked)


def test_no_origin_is_allowed_by_default(daemon):
    origin = "https://a.example"
    for reply in preflight(daemon, origin), daemon.get("/v1/info", {"Origin": origin}):
        assert not [name for name in reply.headers if name.startswith("Access-Control")]


def test_listed_origins_are_allowed():
    with Daemon(
        "--cors-origin", "https://a.example/, http://b.example:81", "--api-key", "k"
    ) as one:
        for origin in "https://a.example", "http://b.example:81":
            reply = preflight(one, origin)
            assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (204, origin)
            assert reply.headers["Access-Control-Allow-Headers"] == "prefer"
            reply = one.send("POST", "/v1/minmax", FILE, {"Origin": origin})
            assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (401, origin)
            assert reply.headers["Vary"] == "Origin"
        for origin in "https://a.example.org", "http://b.example", "null", "":
            assert "Access-Control-Allow-Origin" not in preflight(one, origin).headers


def test_a_unix_socket(tmp_path):
    path = tmp_path / "socket"
    flags = ["--backend", "cpu", "--listen", f"unix:{path}"]
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(path))
    assert run("health", *flags).returncode == 1
    with subprocess.Popen([BINARY, *flags], stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: run("health", *flags).returncode == 0)
            assert "in use" in run(*flags).stderr
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(str(path))
                head = f"POST /v1/stats HTTP/1.1\r\nHost: a\r\nContent-Length: {len(FILE)}\r\n\r\n"
                connection.sendall(head.encode() + FILE)
                assert read_reply(connection).results[0]["stats"][0]["count"] == 117
        finally:
            process.terminate()
    assert process.returncode == 0 and not path.exists()
    path.write_text("not a socket")
    assert run(*flags).returncode == 1 and path.read_text() == "not a socket"


def test_the_health_command(daemon):
    assert run("health", PIXGAUGE_LISTEN=f"127.0.0.1:{daemon.port}").returncode == 0
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = [BINARY, "health", "--listen", f"127.0.0.1:{server.getsockname()[1]}"]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as probe:
            with server.accept()[0] as connection:
                connection.recv(100)
                connection.sendall(b"HTTP/1.1 500 Internal Server Error\r\n\r\n")
            assert b"500" in probe.communicate(timeout=PATIENCE)[1] and probe.returncode == 1


def test_metrics_count_what_happened():
    with Daemon() as daemon:
        daemon.call("stats", [FILE] * 3)
        daemon.post("stats", FILE[:50])
        daemon.get("/nowhere")
        wait_for(lambda: metric(daemon, "stage_duration_seconds_count") == 8)
        wait_for(lambda: metric(daemon, "requests_total", operation="other", code=404) == 1)
        for code in 200, 422:
            assert metric(daemon, "requests_total", operation="stats", code=code) == 1
        assert metric(daemon, "request_duration_seconds_bucket", operation="stats", le="+Inf") == 2
        assert metric(daemon, "stage_duration_seconds_sum", stage="decode") > 0
        assert metric(daemon, "batch_images_sum") == metric(daemon, "images_total") == 3
        limits = daemon.get("/v1/info").json["limits"]
        assert metric(daemon, "memory_limit_bytes", pool="host") == limits["memory"]


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_promtool_accepts_the_metrics(daemon):
    daemon.post("minmax", FILE)
    page = daemon.get("/metrics").body
    done = subprocess.run(["promtool", "check", "metrics"], input=page, capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, b"")


def test_the_docs_name_every_metric_flag_and_limit(daemon):
    docs = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    names = re.findall(r"# TYPE (\w+)", daemon.get("/metrics").body.decode())
    names += re.findall(r"(?m)^  (--[\w-]+)", run("--help").stdout)
    names += daemon.get("/v1/info").json["limits"]
    assert [name for name in names if f"`{name}`" not in docs] == []


def test_the_log_as_json_keeps_text_as_text():
    with Daemon("--log", "json") as daemon:
        reply = daemon.send("POST", "/v1/minmax", FILE, {"X-Request-Id": 'a "b" \\'})
        wait_for(lambda: "minmax" in daemon.log)
        made = daemon.get("/%0a%22%ff<script>?secret=1").headers["X-Request-Id"]
        wait_for(lambda: made in daemon.log)
        started, first, second = (strict_json(line.encode()) for line in daemon.log.splitlines())
    assert "listening" in started["message"]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", first["time"])
    expected = {"id": 'a "b" \\', "client": "127.0.0.1", "method": "POST", "status": 200}
    assert first | expected | {"received": len(FILE), "sent": len(reply.body), "images": 1} == first
    assert f"compute;dur={first['compute_ms']:.3f}" in reply.headers["Server-Timing"]
    assert (second["path"], second["code"]) == ('/%0A"%FF<script>', "not_found")
    assert "secret" not in json.dumps(second)


def test_the_log_as_text_and_off():
    with Daemon() as daemon:
        daemon.get("/a%20status=200%0a", {"X-Request-Id": "one"})
        line = wait_for(lambda: re.search(r"id=one .*\n", daemon.log))[0]
        assert 'method=GET path="/a status=200%0A" status=404 code=not_found' in line
    with Daemon("--log", "off") as daemon:
        daemon.get("/healthz")
        daemon.process.terminate()
        daemon.process.wait(PATIENCE)
        assert "stopping" in daemon.log and "healthz" not in daemon.log


def test_a_log_that_nobody_reads_holds_nothing_up():
    command = [BINARY, "--backend", "cpu", "--listen", "127.0.0.1:0"]
    request = f"GET /healthz HTTP/1.1\r\nHost: a\r\nX-Request-Id: {'x' * 200}\r\n\r\n".encode()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = int(re.search(r":(\d+) with", process.stderr.readline())[1])
            with socket.create_connection(("127.0.0.1", port), timeout=PATIENCE) as connection:
                for _ in range(15000):
                    connection.sendall(request)
                    while not connection.recv(1000).endswith(b"}"):
                        pass
                connection.sendall(b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n")
                assert re.search(
                    rb"\npixgauge_log_lines_dropped_total [1-9]", read_reply(connection).body
                )
        finally:
            process.terminate()
        assert process.wait(PATIENCE) == 0
