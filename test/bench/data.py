"""The points of data.hpp and neighbors.cpp, for the peers."""

import functools
import os
from typing import Any

Array = Any


def photo_patches(count: int, seed: int) -> Array:
    """16 x 16 color patches, as the rows of a NumPy array of floats from 0 to 1."""
    import numpy
    from PIL import Image

    photo = numpy.asarray(Image.open(os.environ.get("EIGENLIFT_PHOTO", "examples/data/photo.png")).convert("RGB"))
    windows = numpy.lib.stride_tricks.sliding_window_view(photo, (16, 16, 3))
    random = numpy.random.default_rng(seed)
    top, left = (random.integers(0, size, count) for size in windows.shape[:2])
    return windows[top, left].reshape(count, -1).astype(numpy.float32) / 255


@functools.lru_cache(maxsize=2)
def points_of(kind: str, n: int, d: int, seed: int) -> Array:
    import numpy

    if kind == "patches":
        return photo_patches(n, seed)
    random = numpy.random.default_rng(seed + 1)
    points = random.uniform(-1, 1, (n, d))
    if kind in ("uniform", "offset"):
        return points + (1000 if kind == "offset" else 0)
    if kind == "positive":
        return abs(points)
    if kind == "sorted":
        return points + numpy.linspace(1000 if seed else 0, 0, n)[:, None]
    centers = numpy.random.default_rng(0).uniform(-1, 1, (16, d))
    return {"clusters": 1e-3, "duplicates": 0}[kind] * points + centers[random.integers(0, 16, n)]
