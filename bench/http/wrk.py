"""Keeps a server busy with one request, by wrk."""

import json
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from bench.http.requests import Request
from bench.http.servers import CORES, Server


@dataclass
class Speed:
    per_second: float
    processor_seconds: float  # The server's, per request.
    median_seconds: float


def run_wrk(program: str, server: Server, request: Request, clients: int, seconds: float) -> Speed:
    threads = max(1, min(clients, CORES // 2))
    with tempfile.NamedTemporaryFile() as body:
        body.write(request.body)
        body.flush()
        command = [program, f"-t{threads}", f"-c{clients}", "-d60s", "--timeout=60s"]
        command += ["-s", str(Path(__file__).with_name("post.lua"))]
        command += [server.url + request.path, "--", body.name, request.content_type]
        before = server.processor_seconds()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            # Its own timer takes only whole seconds. It prints a line once the load has begun.
            assert process.stdout
            process.stdout.readline()
            time.sleep(seconds)
            process.send_signal(signal.SIGINT)
            output = process.stdout.read()
        spent = server.processor_seconds() - before
    totals = json.loads(output.splitlines()[-1])
    if totals["failed"]:
        raise SystemExit(f"Not every reply to {request.path} was a 200:\n{output}")
    server.settle()
    replies = totals["replies"]
    return Speed(replies / totals["seconds"], spent / max(replies, 1), totals["median"])
