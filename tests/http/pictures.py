"""Arrays to test with."""

import numpy as np

DTYPES = {
    "u8": np.uint8,
    "s8": np.int8,
    "u16": np.uint16,
    "s16": np.int16,
    "u32": np.uint32,
    "s32": np.int32,
    "f32": np.float32,
    "f64": np.float64,
}


def noise(rng, dtype, *shape):
    """Samples over the whole range of an integer type, or reals of both signs."""
    if dtype.startswith("f"):
        return rng.normal(20, 100, shape).astype(DTYPES[dtype])
    limits = np.iinfo(DTYPES[dtype])
    return rng.integers(limits.min, limits.max, shape, DTYPES[dtype], endpoint=True)


def rough(rng, dtype, *shape):
    """Noise with zeros and ties, and with the type's extremes or samples that are not finite."""
    array = noise(rng, dtype, *shape)
    if dtype.startswith("f"):
        special = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1000, -1000]
    else:
        special = [np.iinfo(array.dtype).min, np.iinfo(array.dtype).max, 0, 7]
    chosen = rng.random(shape) < 0.15
    array[chosen] = rng.choice(np.array(special, array.dtype), chosen.sum())
    return array


def pattern(width, height):
    """A u8 texture with no symmetry."""
    y, x = np.mgrid[:height, :width]
    return ((7 * x * x + 13 * y * y + 29 * x * y + 31 * x + 17 * y) % 251).astype(np.uint8)


def scene(background, template, x=20, y=12, width=32, height=32):
    """A flat image with the template at one place."""
    image = np.full((height, width, *template.shape[2:]), background, template.dtype)
    image[y : y + template.shape[0], x : x + template.shape[1]] = template
    return image
