"""How good and how fast `check` is.

    python benchmarks/checking.py workloads   # every workload must be clean
    python benchmarks/checking.py barriers    # takes each barrier out of them, one at a time
    python benchmarks/checking.py speed       # beside `oclgrind --data-races`, one thread each
    python benchmarks/checking.py growth      # time and shadow memory, at one and ten times the size

`speed` needs Debian's oclgrind. Times are CPU time, without compiling.
"""

import argparse
import ctypes
import logging
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np

import warpglass as wg
from warpglass.checks.launch import CheckedRun
from warpglass.workloads import WORKLOADS, Case, Kind, Output, Workload, opencl

YARDSTICK = Path(__file__).with_name("yardstick.cl")
SPEED_SIZES = {"vector_add": 1 << 20, "sgemm_tiled": 160, "mandelbrot": 192}
# Each second size has ten times the work.
GROWTH_SIZES = {
    "vector_add": (1 << 20, 10 << 20),
    "sgemm_tiled": (208, 448),
    "mandelbrot": (320, 1012),
    "histogram_global": (1 << 19, 10 << 19),
    "reduce_last_block": (1 << 20, 10 << 20),
    "scan_look_back": (1 << 18, 10 << 18),
    "spin_lock_blocks": (200, 2000),
    "scatter_bytes": (1 << 20, 10 << 20),
    "scatter_and_share": (1 << 20, 10 << 20),
}
# Also with a seed, which keeps as many blocks resident as the GPU holds.
SEEDED = ("reduce_last_block", "scan_look_back")
BARRIER = re.compile(r"__sync(?:threads|warp)\(\);")


