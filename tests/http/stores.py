"""Redis and HAProxy on loopback, and the calls that concern stored images and jobs."""

import contextlib
import random
import shutil
import socket
import subprocess

import pytest
from harness import MULTIPART, PATIENCE, multipart, query, wait_for

ASYNC = {"Prefer": "respond-async"}
PASSWORD = "p@ss w0rd"


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or pytest.skip(f"no {name}")


def lasting_port():
    """A free port below those that the system hands out, so that it stays free over a restart."""
    while True:
        with contextlib.suppress(OSError):
            port = random.SystemRandom().randrange(10000, 30000)
            socket.create_server(("127.0.0.1", port)).close()
            return port


class Redis:
    def __init__(self):
        self.port = lasting_port()
        self.url = f"redis://:p%40ss%20w0rd@127.0.0.1:{self.port}/2"

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", PASSWORD]
        command = [program("redis-server"), *options, "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_for(lambda: self.ask("PING") == "PONG")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def ask(self, *words):
        command = [program("redis-cli"), "-h", "127.0.0.1", "-p", str(self.port), "-a", PASSWORD]
        command += ["-n", "2", *map(str, words)]
        done = subprocess.run(command, capture_output=True, timeout=PATIENCE)
        return done.stdout.decode("latin-1").removesuffix("\n")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


def store(daemon, *images, **parameters):
    """The id of each image; of one, the id itself."""
    reply = daemon.call("images", list(images), **parameters)
    assert (reply.status, reply.json.get("failed")) == (201, 0), reply.body
    ids = [result["id"] for result in reply.json["results"]]
    return ids if len(ids) > 1 else ids[0]


def submit(daemon, operation, parts=(), **parameters):
    """The path of a new job."""
    headers = ASYNC | {"Content-Type": MULTIPART}
    reply = daemon.send("POST", f"/v1/{operation}?{query(parameters)}", multipart(parts), headers)
    assert reply.status == 202, reply.body
    return reply.headers["Location"]


def await_job(daemon, path, *statuses):
    """The job, once it has one of these statuses or, with none given, has ended."""
    statuses = statuses or ("done", "failed", "cancelled")
    return wait_for(lambda: (job := daemon.get(path).json)["status"] in statuses and job)
