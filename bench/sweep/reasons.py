"""Why a case may take longer for each byte than its neighbours, or than its smaller self."""

import functools
import time
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch

import numpy as np

from bench.http.servers import CORES
from bench.sweep.cases import Case
from bench.sweep.timing import Timing

# What each of these takes on an idle Xeon, however few the samples. A busy one lists more cases.
REQUEST_SECONDS, IMAGE_SECONDS, NUMBER_SECONDS = 70e-6, 4e-6, 80e-9

# By the axis of the comparison and a pattern for the case.
BY_NATURE = {
    ("way", "*/json/*"): "base64 is decoded on one thread for each image",
    ("operation", "*sad/*"): "absolute differences cannot be summed as products",
    ("operation", "percentiles/[usf][136]*"): "wide samples are ranked in several passes",
    ("operation", "histogram/*"): "counters are added to one sample at a time",
    ("operation", "percentiles/[us]8/*"): "counters are added to one sample at a time",
    ("shape", "*sad/*/16x*"): "a narrow strip leaves most of a vector idle",
}


def find_reason(case: Case, timing: Timing, axis: str, excess_seconds: float) -> str:
    """For the time that it takes beyond the limit. Empty if there is none."""
    overheads = {
        "a request has a fixed cost": REQUEST_SECONDS,
        "each image has a fixed cost": IMAGE_SECONDS * case.shape.count,
        "the reply has many numbers to print": NUMBER_SECONDS * timing.numbers,
    }
    if excess_seconds <= sum(overheads.values()):
        return max(overheads, key=overheads.__getitem__)
    for (compared, pattern), reason in BY_NATURE.items():
        if compared == axis and fnmatch(str(case), pattern):
            return reason
    return ""


@functools.cache
def memory_seconds_per_byte() -> float:
    """With every core reading its part of more than any cache holds."""
    parts = [np.ones((1 << 30) // CORES, np.uint8) for _ in range(CORES)]
    times = []
    with ThreadPoolExecutor(CORES) as threads:
        for _ in range(3):
            start = time.perf_counter()
            list(threads.map(np.max, parts))
            times.append(time.perf_counter() - start)
    return min(times) / sum(part.size for part in parts)


def find_growth_reason(timing: Timing, excess_seconds: float) -> str:
    floor = timing.bytes * memory_seconds_per_byte()
    speed = f"{1e-9 / memory_seconds_per_byte():.0f} GB/s"
    return f"it has left the cache for memory of {speed}" if excess_seconds <= floor else ""
