"""Requests a second over loopback: pixgauge beside aiohttp and OpenCV, under wrk.

Run it from the root of the checkout, as python -m bench.http. It needs wrk, and the packages in
scripts/requirements/bench.txt.
"""

import argparse
import json
import re
import shlex
import statistics
import time
from fnmatch import fnmatch
from pathlib import Path

import cv2
import numpy as np

from bench.http.requests import Request
from bench.http.rows import RAW_SIZE, STORED_ROWS, make_rows, make_stored_rows
from bench.http.servers import CORES, Server, baseline, pixgauge
from bench.http.wrk import Speed, run_wrk

WARM_UP_SECONDS = 0.4
# A run drops the requests that are unfinished at its end, so it lasts this many requests or more.
FEWEST_ROUNDS = 16
LONGEST_STRETCH_SECONDS = 15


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
    add("--seconds", type=float, default=1.5, help="for each row and server, after a warm-up")
    add("--connections", type=int, default=8 * CORES, help="that wrk keeps busy")
    add("--no-baseline", action="store_true", help="time pixgauge alone")
    return parser.parse_args()


def measure(server: Server, request: Request, options: argparse.Namespace) -> Speed:
    run_wrk(options.wrk, server, request, options.connections, WARM_UP_SECONDS)
    start = time.monotonic()
    server.send(request.path, request.body, request.content_type)
    stretched = min(FEWEST_ROUNDS * (time.monotonic() - start), LONGEST_STRETCH_SECONDS)
    seconds = max(options.seconds, stretched)
    return run_wrk(options.wrk, server, request, options.connections, seconds)


def answer(server: Server, request: Request) -> list[float]:
    """What both servers must agree on: the means of the channels, or the best score."""
    reply, _ = server.send(request.path, request.body, request.content_type)
    (result,) = json.loads(reply)["results"]
    if "match" in result:
        return [result["match"][0]["best"]["score"]]
    counts = [channel["counts"] for channel in result["histogram"]]
    return sorted(float(np.average(range(256), weights=one)) for one in counts)


def compare(ours: Server, rows: dict[str, Request], options: argparse.Namespace) -> None:
    print("| Request | pixgauge, /s | CPU ms each | Baseline, /s | CPU ms each | Ratio |")
    print("|---|--:|--:|--:|--:|--:|")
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
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


def report_stored(server: Server, names: list[str], options: argparse.Namespace) -> None:
    def store(file: bytes) -> str:
        return str(json.loads(server.send("/v1/images", file)[0])["results"][0]["id"])

    rows = make_stored_rows(store)
    print("\n| Request | pixgauge, /s | CPU ms each | One client's median, µs |")
    print("|---|--:|--:|--:|")
    for name in names:
        speed = measure(server, rows[name], options)
        single = run_wrk(options.wrk, server, rows[name], 1, WARM_UP_SECONDS)
        print(
            f"| {name} | {speed.per_second:,.0f} | {speed.processor_seconds * 1e3:.3f} "
            f"| {single.median_seconds * 1e6:.0f} |"
        )


def report_printing(server: Server) -> None:
    """The server's own clock for a reply with 100,000 locations, less that for one with none."""
    body = np.random.default_rng(1).integers(0, 32, (1080, 1920), np.uint8).tobytes()

    def milliseconds(locations: int) -> float:
        reply, headers = server.send(f"/v1/minmax{RAW_SIZE}&max_locations={locations}", body)
        assert reply.count(b"[") > 2 * locations
        return float(re.findall(r"compute;dur=([\d.]+)", headers["Server-Timing"])[0])

    extra = statistics.median(milliseconds(50_000) - milliseconds(0) for _ in range(51))
    print(f"\nFinding and printing 100,000 locations: {extra:.2f} ms.")


def main() -> None:
    options = read_options()
    rows = make_rows()
    names = [*rows, *STORED_ROWS, "print", "memory"]
    chosen = [name for name in names if any(fnmatch(name, wanted) for wanted in options.rows)]
    if not chosen:
        raise SystemExit(f"No such row. The rows are: {', '.join(names)}.")
    with pixgauge(options.daemon, options.flags) as ours:
        print(f"{ours.describe()}; OpenCV {cv2.__version__}; ", end="")
        print(f"{CORES} cores; {options.connections} connections.\n")
        if timed := {name: row for name, row in rows.items() if name in chosen}:
            compare(ours, timed, options)
        if stored := [name for name in STORED_ROWS if name in chosen]:
            report_stored(ours, stored, options)
        if "print" in chosen:
            report_printing(ours)
    if "memory" in chosen:
        with pixgauge(options.daemon, ["--backend", "cpu"]) as idle:
            idle.send("/readyz")
            print(f"\nThe idle CPU daemon holds {idle.resident_bytes() / 1e6:.1f} MB.")


if __name__ == "__main__":
    main()
