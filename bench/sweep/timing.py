"""Times the cases on each server, and finds the daemon's memory."""

import json
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bench.http.requests import Request
from bench.http.servers import CORES, Server
from bench.http.wrk import run_wrk
from bench.sweep.cases import WITHOUT_BASELINE, Case
from bench.sweep.client import Connection
from bench.sweep.inputs import Store, measured_bytes, upload

MOST_REPEATS = 100
# A run of many clients drops the requests that are unfinished at its end, so it has several rounds.
CROWD_SECONDS, CROWD_ROUNDS, LONGEST_CROWD_SECONDS = 0.3, 3, 3
LONGEST_CHECKED_REPLY = 1 << 18
# The baseline's slow requests are repeated only while they are within this factor of our time.
CLEAR_LEAD = 5
SLOWEST_LOAD_SECONDS = 1
# The baseline counts these from the rectangle's corner, and breaks ties as it likes.
POSITIONS = ("x", "y", "min_locations", "max_locations")


@dataclass
class Timing:
    seconds: float  # The shortest of one client, or the time between the replies to many.
    bytes: int  # Of the samples.
    numbers: int  # In the reply.
    stages: dict[str, float] = field(default_factory=dict)
    baseline_seconds: float | None = None
    peak_bytes: int | None = None  # Resident, beyond the idle daemon's.


def agree(theirs: Any, ours: Any) -> bool:
    """Whether we give what the baseline gives, within the reach of its float32."""
    if isinstance(theirs, dict):
        return all(agree(theirs[key], ours[key]) for key in theirs if key not in POSITIONS)
    if isinstance(theirs, list) and isinstance(theirs[0], dict):
        return all(agree(*pair) for pair in zip(theirs, ours, strict=True))
    # By running sums, since a sample may land in the next bin.
    first, second = np.cumsum(theirs, dtype=float), np.cumsum(ours, dtype=float)
    return bool(np.abs(first - second).max() <= 0.02 * max(np.abs(first).max(), 1))


class Subject:
    """A server under test."""

    def __init__(self, server: Server, seconds: float, wrk: str) -> None:
        self.server, self.seconds, self.wrk = server, seconds, wrk
        self.store = Store(server)

    def time(self, case: Case, sent: Request | None, hopeless: float) -> tuple[Timing, Any]:
        """Also gives the first image's result, unless the reply is long."""
        request = sent or self.store.request(case)
        with Connection(self.server) as connection:
            best = connection.send(request)
            reply = bytes(best.reply)
            is_short = len(reply) <= LONGEST_CHECKED_REPLY
            result = json.loads(reply)["results"][0] if is_short else None
            until = time.perf_counter() + self.seconds
            # The first request loads a stored image, or takes fresh memory for its body.
            is_settled = best.seconds > max(hopeless, SLOWEST_LOAD_SECONDS)
            for _ in range(0 if is_settled else MOST_REPEATS):
                best = min(best, connection.send(request), key=lambda one: one.seconds)
                if time.perf_counter() > until or best.seconds > hopeless:
                    break
        timing = Timing(best.seconds, measured_bytes(case), reply.count(b","), best.stages)
        if case.clients > 1:
            round_seconds = best.seconds * max(case.clients / CORES, 1)
            seconds = min(max(CROWD_SECONDS, CROWD_ROUNDS * round_seconds), LONGEST_CROWD_SECONDS)
            if sent and math.isinf(hopeless):
                # The daemon takes a buffer for each client.
                run_wrk(self.wrk, self.server, request, case.clients, CROWD_SECONDS)
            speed = run_wrk(self.wrk, self.server, request, case.clients, seconds)
            timing.seconds, timing.stages = 1 / (speed.per_second or 1 / seconds), {}
        return timing, result


def time_case(case: Case, daemons: list[Subject], baseline: Subject | None) -> list[Timing]:
    sent = None if case.way == "stored" else upload(case)
    timings, results = zip(*(daemon.time(case, sent, math.inf) for daemon in daemons), strict=True)
    if baseline and case.operation not in WITHOUT_BASELINE:
        hopeless = CLEAR_LEAD * max(timing.seconds for timing in timings)
        theirs, expected = baseline.time(case, sent, hopeless)
        for timing, result in zip(timings, results, strict=True):
            timing.baseline_seconds = theirs.seconds
            if expected and result and not agree(expected, result):
                raise SystemExit(f"The servers disagree on {case}: {expected} and {result}"[:2000])
    return list(timings)


def find_peaks(
    start: Callable[[], AbstractContextManager[Server]], rising: list[Case]
) -> dict[Case, int]:
    """A fresh daemon answers each case once, the smallest first."""
    peaks = {}
    with start() as server, Connection(server) as connection:
        idle, store = server.peak_resident_bytes(), Store(server)
        for case in rising:
            connection.send(store.request(case) if case.way == "stored" else upload(case))
            peaks[case] = server.peak_resident_bytes() - idle
    return peaks
