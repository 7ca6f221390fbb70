"""The PTX route against the SASS route on one board: modelled cycles, instructions, registers and host time.

    python benchmarks/ptx_route.py accuracy [--gpu h100] [--realistic] [NAME ...]
    python benchmarks/ptx_route.py speed [--gpu h100] [NAME ...]

`accuracy` profiles each workload at its test size, or with --realistic predicts its first realistic size. Its
cycles leave out the launch overhead. `speed` runs the realistic size, and profiles the test size.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from functools import cache

import warpglass as wg
from warpglass.toolchain import targets
from warpglass.workloads import WORKLOADS, Workload

ROUTES = ("sass", "ptx")
TIMED = "vector_add sgemm_tiled mandelbrot reduce_shuffle jacobi_2d histogram_shared hash64 mma_ldmatrix"
compiled = cache(lambda gpu, source, options, route: gpu.compile(source, options=options, route=route))


def launcher(gpu: wg.GPU, workload: Workload, size: int, route: str, mode: str) -> Callable[[], wg.Profile]:
    case = workload.prepare(size)
    kernel = workload.bind(compiled(gpu, workload.source, workload.options, route), case)
    return lambda: getattr(kernel, mode)(case.grid, case.block, case.args, case.shared_bytes)


def chosen(gpu: wg.GPU, names: list[str]) -> Iterator[Workload]:
    major, minor, _ = targets.parse(gpu.device.target)
    for workload in WORKLOADS.values():
        is_named = not names or workload.name in names or workload.source.stem in names
        if is_named and workload.exists_on(10 * major + minor) and not workload.spins:
            yield workload


def accuracy(args: argparse.Namespace) -> None:
    gpu = wg.GPU(args.gpu, launch_overhead_ns=0)
    ratios: dict[str, list[float]] = {"cycles": [], "instructions": [], "registers": []}
    print(f"{'':26}" + "".join(f"{name + ': SASS':>19}{'PTX':>7}" for name in ratios))
    for workload in chosen(gpu, args.names):
        size, mode = (workload.sizes[1], "predict") if args.realistic else (workload.test_size, "profile")
        profiles = [launcher(gpu, workload, size, route, mode)() for route in ROUTES]
        figures = [
            (
                each.cycles,
                each.metrics["smsp__inst_executed.sum"],
                each.metrics["launch__registers_per_thread"],
            )
            for each in profiles
        ]
        line = f"{workload.name:26}"
        for listed, sass, ptx in zip(ratios.values(), *figures, strict=True):
            listed.append(ptx / sass)
            line += f"{sass:19,.0f}{ptx / sass - 1:+7.0%}"
        print(line, flush=True)
    for name, listed in ratios.items():
        errors = sorted(abs(ratio - 1) for ratio in listed)
        print(
            f"{name}: mean error {statistics.fmean(errors):.1%}, median {statistics.median(errors):.1%}, "
            f"90th percentile {errors[len(errors) * 9 // 10]:.1%}, worst {errors[-1]:.1%}, "
            f"bias {statistics.geometric_mean(listed) - 1:+.1%} over {len(listed)} kernels"
        )


def cpu_seconds(launch: Callable[[], object]) -> float:
    start = time.process_time()
    launch()
    return time.process_time() - start


def speed(args: argparse.Namespace) -> None:
    gpu = wg.GPU(args.gpu, threads=1)
    for mode in ("run", "profile"):
        ratios = []
        for workload in chosen(gpu, args.names or TIMED.split()):
            size = workload.sizes[1 if mode == "run" else 0]
            best = dict.fromkeys(ROUTES, float("inf"))
            for _ in range(args.repeats):
                for route in ROUTES:
                    best[route] = min(best[route], cpu_seconds(launcher(gpu, workload, size, route, mode)))
            ratios.append(best["ptx"] / best["sass"])
            times = "".join(f"{1e3 * each:9.1f} ms" for each in best.values())
            print(f"{mode:8}{workload.name:26}{times}{ratios[-1]:7.2f}x", flush=True)
        print(
            f"{mode}: geometric mean {statistics.geometric_mean(ratios):.2f}x, worst {max(ratios):.2f}x",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["accuracy", "speed"])
    parser.add_argument("names", nargs="*", help="workloads, or their families")
    parser.add_argument("--gpu", default="h100")
    parser.add_argument("--realistic", action="store_true")
    parser.add_argument("--repeats", type=int, default=4)
    arguments = parser.parse_args()
    (accuracy if arguments.what == "accuracy" else speed)(arguments)
