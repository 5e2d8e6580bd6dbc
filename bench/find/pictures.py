"""Real pictures from scikit-image and the samples, in grey. As a program it writes their mosaic."""

import argparse
import functools
from pathlib import Path

import cv2
import numpy as np
import numpy.typing as npt

Pixels = npt.NDArray[np.uint8]

KINDS = {
    "photographs": ("astronaut.png", "camera.png", "chelsea.png", "coffee.png", "rocket.jpg"),
    "parts": ("coins.png", "motorcycle_left.png"),
    "textures": ("brick.png", "grass.png", "gravel.png"),
    "science": ("ihc.png", "hubble_deep_field.jpg", "moon.png", "retina.jpg"),
    "text and lines": ("page.png", "text.png", "screen.png"),
}
SAMPLES = Path(__file__).parents[2] / "samples"


@functools.cache
def load(name: str) -> Pixels:
    path = SAMPLES / name
    if not path.exists():
        import skimage.data

        path = Path(skimage.data.__file__).with_name(name)
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), np.uint8)


def mosaic(width: int = 1920, height: int = 1080, without: str = "") -> Pixels:
    """The middle of each picture at its own resolution, in cells of 384x360."""
    names = [name for names in KINDS.values() for name in names if name != without]
    large = [load(name) for name in names if min(load(name).shape) >= 300]
    pixels = np.zeros((height, width), np.uint8)
    corners = [(y, x) for y in range(0, height, 360) for x in range(0, width, 384)]
    for index, (y, x) in enumerate(corners):
        picture, cell = large[index % len(large)], pixels[y : y + 360, x : x + 384]
        picture = np.pad(picture, 30, "reflect")[:, :: -1 if index >= len(large) else 1]
        top, left = (np.array(picture.shape) - cell.shape) // 2
        cell[:] = picture[top : top + cell.shape[0], left : left + cell.shape[1]]
    return pixels


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="where to write the 1920x1080 mosaic")
    cv2.imwrite(parser.parse_args().file, mosaic())
