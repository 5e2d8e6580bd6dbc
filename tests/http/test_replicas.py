"""A shared store: its records, its outages, and replicas behind HAProxy that come and go."""

import contextlib
import csv
import http.client
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from faulty import HELD, FaultyDaemon, metric
from harness import PATIENCE, Daemon, Reply, check_problem, png, wait_for
from pictures import noise, pattern
from stores import ASYNC, Redis, await_job, lasting_port, program, store, submit
from test_settings import run

FILE = png(pattern(13, 9))

CONFIGURATION = """
global
    stats socket {folder}/stats
defaults
    mode http
    timeout connect 60s
    timeout client 120s
    timeout server 120s
    timeout check 60s
listen pixgauge
    bind fd@{listener}
    balance leastconn
    option httpchk GET /readyz
    default-server check inter 300ms downinter 100ms fall 3 rise 1
    server first 127.0.0.1:{ports[0]}
    server second 127.0.0.1:{ports[1]}
"""


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


class Balancer:
    def __init__(self, folder, ports):
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.port = listener.getsockname()[1]
            text = CONFIGURATION.format(folder=folder, listener=listener.fileno(), ports=ports)
            (folder / "haproxy.cfg").write_text(text)
            command = [program("haproxy"), "-q", "-f", folder / "haproxy.cfg"]
            self.process = subprocess.Popen(command, pass_fds=[listener.fileno()])

    def close(self):
        self.process.kill()
        self.process.wait()

    def state(self, index):
        with socket.socket(socket.AF_UNIX) as stats:
            stats.connect(str(self.folder / "stats"))
            stats.sendall(b"show stat\n")
            return list(csv.DictReader(stats.makefile()))[1 + index]

    def has_let_go(self, index):
        state = self.state(index)
        return state["status"].startswith("DOWN") and state["scur"] == "0"

    def connect(self):
        return contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE))

    def send(self, method, path, body=None, headers=None):
        with self.connect() as connection:
            connection.request(method, path, body, headers or {})
            return Reply.read(connection.getresponse())

    def get(self, path):
        return self.send("GET", path)


def test_a_fleet_is_restarted_under_load_and_loses_a_replica(redis, tmp_path_factory, rng):
    ports, image = [lasting_port(), lasting_port()], noise(rng, "u8", 120, 160)
    with contextlib.ExitStack() as stack:

        def start(index):
            flags = ["--store", redis.url, "--listen", f"127.0.0.1:{ports[index]}"]
            return stack.enter_context(FaultyDaemon(*flags, "--drain-delay", 100))

        def stop(index):
            """The second signal stands for the end of the delay, which no load can then outrun."""
            replicas[index].process.terminate()
            wait_for(lambda: balancer.has_let_go(index))
            replicas[index].process.terminate()
            assert replicas[index].process.wait(PATIENCE) == 0

        replicas = [start(0), start(1)]
        balancer = Balancer(tmp_path_factory.mktemp("fleet"), ports)
        stack.callback(balancer.close)

        image_id, template_id = store(replicas[0], image, image[30:46, 50:70])
        match = f"/v1/match?image_id={image_id}&template_id={template_id}"
        right = replicas[1].send("POST", match)
        assert right.results[0]["match"][0]["best"]["x"] == 50
        job = replicas[0].send("POST", match, headers=ASYNC).headers["Location"]
        assert await_job(replicas[1], job)["result"] == right.json

        is_over, answered = threading.Event(), []

        def keep_asking():
            with balancer.connect() as connection:
                while not is_over.wait(0.005):
                    connection.request("POST", match)
                    answered.append(connection.getresponse().read())

        def keep_submitting():
            while not is_over.is_set():
                job = balancer.send("POST", match, headers=ASYNC).headers["Location"]
                assert await_job(balancer, job)["result"] == right.json

        with ThreadPoolExecutor(5) as pool:
            clients = [pool.submit(work) for work in [keep_asking] * 4 + [keep_submitting]]
            try:
                for index in 0, 1:
                    wait_for(lambda at=index: metric(replicas[at], "images_total") > 20)
                    stop(index)
                    replicas[index] = start(index)
                    wait_for(lambda at=index: metric(replicas[at], "images_total") > 20)
            finally:
                is_over.set()
            for client in clients:
                client.result()
        assert len(answered) > 40 and set(answered) == {right.body}

        lost = [submit(replicas[0], "minmax", **HELD) for _ in range(2)]
        kept = submit(replicas[1], "minmax", **HELD)
        await_job(balancer, lost[0], "running")
        replicas[0].process.kill()
        replicas[0].exit_status = -signal.SIGKILL
        wait_for(lambda: balancer.has_let_go(0))
        for path in lost:
            check_problem(await_job(balancer, path)["error"], "backend_failure", "has gone")
        assert balancer.get(kept).json["status"] == "running"
        replicas[1].release()
        assert await_job(balancer, kept)["status"] == "done"
        stop(1)


def test_another_replica_cancels_a_job_and_stopping_fails_one(redis):
    with (
        FaultyDaemon("--store", redis.url, "--timeout", 2) as owner,
        Daemon("--store", redis.url) as other,
    ):
        path = submit(owner, "minmax", **HELD)
        await_job(other, path, "running")
        assert other.send("DELETE", path).json["status"] == "cancelled"
        wait_for(lambda: metric(owner, "jobs") == 0)
        path = submit(owner, "minmax", **HELD)
        owner.process.terminate()
        check_problem(await_job(other, path)["error"], "overloaded", "stopping")
        assert owner.process.wait(PATIENCE) == 0


