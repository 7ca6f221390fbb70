"""Profiles of kernels.cu and kernels.cl, each made once."""

from functools import cache
from pathlib import Path

import numpy as np

import warpglass as wg

SOURCE = Path(__file__).with_name("kernels.cu")


@cache
def module(gpu):
    board = wg.GPU(gpu)
    return board.compile(SOURCE.with_suffix(".cl") if board.device.vendor == "AMD" else SOURCE)


def floats(count):
    return np.zeros(count, np.float32)


@cache
def add(gpu="h100", elements=2000, block=None, **options):
    block = block or (256 if module(gpu).gpu.device.vendor == "AMD" else 512)
    arrays = [floats(elements) for _ in range(3)]
    return module(gpu).kernel("add").profile(-(-elements // block), block, (*arrays, elements), **options)


@cache
def paths(gpu="h100"):
    return module(gpu).kernel("paths").profile(1, 64, (np.zeros(2048, np.int32), 3))


@cache
def strided(gpu="h100", stride=8, blocks=2):
    return module(gpu).kernel("strided").profile(blocks, 64, (floats(192), floats(64 * blocks), stride))


@cache
def chains(gpu="h100", blocks=2, rounds=16, **options):
    kernel = module(gpu).kernel("chains")
    return kernel.profile(blocks, 256, (floats(256 * blocks), rounds), advise=False, **options)
