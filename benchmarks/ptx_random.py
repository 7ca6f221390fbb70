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
    differing = 0
    for start in range(0, len(seeds), args.batch):
        gpu, batch = next(gpus), seeds[start : start + args.batch]
        text = random_kernels.module_text(batch, args.length)
        modules = [gpu.compile(text, language="ptx", route=route) for route in ("sass", "ptx")]
        for seed in batch:
            try:
                why = (
                    ""
                    if np.array_equal(*(random_kernels.results(each, seed) for each in modules))
                    else "differs"
                )
            except wg.Error as error:
                why = str(error)
            if why:
                differing += 1
                print(f"seed {seed} on {gpu.device.name}: {why}")
        print(
            f"{start + len(batch) - differing} of {start + len(batch)} agree ({gpu.device.target})",
            flush=True,
        )
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main())
