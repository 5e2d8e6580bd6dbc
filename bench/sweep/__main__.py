"""Looks for requests that are slow: for their bytes, for their size, or beside aiohttp and OpenCV.

Run it from the root of the checkout, as python -m bench.sweep. It needs wrk, and the packages in
scripts/requirements/bench.txt. A case is named OPERATION/TYPE/WAY/SHAPE, and then its channels,
selection and clients where it has them.
"""

import argparse
import functools
import json
import shlex
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from bench.http.servers import CORES, baseline, pixgauge
from bench.sweep.cases import GROUPS, Case
from bench.sweep.findings import LIMITS, Finding, find, ladders
from bench.sweep.timing import Subject, Timing, find_peaks, time_case

SHOWN_UNFLAGGED = 3


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m bench.sweep",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add("cases", nargs="*", default=["*"], help=f"patterns, as in 'zncc/*', or {', '.join(GROUPS)}")
    add("--daemon", type=Path, default=Path("build/pixgauge"), help="the program to time")
    add("--backends", type=lambda text: text.split(","), default="auto", help="as in cuda,cpu")
    add("--flags", type=shlex.split, default="", help="for the daemon, as in --flags='--threads 8'")
    add("--wrk", default="wrk", help="the load generator")
    add("--seconds", type=float, default=0.015, help="of repeats, for each case and server")
    add("--no-baseline", action="store_true", help="time pixgauge alone")
    add("--no-memory", action="store_true", help="leave out the growth of memory")
    add("--all", action="store_true", help="print every case, and not only the findings")
    add("--json", type=Path, help="a file for every time and finding")
    return parser.parse_args()


def choose(wanted: list[str]) -> list[Case]:
    """Those with the same images come together, so that these are made once."""
    cases = {
        case: None
        for group, members in GROUPS.items()
        for case in members
        if any(pattern == group or fnmatch(str(case), pattern) for pattern in wanted)
    }
    if not cases:
        raise SystemExit(f"No such case. One is {GROUPS['types'][0]}.")
    return sorted(cases, key=lambda case: (case.type, case.channels, str(case.shape)))


def add_peaks(timings: dict[Case, Timing], backend: str, options: argparse.Namespace) -> None:
    start = functools.partial(pixgauge, options.daemon, [*options.flags, "--backend", backend])
    with ThreadPoolExecutor(CORES) as threads:
        for peaks in threads.map(functools.partial(find_peaks, start), ladders(timings)):
            for case, peak in peaks.items():
                timings[case].peak_bytes = peak


def cells(case: Case, timing: Timing) -> str:
    stages = " + ".join(f"{seconds * 1e3:.2f}" for seconds in timing.stages.values())
    peak = "" if timing.peak_bytes is None else f"{timing.peak_bytes / 1e6:.0f}"
    speed = timing.bytes / timing.seconds / 1e9
    return f"| {case} | {timing.seconds * 1e3:.3f} | {stages} | {speed:.2f} | {peak} |"


def print_table(title: str, last_columns: str, lines: list[str]) -> None:
    print(f"\n### {title}\n\n| Case | ms | Decode + queue + compute | GB/s | Peak MB | ", end="")
    print(f"{last_columns} |\n|---|--:|--:|--:|--:|--:|--:|", *lines, sep="\n")


def report(timings: dict[Case, Timing], findings: list[Finding], shows_all: bool) -> None:
    for check, limit in LIMITS.items():
        ranked = [finding for finding in findings if finding.check == check]
        flagged = sum(finding.is_flagged for finding in ranked)
        unexplained = [finding for finding in ranked if not finding.reason]
        lines = [
            f"{cells(one.case, timings[one.case])} {one.ratio:.2f} | {one.against} |"
            for one in (ranked if shows_all else unexplained[: flagged + SHOWN_UNFLAGGED])
        ]
        if lines:
            title = f"{check.capitalize()}: {flagged} of {len(ranked)} over {limit}, unexplained"
            print_table(title, "Ratio | Against", lines)
        for reason in dict.fromkeys(finding.reason for finding in ranked if finding.reason):
            worst, *others = (finding for finding in ranked if finding.reason == reason)
            print(f"\n{1 + len(others)} are over because {reason}: at worst {worst.case}, ", end="")
            print(f"by {worst.ratio:.1f}.")


def as_json(timings: dict[Case, Timing], findings: list[Finding]) -> dict[str, Any]:
    return {
        "cases": {str(case): asdict(case) | asdict(timing) for case, timing in timings.items()},
        "findings": [
            vars(one) | {"case": str(one.case), "is_flagged": one.is_flagged} for one in findings
        ],
    }


def main() -> None:
    options, began = read_options(), time.monotonic()
    cases = choose(options.cases)
    with ExitStack() as stack:
        servers = [
            stack.enter_context(pixgauge(options.daemon, [*options.flags, "--backend", backend]))
            for backend in options.backends
        ]
        titles = [server.describe() for server in servers]
        daemons = [Subject(server, options.seconds, options.wrk) for server in servers]
        theirs = None
        if not options.no_baseline:
            theirs = Subject(stack.enter_context(baseline(CORES)), options.seconds, options.wrk)
        timed = {case: time_case(case, daemons, theirs) for case in cases}
    print(f"Timed {len(cases)} cases in {time.monotonic() - began:.0f} s.", file=sys.stderr)
    saved = {}
    for index, (backend, title) in enumerate(zip(options.backends, titles, strict=True)):
        timings = {case: timed[case][index] for case in cases}
        if not options.no_memory:
            add_peaks(timings, backend, options)
        findings = find(timings)
        print(f"\n## {title}; {CORES} cores")
        report(timings, findings, options.all)
        saved[title] = as_json(timings, findings)
        sys.stdout.flush()
        if options.json:
            options.json.write_text(json.dumps(saved, indent=1))


if __name__ == "__main__":
    main()
