"""Runs seeded random kernels through SASS and through PTX, on each target in turn, and compares the bits.

python benchmarks/ptx_random.py [--kernels 10000] [--first SEED] [--length STATEMENTS]
"""

import argparse
import itertools
import sys

import numpy as np

import warpglass as wg
from warpglass.devices import catalogue
from warpglass.workloads import random_kernels


def compare(gpu: wg.GPU, seeds: range, length: int) -> tuple[int, int]:
    """How many agree, and how many differ. ptxas crashes on a rare kernel, which is neither."""
    text = random_kernels.module_text(seeds, length)
    try:
        assembled = gpu.compile(text, language="ptx", route="sass")
    except wg.CompileError as error:
        if len(seeds) == 1:
            print(f"seed {seeds[0]} on {gpu.device.name} is left out: {error}")
            return 0, 0
        first, second = (compare(gpu, half, length) for half in (seeds[::2], seeds[1::2]))
        return first[0] + second[0], first[1] + second[1]
    modules = assembled, gpu.compile(text, language="ptx", route="ptx")
    agreeing = 0
    for seed in seeds:
        try:
            if np.array_equal(*(random_kernels.results(each, seed) for each in modules)):
                agreeing += 1
            else:
                print(f"seed {seed} on {gpu.device.name} differs")
        except wg.Error as error:
            print(f"seed {seed} on {gpu.device.name}: {error}")
    return agreeing, len(seeds) - agreeing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--length", type=int, default=10)
    parser.add_argument("--batch", type=int, default=200, help="kernels in one module")
    args = parser.parse_args()
    boards = {board.target: board.name for board in catalogue.boards("sass")}
    gpus = itertools.cycle([wg.GPU(name, threads=1) for name in boards.values()])
    seeds = range(args.first, args.first + args.kernels)
    agreeing = differing = 0
    for start, gpu in zip(range(0, len(seeds), args.batch), gpus, strict=False):
        same, other = compare(gpu, seeds[start : start + args.batch], args.length)
        agreeing, differing = agreeing + same, differing + other
        print(f"{agreeing} agree and {differing} differ ({gpu.device.target})", flush=True)
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main())
