"""Holds each case against its neighbours, its smaller self and the baseline."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from bench.sweep.cases import MATCHES, Case, Shape
from bench.sweep.reasons import find_growth_reason, find_reason
from bench.sweep.timing import Timing

# What a ratio may be, by the name of its check.
LIMITS = {"neighbours": 3, "time growth": 1.5, "memory growth": 1.5, "baseline": 1}
AXES = ("operation", "type", "way", "shape", "channels", "selection")
# Below this, the time of a request says little about its bytes.
FEWEST_PIXELS = 1 << 19
# What the daemon's threads and pools take on first use, at any size.
MEMORY_SLACK_BYTES = 8 << 20


@dataclass
class Finding:
    check: str
    case: Case
    ratio: float
    against: str
    reason: str = ""  # Why it may be over its limit.

    @property
    def is_flagged(self) -> bool:
        return self.ratio > LIMITS[self.check] and not self.reason


def differ_only_in(axis: str, cases: Iterable[Case]) -> list[list[Case]]:
    families = defaultdict(list)
    for case in cases:
        families[tuple(value for name, value in vars(case).items() if name != axis)].append(case)
    return list(families.values())


def are_neighbours(case: Case, other: Case) -> bool:
    return (
        case != other
        and (case.operation in MATCHES) == (other.operation in MATCHES)
        and (case.way == "stored") == (other.way == "stored")
        and 1 / 1.5 < case.shape.pixels / other.shape.pixels < 1.5
    )


def against_neighbours(timings: dict[Case, Timing]) -> Iterator[Finding]:
    """Time for each byte, over the median of the cases that differ in one axis. The worst axis."""
    costs = {
        case: timing.seconds / timing.bytes
        for case, timing in timings.items()
        if case.shape.pixels >= FEWEST_PIXELS
    }
    found = defaultdict(list)
    for axis in AXES:
        for family in differ_only_in(axis, costs):
            for case in family:
                if others := [costs[other] for other in family if are_neighbours(case, other)]:
                    ratio, timing = costs[case] / statistics.median(others), timings[case]
                    excess = timing.seconds * (1 - LIMITS["neighbours"] / ratio)
                    reason = find_reason(case, timing, axis, excess) if excess > 0 else ""
                    found[case].append(Finding("neighbours", case, ratio, axis, reason))
    return (max(each, key=lambda one: (one.is_flagged, one.ratio)) for each in found.values())


def ladders(cases: Iterable[Case]) -> list[list[Case]]:
    """Cases that differ only in the side of a square or in the number of images, rising."""
    found = defaultdict(list)
    for case in sorted(cases, key=lambda one: one.shape.pixels):
        width, height, count = case.shape.width, case.shape.height, case.shape.count
        if case.clients == 1:
            found[replace(case, shape=Shape(width, height, 0))].append(case)
            if width == height and count == 1:
                found[replace(case, shape=Shape(0, 0))].append(case)
    return [ladder for ladder in found.values() if len(ladder) > 1]


def growth(timings: dict[Case, Timing]) -> Iterator[Finding]:
    """The growth of time and memory over that of the pixels; and what more clients cost."""
    for ladder in ladders(timings):
        for smaller, case in pairwise(ladder):
            before, after = timings[smaller], timings[case]
            factor, against = case.shape.pixels / smaller.shape.pixels, str(smaller.shape)
            ratio = after.seconds / before.seconds / factor
            # All that it takes beyond its share must be explained, and not only what is over.
            excess = after.seconds * (1 - 1 / ratio)
            reason = find_growth_reason(after, excess) if ratio > LIMITS["time growth"] else ""
            yield Finding("time growth", case, ratio, against, reason)
            if before.peak_bytes is not None and after.peak_bytes is not None:
                allowed = factor * max(before.peak_bytes, MEMORY_SLACK_BYTES)
                yield Finding("memory growth", case, after.peak_bytes / allowed, against)
    for family in differ_only_in("clients", timings):
        for fewer, case in pairwise(sorted(family, key=lambda one: one.clients)):
            ratio = timings[case].seconds / timings[fewer].seconds
            yield Finding("time growth", case, ratio, f"{fewer.clients} at once")


def against_baseline(timings: dict[Case, Timing]) -> Iterator[Finding]:
    for case, timing in timings.items():
        if theirs := timing.baseline_seconds:
            yield Finding("baseline", case, timing.seconds / theirs, f"{theirs * 1e3:.3f} ms")


def find(timings: dict[Case, Timing]) -> list[Finding]:
    """The flagged first, and among them the worst."""
    findings = [*against_neighbours(timings), *growth(timings), *against_baseline(timings)]
    return sorted(findings, key=lambda finding: (not finding.is_flagged, -finding.ratio))
