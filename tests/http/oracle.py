"""What each operation must answer, by NumPy and exact Python arithmetic."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


@dataclass
class Near:
    """A real within `tolerance` times `scale`, which defaults to the value's own size."""

    value: float
    scale: float | None = None
    tolerance: float = 1e-9

    def __eq__(self, other):
        scale = abs(self.value) if self.scale is None else self.scale
        return other is not None and abs(other - self.value) <= self.tolerance * scale


@dataclass
class Channel:
    samples: np.ndarray
    selected: np.ndarray
    x: int
    y: int

    @property
    def valid(self):
        return self.selected & np.isfinite(self.samples)

    @property
    def values(self):
        return self.samples[self.valid].tolist()

    @property
    def is_real(self):
        return self.samples.dtype.kind == "f"

    def total(self, values):
        if self.is_real:
            return Near(math.fsum(values), math.fsum(map(abs, values)))
        return sum(values)


def planes(image):
    return image.reshape(*image.shape[:2], -1)


def luma(image):
    if planes(image).shape[2] == 1:
        return planes(image)
    if image.dtype.kind == "f":
        red, green, blue = np.moveaxis(image.astype(np.float64), 2, 0)
        gray = 0.299 * red + 0.587 * green + 0.114 * blue
    else:
        gray = (image.astype(np.int64) @ [9798, 19235, 3735] + 16384) >> 15
    return planes(gray.astype(image.dtype))


def select(image, has_alpha=False, roi=None, mask=None, alpha=None, nodata=None, color=None):
    image = planes(image)
    selected = np.ones(image.shape[:2], bool) if mask is None else planes(mask)[..., 0] != 0
    if has_alpha and alpha == "mask":
        selected &= image[..., -1] != 0
    if has_alpha and (alpha == "mask" or color == "gray"):
        image = image[..., :-1]
    if color == "gray":
        image = luma(image)
    x, y, width, height = roi or (0, 0, image.shape[1], image.shape[0])
    window = np.s_[y : y + height, x : x + width]
    return [
        Channel(
            plane[window],
            (selected if nodata is None else selected & (plane != nodata))[window],
            x,
            y,
        )
        for plane in np.moveaxis(image, 2, 0)
    ]


def minmax(channel, max_locations=1):
    values = channel.values
    result = {"count": len(values)}
    for name, pick in ("min", min), ("max", max):
        value = pick(values, default=None)
        places = np.argwhere(channel.valid & (channel.samples == value))
        result[name] = value
        result[f"{name}_count"] = len(places)
        result[f"{name}_locations"] = (
            places[:max_locations, ::-1] + [channel.x, channel.y]
        ).tolist()
    return result