def _scattered(n: int, _: np.random.Generator) -> Case:
    array = np.zeros(n, np.uint8)
    return Case(n // 256, 256, (array, np.int32(n)), lambda: [Output(array, np.ones_like(array))])


ALL = WORKLOADS | {each.name: each for each in opencl.family.workloads}
ALL |= {
    name: Workload(name, Kind.MEMORY, YARDSTICK.with_name("scattered.cu"), name, (1024,), _scattered)
    for name in ("scatter_bytes", "scatter_and_share")
}


def checked(module: wg.Module, workload: Workload, case: Case, **options) -> list[wg.Finding]:
    return workload.bind(module, case).check(case.grid, case.block, case.args, case.shared_bytes, **options)


def runnable(gpu: wg.GPU, names: list[str]) -> list[Workload]:
    """AMD's boards are offered those that need nothing later than Turing."""
    major, minor = gpu.device.compute_capability if gpu.device.vendor == "NVIDIA" else (7, 5)
    return [ALL[name] for name in names or ALL if ALL[name].exists_on(10 * major + minor)]


def workloads(gpu: wg.GPU, names: list[str]) -> bool:
    """On AMD's boards, those that do not even run right are left out: some rely on warps of 32."""
    compiled, chosen, wrong = cache(gpu.compile), runnable(gpu, names), 0
    if gpu.device.vendor != "NVIDIA":
        logging.getLogger("warpglass").setLevel(logging.ERROR)  # Each would say that it has no PTX.
        sources = {(each.source, each.options) for each in chosen}
        built = {source for source, options in sources if _works(partial(compiled, source, options=options))}
        chosen = [each for each in chosen if each.source in built and _works(partial(_run, compiled, each))]
    for workload in chosen:
        for seed in (None, 1):
            case = workload.prepare(workload.test_size)
            found = checked(compiled(workload.source, options=workload.options), workload, case, seed=seed)
            for problem in (*found, *case.mismatches()):
                print(f"{workload.name}, seed {seed}: {problem}")
                wrong += 1
    print(f"{len(chosen)} workloads, in two orders each: {wrong} findings or wrong results.")
    return not wrong


def _works(attempt: Callable[[], object]) -> bool:
    try:
        return bool(attempt())
    except wg.Error as error:
        print("left out:", str(error).partition("\n")[0])
        return False


def _run(compiled: Callable[..., wg.Module], workload: Workload) -> bool:
    case = workload.prepare(workload.test_size)
    kernel = workload.bind(compiled(workload.source, options=workload.options), case)
    kernel.run(case.grid, case.block, case.args, case.shared_bytes, timeout=10)
    if case.mismatches():
        raise wg.Error(f"{workload.name} gives other results here")
    return True


def barriers(gpu: wg.GPU, names: list[str]) -> bool:
    chosen, caught, missed = runnable(gpu, names or [*WORKLOADS]), 0, []
    for source in dict.fromkeys(each.source for each in chosen):
        text, users = source.read_text(), [each for each in chosen if each.source == source]
        whole = gpu.compile(text, options=users[0].options)
        lines = {each: _lines(whole.kernel(each.kernel)) for each in users}
        for match in BARRIER.finditer(text):
            line = text.count("\n", 0, match.start()) + 1
            mutant = gpu.compile(f"{text[: match.start()]};{text[match.end() :]}", options=users[0].options)
            for workload in (each for each in users if line in lines[each]):
                if checked(mutant, workload, workload.prepare(workload.test_size), timeout=60):
                    caught += 1
                else:
                    missed.append(f"{source.name}:{line} in {workload.name}")
    print(f"{caught} of {caught + len(missed)} removals were caught.", *missed, sep="\n  not caught: ")
    return not missed


def _lines(kernel: wg.Kernel) -> set[int | None]:
    return {each.listed.line for each in kernel.executable.program.instructions}


def _seconds(module: wg.Module, workload: Workload, size: int, repeats: int = 3, **options) -> float:
    times = []
    for _ in range(repeats + 1):  # The first compiles.
        case = workload.prepare(size)
        start = time.process_time()
        found = checked(module, workload, case, **options)
        times.append(time.process_time() - start)
        if found or case.mismatches():
            sys.exit(f"{workload.name} is not clean and right: {found} {case.mismatches()}")
    return min(times[1:])


def _oclgrind_seconds(workload: Workload, case: Case, groups: int | None = None) -> float:
    """With so many work-groups along each axis, if not all."""
    block, grid = (np.r_[np.atleast_1d(each), 1, 1][:3] for each in (case.block, case.grid))
    rows = [str(YARDSTICK), workload.kernel]
    rows += [" ".join(map(str, each)) for each in (np.minimum(grid, groups or grid) * block, block)]
    rows += [f"<size={each.nbytes} fill={1 if each.ndim else each}>" for each in case.args]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.NamedTemporaryFile("w", suffix=".sim") as launch:
        print(*rows, sep="\n", file=launch, flush=True)
        command = ["oclgrind-kernel", "--data-races", "--num-threads", "1", launch.name]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
    if result.stderr:
        sys.exit(result.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def speed(gpu: wg.GPU, names: list[str]) -> bool:
    """Oclgrind's time for one work-group, which is nearly all compiling and filling buffers, is taken off."""
    ratios = []
    for name in names or SPEED_SIZES:
        workload, size = WORKLOADS[name], SPEED_SIZES[name]
        ours = _seconds(gpu.compile(workload.source, options=workload.options), workload, size)
        case = workload.prepare(size)
        theirs = _oclgrind_seconds(workload, case) - _oclgrind_seconds(workload, case, groups=1)
        ratios.append(theirs / ours)
        print(
            f"{name:<12} {size:>9,}  check {ours * 1e3:7.1f} ms  Oclgrind {theirs:6.2f} s  {ratios[-1]:5.0f}x"
        )
    return min(ratios) >= 200


def _resident_bytes() -> int:
    ctypes.CDLL(None).malloc_trim(0)
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def _shadow_bytes(module: wg.Module, workload: Workload, case: Case, **options) -> int:
    """What the process has grown by at the launch's end, while the shadow is still there."""
    run, ends = CheckedRun.run, []
    CheckedRun.run = lambda self: (run(self), ends.append(_resident_bytes()))
    for array in (each for each in case.args if each.ndim):
        array[...] = array.copy()  # Zeros have no pages yet.
    try:
        start = _resident_bytes()
        checked(module, workload, case, **options)
    finally:
        CheckedRun.run = run
    return ends[0] - start


def growth(gpu: wg.GPU, names: list[str]) -> bool:
    for name in names or GROWTH_SIZES:
        workload = ALL[name]
        module = gpu.compile(workload.source, options=workload.options)
        for seed, size in product((None, 1) if name in SEEDED else (None,), GROWTH_SIZES[name]):
            seconds, case = _seconds(module, workload, size, repeats=1, seed=seed), workload.prepare(size)
            buffers = sum(each.nbytes for each in case.args)
            shadow = _shadow_bytes(module, workload, case, seed=seed)
            print(
                f"{name + ', seeded' * bool(seed):<25} {size:>11,} {seconds * 1e3:8.1f} ms  "
                f"buffers {buffers / 1e6:7.2f} MB  shadow {shadow / 1e6:7.2f} MB  {shadow / buffers:6.2f}x"
            )
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    measures = {each.__name__: each for each in (workloads, barriers, speed, growth)}
    parser.add_argument("measure", choices=measures)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help="only these")
    parser.add_argument("--gpu", default="h100", help="the board to model (default: h100)")
    options = parser.parse_args()
    route = "ptx" if options.measure == "barriers" else None  # That saves assembling each mutant.
    sys.exit(not measures[options.measure](wg.GPU(options.gpu, route=route), options.names))


if __name__ == "__main__":
    main()
