"""Why a case may take longer for each byte than its neighbours."""

from fnmatch import fnmatch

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
    ("type", "*/roi"): "a rectangle is first copied into a plane of its own",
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
