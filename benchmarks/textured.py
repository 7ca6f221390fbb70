"""The texture kernels of speed.py. They are no workloads, because a texture is not a plain array."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import warpglass as wg

SIDE = 1024
BLOCK = (16, 16)


def rotated(image: np.ndarray) -> np.ndarray:
    """The coordinates are eighths, which weights of 8 bits hold exactly."""
    y, x = np.indices(image.shape)
    u, v = (np.clip(each - 0.5, 0, SIDE - 1) for each in (0.875 * x + y / 2, 0.875 * y - x / 2 + SIDE // 4))
    (i, a), (j, b) = ((each.astype(int), each % 1) for each in (u, v))
    t = np.pad(image, (0, 1))
    return (1 - b) * ((1 - a) * t[j, i] + a * t[j, i + 1]) + b * ((1 - a) * t[j + 1, i] + a * t[j + 1, i + 1])


def blurred(image: np.ndarray) -> np.ndarray:
    return sliding_window_view(np.pad(image, 2, "edge"), (5, 5)).sum(axis=(2, 3))


KERNELS = {"texture_rotate": ("rotate", "linear", rotated), "texture_blur": ("blur", "point", blurred)}


class Textured:
    """One of KERNELS, by `run` or by `profile`."""

    def __init__(self, gpu: wg.GPU, name: str, mode: str) -> None:
        self.name = f"{name} under {mode}"
        kernel, filter, self.reference = KERNELS[name]
        self.image = np.random.default_rng(0).random((SIDE, SIDE), np.float32)
        self.out = np.zeros_like(self.image)
        self.texture = gpu.texture(self.image, filter=filter)
        compiled = gpu.compile(Path(__file__).with_name("textures.cu")).kernel(kernel)
        self.launch = compiled.run if mode == "run" else partial(compiled.profile, advise=False)
        self.profile = None

    def seconds(self, clock: Callable[[], float]) -> float:
        start = clock()
        self.profile = self.launch(
            (SIDE // BLOCK[0], SIDE // BLOCK[1]), BLOCK, (self.texture, SIDE, self.out)
        )
        return clock() - start

    def check(self) -> None:
        if not np.allclose(self.out, self.reference(self.image), rtol=1e-5, atol=0):
            sys.exit(f"{self.name} gave a wrong result")
