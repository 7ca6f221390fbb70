"""Whether the top advice on a naive kernel is its mend, and how near its gain is to the mended kernel's.

python benchmarks/advice.py [--gpu NAME] [--verbose] [PAIR...]
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import warpglass as wg

SOURCE = Path(__file__).with_name("advice_pairs.cu")
TOLERANCE = 0.25
HEADINGS = f"{'Mend':<17} {'Top advice':<17}  Stated  Mended  Error       CPU time  Advice on the mend"
M = 1 << 20


@dataclass(frozen=True)
class Pair:
    kernel: str
    kind: str  # Of the advice that the mend follows.
    launch: Callable[[bool, wg.GPU], tuple]  # Grid, block, arguments and perhaps shared bytes.


def floats(count):
    return np.random.default_rng(0).random(count, np.float32)


def integers(count, below):
    return np.random.default_rng(0).integers(below, size=count, dtype=np.int32)


def varied_counts(mended, gpu):
    counts = integers(M // 2, 64)
    return 2048, 256, (np.sort(counts) if mended else counts, floats(M // 2))


def uneven_grid(mended, gpu):
    sms = gpu.device.sm_count
    blocks = sms + max(sms // 16, 1)
    n = blocks * 1024
    return (n // 64, 64, (floats(n), n, 1024)) if mended else (blocks, 1024, (floats(n), n, 1024))


def short_grid(mended, gpu):
    blocks = gpu.device.sm_count * gpu.occupancy(256, 32).blocks_per_sm // 4
    n = blocks * 256 * 64
    return blocks, 256, (floats(n), floats(n), n)


FIRST = (
    Pair(
        "matrix_add",
        "uncoalesced",
        lambda m, g: ((32, 128), (32, 8), (floats(M), floats(M), floats(M), 1024)),
    ),
    Pair("row_sums", "uncoalesced", lambda m, g: (1024, 256, (floats(8 * M), floats(M // 4), M // 4, 32))),
    Pair(
        "transpose", "bank-conflicts", lambda m, g: ((64, 64), (32, 8), (floats(4 * M), floats(4 * M), 2048))
    ),
    Pair("two_paths", "divergence", lambda m, g: (1056, 256, (floats(1056 * 256), 128))),
    Pair(
        "staged", "occupancy", lambda m, g: (16384, 128, (floats(2 * M), floats(2 * M)), 512 if m else 47000)
    ),
    Pair("iterate", "tail", uneven_grid),
    Pair("window", "spills", lambda m, g: (1056, 256, (floats(1056 * 256), floats(1056 * 256), 4))),
    Pair("damp", "fp64", lambda m, g: (1056, 256, (floats(1056 * 256), 64))),
    Pair("total", "atomics", lambda m, g: (4096, 256, (floats(M), floats(1)))),
    Pair("scale", "independent-work", short_grid),
)
SECOND = (
    Pair("particles", "uncoalesced", lambda m, g: (4096, 256, (floats(8 * M), M, 0.1))),
    Pair("product", "uncoalesced", lambda m, g: ((12, 48), (32, 8), (*(floats(384**2) for _ in "abc"), 384))),
    Pair("flip", "uncoalesced", lambda m, g: ((64, 64), (32, 8), (floats(4 * M), floats(4 * M), 2048))),
    Pair("tree_sum", "bank-conflicts", lambda m, g: (4096, 256, (floats(M), floats(4096)))),
    Pair("histogram", "atomics", lambda m, g: (528, 256, (integers(2 * M, 256), 2 * M, integers(256, 1)))),
    Pair("varied", "divergence", varied_counts),
    Pair("soften", "fp64", lambda m, g: (2112, 256, (floats(2112 * 256),))),
    Pair(
        "axpy",
        "occupancy",
        lambda m, g: (*((8192, 256) if m else (65536, 32)), (floats(2 * M), floats(2 * M))),
    ),
    Pair("squares", "tail", lambda m, g: (1056 if m else 16, 256, (floats(2 * M), floats(2 * M), 2 * M))),
    Pair("series", "independent-work", lambda m, g: (g.device.sm_count, 128, (floats(M), 4096))),
)
HELD_OUT = (
    Pair(
        "matrix_vector",
        "uncoalesced",
        lambda m, g: (256 * (32 if m else 1), 256, (floats(16 * M), floats(256), floats(65536), 256)),
    ),
    Pair("blur", "bank-conflicts", lambda m, g: ((48, 48), (32, 8), (floats(3 * M), floats(3 * M), 1536))),
    Pair("class_counts", "atomics", lambda m, g: (2048, 512, (integers(M, 10), integers(10, 1)))),
    Pair("shade", "divergence", lambda m, g: (2048, 256, (floats(M // 2),))),
    Pair("lattice", "spills", lambda m, g: (1056, 256, (floats(1056 * 256), 8))),
    Pair("to_gray", "fp64", lambda m, g: (4096, 256, (floats(4 * M), floats(M)))),
)


def measure(gpu, module, pair, verbose):
    """Prints the pair's row. Returns whether it is met, and the CPU time with and without advice."""
    naive, mended = (module.kernel(f"{pair.kernel}<{word}>") for word in ("false", "true"))
    naive.predict(*pair.launch(False, gpu))  # Compiles the handlers.
    seconds = []
    for advise in (False, True):
        launch = pair.launch(False, gpu)
        started = time.process_time()
        before = naive.profile(*launch, advise=advise)
        seconds.append(time.process_time() - started)
    after = mended.profile(*pair.launch(True, gpu))
    real, top = before.seconds / after.seconds, before.advice[0] if before.advice else None
    stated = top.speedup or 0 if top else 0
    is_met = bool(top) and top.kind == pair.kind and abs(stated / real - 1) <= TOLERANCE
    left = ", ".join(f"{each.kind} {each.speedup or 0:.2f}" for each in after.advice) or "none"
    cost = seconds[1] / seconds[0] - 1
    print(
        f"{pair.kernel:<13} {pair.kind:<17} {top.kind if top else 'none':<17} {stated:7.2f} {real:7.2f} "
        f"{stated / real - 1:+6.0%} {'met' if is_met else 'MISSED':<7} {cost:+6.0%}  {left}"
    )
    for profile in (before, after) if verbose else ():
        print(f"    {profile.seconds * 1e6:.1f} us: {profile.bottleneck}")
        for each in profile.advice:
            print(f"        {each.speedup} {each.finding}")
    return is_met, *seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pairs", nargs="*")
    parser.add_argument("--gpu", default="h100")
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    gpu = wg.GPU(args.gpu, threads=1)
    module = gpu.compile(SOURCE)
    for title, pairs in (("First set", FIRST), ("Second set", SECOND), ("Held out", HELD_OUT)):
        if chosen := [pair for pair in pairs if pair.kernel in args.pairs or not args.pairs]:
            print(f"{title:<13} {HEADINGS}")
            met, plain, advised = np.sum(
                [measure(gpu, module, pair, args.verbose) for pair in chosen], axis=0
            )
            print(
                f"{met:.0f} of {len(chosen)} met. CPU time: {plain:.1f} s, or {advised:.1f} s with advice.\n"
            )


if __name__ == "__main__":
    main()
