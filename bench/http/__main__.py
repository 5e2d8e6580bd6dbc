"""Requests a second over loopback: pixgauge beside aiohttp and OpenCV, under wrk.

Run it from the root of the checkout, as python -m bench.http. It needs wrk, and the packages in
scripts/requirements/bench.txt.
"""

import argparse
import json
import math
import os
import re
import shlex
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import cv2
import numpy as np

from bench.http.rows import RAW_SIZE, STORED_TARGETS, Row, make_rows, make_stored_rows
from bench.http.servers import Server, baseline, pixgauge

CORES = len(os.sched_getaffinity(0))
# A run drops the requests that are unfinished at its end, so it lasts this many requests or more.
FEWEST_ROUNDS = 16
LONGEST_STRETCH_SECONDS = 15


@dataclass
class Speed:
    per_second: float
    processor_seconds: float  # The server's, per request.
    median_seconds: float


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m bench.http",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", default=["*"], help="names or patterns, as in 'match-*' print memory")
    add("--daemon", type=Path, default=Path("build/pixgauge"), help="the program to time")
    add("--flags", type=shlex.split, default="", help="for the daemon, as in --flags='--threads 8'")
    add("--wrk", default="wrk", help="the load generator")
    add("--seconds", type=int, default=3, help="for each row and server, after a second's warm-up")
    add("--connections", type=int, default=8 * CORES, help="that wrk keeps busy")
    add("--wrk-threads", type=int, default=max(1, CORES // 2), help="that share the connections")
    add("--no-baseline", action="store_true", help="time pixgauge alone")
    return parser.parse_args()


def run_wrk(server: Server, row: Row, seconds: int, options: argparse.Namespace) -> Speed:
    with tempfile.NamedTemporaryFile() as body:
        body.write(row.body)
        body.flush()
        command = [options.wrk, f"-t{options.wrk_threads}", f"-c{options.connections}"]
        command += [
            f"-d{seconds}s",
            "--timeout=60s",
            "-s",
            str(Path(__file__).with_name("post.lua")),
        ]
        command += [server.url + row.path, "--", body.name, row.content_type]
        before = server.processor_seconds()
        output = subprocess.check_output(command, text=True, timeout=seconds + 60)
        spent = server.processor_seconds() - before
    totals = json.loads(output.splitlines()[-1])
    if totals["failed"]:
        raise SystemExit(f"Not every reply was a 200:\n{output}")
    server.settle()
    replies = totals["replies"]
    return Speed(replies / totals["seconds"], spent / max(replies, 1), totals["median"])


def measure(server: Server, row: Row, options: argparse.Namespace) -> Speed:
    run_wrk(server, row, 1, options)
    start = time.monotonic()
    server.send(row.path, row.body, row.content_type)
    stretched = min(math.ceil(FEWEST_ROUNDS * (time.monotonic() - start)), LONGEST_STRETCH_SECONDS)
    return run_wrk(server, row, max(options.seconds, stretched), options)


def answer(server: Server, row: Row) -> list[float]:
    """What both servers must agree on: the mean of each channel, or the best score."""
    (result,) = json.loads(server.send(row.path, row.body, row.content_type)[0])["results"]
    if "match" in result:
        return [result["match"][0]["best"]["score"]]
    return [float(np.average(range(256), weights=one["counts"])) for one in result["histogram"]]


def compare(ours: Server, rows: dict[str, Row], options: argparse.Namespace) -> None:
    print(
        "| Request | pixgauge, /s | CPU ms each | Baseline, /s | CPU ms each | Ratio | GPU target |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    with baseline(0 if options.no_baseline else CORES) as theirs:
        for name, row in rows.items():
            servers = [ours] if options.no_baseline else [ours, theirs]
            answers = [answer(server, row) for server in servers]
            if not np.allclose(answers[0], answers[-1], rtol=1e-3):
                raise SystemExit(f"The servers disagree on {name}: {answers}")
            speeds = [measure(server, row, options) for server in servers]
            cells = [f"{one.per_second:,.1f} | {one.processor_seconds * 1e3:.3f}" for one in speeds]
            ratio = speeds[0].per_second / speeds[-1].per_second
            cells += ["- | -", "-"] if options.no_baseline else [f"{ratio:.2f}"]
            print(f"| {name} | {' | '.join(cells)} | {row.target} |", flush=True)


def report_stored(server: Server, names: list[str], options: argparse.Namespace) -> None:
    """The baseline keeps no images, so these have targets of their own."""

    def store(file: bytes) -> str:
        return str(json.loads(server.send("/v1/images", file)[0])["results"][0]["id"])

    rows = make_stored_rows(store)
    alone = argparse.Namespace(**vars(options) | {"connections": 1, "wrk_threads": 1})
    print("\n| Request | pixgauge, /s | CPU ms each | One client's median, µs | GPU target |")
    print("|---|--:|--:|--:|--:|")
    for name in names:
        speed, single = measure(server, rows[name], options), run_wrk(server, rows[name], 1, alone)
        print(
            f"| {name} | {speed.per_second:,.0f} | {speed.processor_seconds * 1e3:.3f} "
            f"| {single.median_seconds * 1e6:.0f} | {STORED_TARGETS[name]} |"
        )


def report_printing(server: Server) -> None:
    """The server's own clock for a reply with 100,000 locations, less that for one with none."""
    body = np.random.default_rng(1).integers(0, 32, (1080, 1920), np.uint8).tobytes()

    def milliseconds(locations: int) -> float:
        reply, headers = server.send(f"/v1/minmax{RAW_SIZE}&max_locations={locations}", body)
        assert reply.count(b"[") > 2 * locations
        return float(re.findall(r"compute;dur=([\d.]+)", headers["Server-Timing"])[0])

    extra = statistics.median(milliseconds(50_000) - milliseconds(0) for _ in range(51))
    print(f"\nFinding and printing 100,000 locations: {extra:.2f} ms (target: under 3).")


def main() -> None:
    options = read_options()
    rows = make_rows()
    names = [*rows, *STORED_TARGETS, "print", "memory"]
    chosen = [name for name in names if any(fnmatch(name, wanted) for wanted in options.rows)]
    if not chosen:
        raise SystemExit(f"No such row. The rows are: {', '.join(names)}.")
    with pixgauge(options.daemon, options.flags) as ours:
        info = json.loads(ours.send("/v1/info")[0])
        print(
            f"pixgauge {info['version']} on {info['backend']} ({', '.join(info['devices'])}); ",
            end="",
        )
        print(f"OpenCV {cv2.__version__}; {CORES} cores; {options.connections} connections.\n")
        if timed := {name: row for name, row in rows.items() if name in chosen}:
            compare(ours, timed, options)
        if stored := [name for name in STORED_TARGETS if name in chosen]:
            report_stored(ours, stored, options)
        if "print" in chosen:
            report_printing(ours)
    if "memory" in chosen:
        with pixgauge(options.daemon, ["--backend", "cpu"]) as idle:
            idle.send("/readyz")
            print(f"\nThe idle CPU daemon holds {idle.resident_bytes() / 1e6:.1f} MB (target: 30).")


if __name__ == "__main__":
    main()