def test_a_cancelled_job_is_kept_until_its_replica_can_learn_of_that(redis):
    flags = "--store", redis.url, "--job-ttl", 0.01
    with FaultyDaemon(*flags) as owner, Daemon(*flags) as other:
        path = submit(owner, "minmax", **HELD)
        await_job(other, path, "running")
        owner.process.send_signal(signal.SIGSTOP)
        reply = other.send("DELETE", path)
        time.sleep(0.1)
        owner.process.send_signal(signal.SIGCONT)
        assert reply.json["status"] == "cancelled"
        wait_for(lambda: metric(owner, "jobs") == 0)


def test_a_store_that_is_down_fails_only_the_calls_that_need_it(redis):
    with FaultyDaemon("--store", redis.url) as daemon:
        image_id, job = store(daemon, FILE), submit(daemon, "minmax", **HELD)
        redis.stop()
        for reply in (
            daemon.post("images", FILE),
            daemon.call("stats", FILE, image_id=image_id),
            daemon.send("POST", "/v1/stats", FILE, ASYNC),
            daemon.get(job),
            daemon.send("DELETE", f"/v1/images/{image_id}"),
        ):
            reply.check_error("store_unavailable")
            assert reply.headers["Retry-After"] == "1"
        assert daemon.post("stats", FILE).status == daemon.get("/readyz").status == 200
        assert metric(daemon, "store_up") == 0
        daemon.release()
        redis.start()
        wait_for(lambda: daemon.get(job).json.get("status") == "done")
        daemon.post("stats", b"", image_id=image_id).check_error("not_found")
        assert daemon.post("stats", b"", image_id=store(daemon, FILE)).status == 200
        wait_for(lambda: "The store is back" in daemon.log)


def test_a_silent_store_holds_up_no_other_request(redis):
    with Daemon("--store", redis.url, "--threads", 1) as daemon, ThreadPoolExecutor(40) as clients:
        image_id = store(daemon, FILE)
        redis.process.send_signal(signal.SIGSTOP)
        stuck = [clients.submit(daemon.post, "stats", b"", image_id=image_id) for _ in range(40)]
        wait_for(lambda: metric(daemon, "requests_in_progress") > 30 or stuck[-1].done())
        assert daemon.post("stats", FILE).status == 200
        for request in stuck:
            request.result().check_error("store_unavailable", "does not answer")
        redis.process.send_signal(signal.SIGCONT)
        wait_for(lambda: daemon.post("stats", b"", image_id=image_id).status == 200)


def test_a_wrong_password_is_named_and_never_shown(redis):
    with Daemon("--store", f"redis://default:hunter2@127.0.0.1:{redis.port}") as daemon:
        daemon.post("images", FILE).check_error("store_unavailable", "password")
        wait_for(lambda: "password" in daemon.log)
        assert "hunter2" not in daemon.log
    for url in (
        "rediss://:hunter2@127.0.0.1",
        "redis://:hunter2@127.0.0.1:70000",
        "redis://:hunter2@",
    ):
        done = run("--store", url)
        assert done.returncode == 2 and "redis://" in done.stderr and "hunter2" not in done.stderr


def test_a_full_redis_refuses_and_jobs_still_end(redis):
    with FaultyDaemon("--store", redis.url) as daemon:
        image_id = store(daemon, FILE)
        jobs = [submit(daemon, "histogram", **HELD, bins=bins) for bins in (4, 60000)]
        redis.ask("CONFIG", "SET", "maxmemory", 1)
        daemon.post("images", FILE).check_error("store_full", "maxmemory")
        daemon.send("POST", "/v1/stats", FILE, ASYNC).check_error("store_full")
        assert daemon.post("stats", b"", image_id=image_id).status == 200
        daemon.release()
        assert await_job(daemon, jobs[0])["status"] == "done"
        check_problem(await_job(daemon, jobs[1])["error"], "store_full")


def test_a_replica_keeps_only_the_copies_that_fit(redis):
    with Daemon("--store", redis.url, "--memory", "32M") as daemon:
        ids = [store(daemon, png(np.full((1500, 2000), value, np.uint8))) for value in range(9)]
        for value in [*range(9)] * 2:
            assert (
                daemon.post("minmax", b"", image_id=ids[value]).results[0]["minmax"][0]["max"]
                == value
            )
        daemon.post("minmax", b"", image_id=ids).check_error("too_large", 16 << 20)
        assert daemon.post("minmax", bytes(20 << 20), width=1024, height=20480).status == 200


def test_records_are_as_documented(redis):
    with Daemon("--store", redis.url) as daemon:
        image_id = store(daemon, b"aAbBcCdD", width=2, height=2, channels=2, ttl=50)
        key = f"pixgauge:image:{image_id}"
        words = redis.ask("HGETALL", key).split("\n")
        assert dict(zip(words[::2], words[1::2], strict=True)) == {
            **{"version": "1", "ttl_ms": "50000", "format": "raw", "width": "2", "height": "2"},
            **{"channels": "2", "dtype": "u8", "alpha": "0", "nodata": "", "orientation": "1"},
            **{"pages": "1", "plane:0:0": "abcd", "plane:1:0": "ABCD"},
        }
        job = submit(daemon, "stats", image_id=image_id)
        job_key = f"pixgauge:job:{await_job(daemon, job)['id']}"
        fields = {"version", "status", "done", "total", "outcome", "lease_until"}
        assert set(redis.ask("HKEYS", job_key).split()) == fields
        assert 0 < int(redis.ask("TTL", key)) <= 50 < int(redis.ask("TTL", job_key)) <= 3600
        redis.ask("HSET", key, "width", "many")
        daemon.post("stats", b"", image_id=image_id).check_error("store_unavailable", "damaged")
        for changed, path in (key, f"/v1/images/{image_id}"), (job_key, job):
            redis.ask("HSET", changed, "version", 2)
            daemon.get(path).check_error("store_unavailable", "version 2")