def histogram(channel, bins=256, range=None, edges=None, last_bin=None, outliers=None):
    values, dtype = channel.values, channel.samples.dtype
    if edges:
        bins, low, high = len(edges) - 1, edges[0], edges[-1]
    elif range not in (None, "data"):
        low, high = range
    elif range is None and dtype.itemsize == 1:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max + 1
    elif values:
        low, high = min(values), max(values)
    else:
        return {"counts": [0] * bins, "range": None, "below": 0, "above": 0}

    counts, below, above = [0] * bins, 0, 0
    for value in values:
        if low == high:
            counts[0] += 1
        elif value < low:
            below += 1
        elif value > high or (value == high and last_bin == "open"):
            above += 1
        elif value == high:
            counts[-1] += 1
        elif edges:
            counts[bisect_right(edges, value) - 1] += 1
        else:
            counts[int((value - low) * bins // (high - low))] += 1
    if outliers == "clamp":
        counts[0] += below
        counts[-1] += above
    return {"counts": counts, "range": [low, high], "below": below, "above": above}


def stats(channel, percentiles=None):
    values = sorted(channel.values)
    count, sizes = len(values), [abs(value) for value in values]
    squares = [value * value for value in values]
    result = {
        "count": count,
        "non_finite": int((channel.selected & ~np.isfinite(channel.samples)).sum()),
        "nonzero": sum(value != 0 for value in values),
        "min": min(values, default=None),
        "max": max(values, default=None),
        "sum": channel.total(values),
        "abs_sum": channel.total(sizes),
        "sqr_sum": channel.total(squares),
        "mean": Near(math.fsum(values) / count, math.fsum(sizes) / count) if count else None,
        "std": Near(np.std(np.array(values, np.float64) - values[0])) if count else None,
        "norm_l2": Near(math.sqrt(math.fsum(squares))),
        "norm_inf": max(sizes, default=None),
    }
    if percentiles:
        ranks = [max(1, math.ceil(Fraction(str(share)) * count / 100)) for share in percentiles]
        result["percentiles"] = [values[rank - 1] if count else None for rank in ranks]
    return result


def profile(channel, axis="rows", reduce="mean"):
    def reduced(values):
        if reduce == "sum":
            return channel.total(values)
        if reduce == "mean" and values:
            return Near(math.fsum(values) / len(values), math.fsum(map(abs, values)) / len(values))
        return (min if reduce == "min" else max)(values, default=None)

    samples, valid = channel.samples, channel.valid
    lines = zip(*((samples, valid) if axis == "rows" else (samples.T, valid.T)), strict=True)
    return {"values": [reduced(line[kept].tolist()) for line, kept in lines]}


def sharpness(channel):
    def cross(array):
        return (
            array[1:-1, 1:-1],
            array[:-2, 1:-1],
            array[2:, 1:-1],
            array[1:-1, :-2],
            array[1:-1, 2:],
        )

    counted = np.logical_and.reduce(cross(channel.valid))
    center, *others = (part[counted].astype(np.longdouble) for part in cross(channel.samples))
    values = sum(other - center for other in others)
    return {"count": len(values), "variance": Near(float(values.var())) if len(values) else None}


def compare(channel, reference, tolerance=0, peak=None):
    valid, dtype = channel.valid & reference.valid, channel.samples.dtype
    wide = np.float64 if channel.is_real else np.int64
    first, second = (np.where(valid, side.samples, 0).astype(wide) for side in (channel, reference))
    gaps = abs(first - second)
    values = gaps[valid].tolist()
    squares = math.fsum(value * value for value in values)
    peak = peak or (1 if channel.is_real else np.iinfo(dtype).max - np.iinfo(dtype).min)
    rows, columns = np.nonzero(gaps > tolerance)
    box = None
    if len(rows):
        box = [
            channel.x + columns.min(),
            channel.y + rows.min(),
            np.ptp(columns) + 1,
            np.ptp(rows) + 1,
        ]
    return {
        "count": len(values),
        "l1": channel.total(values),
        "l2": Near(math.sqrt(squares)),
        "linf": max(values, default=None),
        "mse": Near(squares / len(values)) if values else None,
        "psnr": Near(10 * math.log10(peak * peak * len(values) / squares), 100)
        if squares
        else None,
        "changed": len(rows),
        "changed_box": box,
    }


REDUCTIONS = {
    "minmax": minmax,
    "histogram": histogram,
    "stats": stats,
    "profile": profile,
    "sharpness": sharpness,
}

HIGH_METHODS = ("zncc", "ncc", "ccoeff", "ccorr")
LOW_METHODS = ("ssd", "ssd_normed", "zssd", "lssd", "sad", "zsad", "lsad", "shd")
METHODS = HIGH_METHODS + LOW_METHODS


def padding(border, side):
    """Zeros before and after an axis along which the template measures `side`."""
    return {
        "valid": (0, 0),
        "same": (side // 2, side - 1 - side // 2),
        "full": (side - 1, side - 1),
        "extend": (0, side - 1),
    }[border]


def windows(image, template, mask=None, border="valid"):
    """The compared samples of each window, as (y, x, channel, sample), and of the template."""
    image, template = planes(image), planes(template)
    height, width = template.shape[:2]
    padded = np.pad(image, (padding(border, height), padding(border, width), (0, 0)))
    compared = np.ones((height, width), bool) if mask is None else mask != 0
    return sliding_window_view(padded, (height, width), (0, 1))[..., compared], template[compared].T


def score_map(method, image, template, mask=None, border="valid"):
    def total(terms):
        return terms.sum((-2, -1))

    def ratio(above, below, otherwise):
        return np.where(below != 0, above / np.where(below != 0, below, 1), otherwise)

    def centered(samples):
        samples = samples - samples[..., :1]
        return samples - samples.mean(-1, keepdims=True)

    window, template = windows(image, template, mask, border)
    if method == "shd":
        differing = np.ascontiguousarray(window ^ template).view(np.uint8)
        return total(np.unpackbits(differing, -1)).astype(np.float64)
    window, template = window.astype(np.float64), template.astype(np.float64)
    if method in ("zncc", "ccoeff", "zssd", "zsad"):
        window, template = centered(window), centered(template)
    if method in ("lssd", "lsad"):
        gain = ratio(window.sum(-1, keepdims=True), template.sum(-1, keepdims=True), 0)
        template = template * gain
    norms = np.sqrt(total(window**2) * total(template**2))
    if method in HIGH_METHODS:
        products = total(window * template)
        return ratio(products, norms, 0) if method in ("zncc", "ncc") else products
    if method.endswith("sad"):
        return total(abs(window - template))
    squares = total((window - template) ** 2)
    if method == "ssd_normed":
        return np.where(squares == 0, 0, np.minimum(1, ratio(squares, norms, 1)))
    return squares


def score_tolerance(method, scores):
    return 1e-6 * (1 if method in ("zncc", "ncc", "ssd_normed") else abs(scores).max())
