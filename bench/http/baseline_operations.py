"""The baseline's operations: OpenCV where it has the function and the type, and otherwise NumPy.

Each gives only what such a call gives cheaply, under pixgauge's names.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

Result = dict[str, Any]

METHODS = {
    "zncc": cv2.TM_CCOEFF_NORMED,
    "ncc": cv2.TM_CCORR_NORMED,
    "ssd_normed": cv2.TM_SQDIFF_NORMED,
}


@dataclass
class Inputs:
    query: Mapping[str, str]
    template: Any = None
    template_mask: Any = None
    mask: Any = None
    reference: Any = None


def planes(image: Any) -> Any:
    return [image] if image.ndim == 2 else cv2.split(image)


def chosen(plane: Any, mask: Any) -> Any:
    return plane.ravel() if mask is None else plane[mask != 0]


def minmax(image: Any, inputs: Inputs) -> list[Result]:
    limit = int(inputs.query.get("max_locations", 1))
    results = []
    for plane in planes(image):
        low, high, *firsts = cv2.minMaxLoc(plane, inputs.mask)
        places: list[Any] = [[first] for first in firsts]
        if limit > 1:
            places = [np.argwhere(plane == one)[:limit, ::-1].tolist() for one in (low, high)]
        results.append(
            {"min": low, "max": high, "min_locations": places[0], "max_locations": places[1]}
        )
    return results


def histogram(image: Any, inputs: Inputs) -> list[Result]:
    bins, mask = int(inputs.query.get("bins", 256)), inputs.mask
    if image.dtype == np.uint8:
        channels = range(image.shape[2] if image.ndim == 3 else 1)
        counts = [cv2.calcHist([image], [one], mask, [bins], [0, 256]) for one in channels]
    elif image.dtype == np.int8:
        counts = [
            cv2.calcHist([plane.view(np.uint8) ^ 128], [0], mask, [bins], [0, 256])
            for plane in planes(image)
        ]
    else:
        counts = []
        for plane in planes(image if image.dtype == np.uint16 else np.asarray(image, np.float32)):
            low, high, _, _ = cv2.minMaxLoc(plane, mask)
            counts.append(cv2.calcHist([plane], [0], mask, [bins], [low, high + abs(high) * 1e-6]))
    return [{"counts": channel.ravel().astype(int).tolist()} for channel in counts]


def percentiles(plane: Any, mask: Any, shares: Any) -> Any:
    if plane.dtype in (np.uint8, np.uint16):
        levels = 256**plane.itemsize
        below = cv2.calcHist([plane], [0], mask, [levels], [0, levels]).cumsum(dtype=float)
        return np.searchsorted(below, shares * below[-1])
    samples = chosen(plane, mask)
    ranks = np.ceil(shares * samples.size).astype(int) - 1
    return np.partition(samples, ranks)[ranks]


def stats(image: Any, inputs: Inputs) -> list[Result]:
    results = []
    for plane in planes(image):
        mean, deviation = cv2.meanStdDev(plane, mask=inputs.mask)
        low, high, _, _ = cv2.minMaxLoc(plane, inputs.mask)
        results.append({"min": low, "max": high, "mean": mean.item(), "std": deviation.item()})
        if listed := inputs.query.get("percentiles"):
            shares = np.array(listed.split(","), float) / 100
            results[-1]["percentiles"] = percentiles(plane, inputs.mask, shares).tolist()
    return results


def profile(image: Any, inputs: Inputs) -> list[Result]:
    axis = int(inputs.query.get("axis", "rows") == "rows")
    if inputs.mask is not None:
        kept = inputs.mask != 0
        lines = [plane.mean(axis, float, where=kept) for plane in planes(image)]
    elif image.dtype in (np.int8, np.uint32, np.int32):
        lines = [plane.mean(axis, float) for plane in planes(image)]
    else:
        depth = cv2.CV_32S if image.dtype == np.uint8 else cv2.CV_64F
        sums = cv2.reduce(image, axis, cv2.REDUCE_SUM, dtype=depth)
        lines = list(sums.reshape(image.shape[1 - axis], -1).T / image.shape[axis])
    return [{"values": line.tolist()} for line in lines]


def compare(image: Any, inputs: Inputs) -> list[Result]:
    norms = {"l1": cv2.NORM_L1, "l2": cv2.NORM_L2, "linf": cv2.NORM_INF}
    return [
        {name: cv2.norm(plane, other, norm, inputs.mask) for name, norm in norms.items()}
        for plane, other in zip(planes(image), planes(inputs.reference), strict=True)
    ]


def sharpness(image: Any, inputs: Inputs) -> list[Result]:
    depths = {"uint8": cv2.CV_16S, "uint16": cv2.CV_32F, "int16": cv2.CV_32F, "float32": cv2.CV_32F}
    depth = depths.get(image.dtype.name, cv2.CV_64F)
    mask = inputs.mask
    if mask is not None:
        mask = cv2.erode(mask, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))[1:-1, 1:-1]
    results = []
    for plane in planes(np.asarray(image, float) if depth == cv2.CV_64F else image):
        _, deviation = cv2.meanStdDev(cv2.Laplacian(plane, depth)[1:-1, 1:-1], mask=mask)
        results.append({"variance": deviation.item() ** 2})
    return results


def match(image: Any, inputs: Inputs) -> list[Result]:
    name, template = inputs.query.get("method", "zncc"), inputs.template
    if image.dtype != np.uint8:
        image, template = np.asarray(image, np.float32), np.asarray(template, np.float32)
    scores = cv2.matchTemplate(image, template, METHODS[name], mask=inputs.template_mask)
    if inputs.template_mask is not None:
        scores[~(scores < 1.001)] = 0  # Flat windows give NaN, or any number.
    low, high, lowest, highest = cv2.minMaxLoc(scores)
    score, (x, y) = (low, lowest) if name == "ssd_normed" else (high, highest)
    return [{"best": {"x": x, "y": y, "score": score}}]


OPERATIONS: dict[str, Callable[[Any, Inputs], list[Result]]] = {
    function.__name__: function
    for function in (minmax, histogram, stats, profile, compare, sharpness, match)
}


def measure(operation: str, image: Any, inputs: Inputs) -> Result:
    if roi := inputs.query.get("roi"):
        x, y, width, height = map(int, roi.split(","))
        box = np.s_[y : y + height, x : x + width]
        image = image[box]
        if inputs.reference is not None:
            inputs = replace(inputs, reference=inputs.reference[box])
    names = ["minmax", "histogram", "stats"] if operation == "analyze" else [operation]
    return {name: OPERATIONS[name](image, inputs) for name in names}
