"""How fast warpglass itself is.

    python benchmarks/speed.py                # three kernels beside PoCL, one thread each
    python benchmarks/speed.py --gpu mi210    # the same on an AMD model
    python benchmarks/speed.py --workloads    # every workload, slowest first
    python benchmarks/speed.py --launches     # 10,000 tiny launches

PoCL is OpenCL compiled for the CPU, with no model of a GPU (Debian's pocl-opencl-icd, and this package's
`benchmark` extra). Its time is the kernel's alone, on buffers already in place. warpglass's time is the whole
call, arguments and all. Neither includes compiling, and every result is checked.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import textured
from rich.console import Console
from rich.progress import track
from rich.table import Column, Table

import warpglass as wg
from warpglass.workloads import WORKLOADS, Case, Workload

LAUNCHES = 10_000
YARDSTICK = Path(__file__).with_name("yardstick.cl")
YARDSTICK_SIZES = {"vector_add": 4 << 20, "sgemm_tiled": 512, "mandelbrot": 512}


def require_correct(case: Case, who: str) -> None:
    if mismatches := case.mismatches():
        sys.exit(f"{who} gave a wrong result: {'; '.join(mismatches)}")


class Simulated:
    """A workload on warpglass, by `run` or by `profile`."""

    def __init__(self, gpu: wg.GPU, workload: Workload, size: int, mode: str) -> None:
        self.name = f"{workload.name} under {mode}"
        self.case = workload.prepare(size)
        self.initial = [arg.copy() for arg in self.case.args]
        if gpu.device.vendor == "AMD" and workload.name in YARDSTICK_SIZES:  # The very source that PoCL runs.
            kernel = gpu.compile(YARDSTICK).kernel(workload.kernel)
        else:
            kernel = workload.bind(gpu.compile(workload.source, options=workload.options), self.case)
        self.launch = getattr(kernel, mode)
        self.profile = None
        self.twin = None  # Another case, whose arrays this one's must equal, in place of the reference.

    def seconds(self) -> float:
        case = self.case
        for arg, initial in zip(case.args, self.initial, strict=True):
            if isinstance(arg, np.ndarray):
                arg[...] = initial  # Some kernels update their inputs.
        start = time.perf_counter()
        self.profile = self.launch(case.grid, case.block, case.args, shared_bytes=case.shared_bytes)
        return time.perf_counter() - start

    def check(self) -> None:
        if self.twin is None:
            require_correct(self.case, self.name)
        elif not all(map(np.array_equal, self.case.args, self.twin.args)):
            sys.exit(f"{self.name} does not give PoCL's result")


def warp_instructions(profile: wg.Profile) -> float:
    return profile.metrics["smsp__inst_executed.sum"]


class OnPocl:
    """The OpenCL twin of a workload."""

    def __init__(self, queue, workload: Workload, size: int, prefix: str = "") -> None:
        import pyopencl as cl
        from pyopencl.array import to_device

        self.name = f"{workload.name} on PoCL"
        self.queue = queue
        self.case = workload.prepare(size)
        self.resident = [(arg, to_device(queue, arg)) for arg in self.case.args if arg.ndim]
        buffers = (copy.data for _, copy in self.resident)
        self.args = [next(buffers) if arg.ndim else arg for arg in self.case.args]
        source = prefix + YARDSTICK.read_text()
        self.kernel = cl.Kernel(cl.Program(queue.context, source).build(), workload.kernel)

    def seconds(self) -> float:
        grid, block = (np.atleast_1d(shape).tolist() for shape in (self.case.grid, self.case.block))
        event = self.kernel(self.queue, grid, block, *self.args, g_times_l=True)
        event.wait()
        return (event.profile.end - event.profile.start) * 1e-9

    def results(self) -> Case:
        for array, copy in self.resident:
            copy.get(ary=array)
        return self.case

    def check(self) -> None:
        require_correct(self.results(), self.name)


def pocl_queue(threads: int):
    # PoCL reads these when it loads; version 4 renamed the first to the second.
    os.environ["POCL_MAX_PTHREAD_COUNT"] = os.environ["POCL_CPU_MAX_CU_COUNT"] = str(threads)
    try:
        import pyopencl as cl
    except ImportError:
        sys.exit("The comparison needs pyopencl: pip install '.[benchmark]'")
    try:
        (platform,) = (each for each in cl.get_platforms() if each.name == "Portable Computing Language")
    except (cl.Error, ValueError):
        sys.exit("The comparison needs PoCL: on Debian, apt install pocl-opencl-icd")
    device = platform.get_devices(cl.device_type.CPU)[0]
    if device.max_compute_units != threads:
        sys.exit(f"PoCL would use {device.max_compute_units} threads, not {threads}.")
    return cl.CommandQueue(cl.Context([device]), properties=cl.command_queue_properties.PROFILING_ENABLE)


def best_times(contenders: list, repeats: int) -> list[float]:
    """Contenders take turns, so that a busy spell on the machine slows all of them alike."""
    for contender in contenders:
        contender.seconds()  # Compiles.
    rounds = [[contender.seconds() for contender in contenders] for _ in range(repeats)]
    for contender in contenders:
        contender.check()
    return np.min(rounds, axis=0).tolist()


def table(title: str, *headers: str) -> Table:
    return Table("Kernel", *(Column(header, justify="right") for header in headers), title=title, box=None)


def progress(names: list[str]):
    return track(names, "Timing", console=Console(stderr=True), transient=True, auto_refresh=False)


def compare_with_pocl(gpu: wg.GPU, threads: int, repeats: int) -> None:
    queue = pocl_queue(threads)
    title = f"{gpu.device.name}, {threads} host thread(s), best of {repeats}; rates in warp instructions"
    results = table(title, "PoCL ms", "run ms", "x PoCL", "run M/s", "profile ms", "x PoCL", "profile M/s")
    ratios = []
    for name in progress(list(YARDSTICK_SIZES)):
        workload, size = WORKLOADS[name], YARDSTICK_SIZES[name]
        ran, profiled = (Simulated(gpu, workload, size, mode) for mode in ("run", "profile"))
        if gpu.device.isa == "r600":  # Its multiply-add rounds twice, and the reference's only once.
            unfused = OnPocl(queue, workload, size, "#pragma OPENCL FP_CONTRACT OFF\n")
            unfused.seconds()
            ran.twin = profiled.twin = unfused.results()
        pocl, run, profile = best_times([OnPocl(queue, workload, size), ran, profiled], repeats)
        ratios.append(run / pocl)
        millions = warp_instructions(profiled.profile) / 1e6
        results.add_row(
            name,
            f"{pocl * 1e3:.1f}",
            *(f"{run * 1e3:.1f}", f"{run / pocl:.2f}", f"{millions / run:.1f}"),
            *(f"{profile * 1e3:.0f}", f"{profile / pocl:.1f}", f"{millions / profile:.2f}"),
        )
    Console(width=110).print(results)
    print(f"run takes {geometric_mean(ratios):.2f} times PoCL's time (geometric mean).")
    print(f"PoCL {queue.device.driver_version} on {queue.device.name}.")


def time_workloads(gpu: wg.GPU, names: list[str], repeats: int, worst_by: str) -> None:
    rows = []
    for name in progress(names):
        if name in textured.KERNELS:
            kind, size = "texture", textured.SIDE
            ran, profiled = (textured.Textured(gpu, name, mode) for mode in ("run", "profile"))
        else:
            workload = WORKLOADS[name]
            kind, size = workload.kind, workload.realistic_sizes[0]
            ran, profiled = (Simulated(gpu, workload, size, mode) for mode in ("run", "profile"))
        run, profile = best_times([ran, profiled], repeats)
        millions = warp_instructions(profiled.profile) / 1e6
        rates = {"run": millions / run, "profile": millions / profile}
        cells = (
            *(name, kind, f"{size:,}", f"{millions:.3f}", f"{profiled.profile.seconds * 1e6:.1f}"),
            *(f"{run * 1e3:.1f}", f"{rates['run']:.1f}", f"{profile * 1e3:.0f}", f"{rates['profile']:.2f}"),
        )
        rows.append((rates[worst_by], cells))
    title = f"{gpu.device.name}, best of {repeats}; M is millions of warp instructions"
    results = table(title, "Kind", "Size", "M", "GPU us", "run ms", "run M/s", "profile ms", "profile M/s")
    for _, cells in sorted(rows):
        results.add_row(*cells)
    Console(width=110).print(results)


def time_launches(gpu: wg.GPU, board: str, repeats: int) -> None:
    source = Path(__file__).with_name("launches.cu")
    kernel = gpu.compile(source).kernel("increment")

    def from_python() -> float:
        counts = np.zeros(32, np.int32)
        kernel.run(1, 32, [counts])
        start = time.perf_counter()
        for _ in range(LAUNCHES):
            kernel.run(1, 32, [counts])
        seconds = time.perf_counter() - start
        if (counts != LAUNCHES + 1).any():
            sys.exit("increment gave a wrong result")
        return seconds / LAUNCHES

    def in_program(command: str) -> float:
        words = [sys.executable, "-m", "warpglass", command, source, "--gpu", board, "--", str(LAUNCHES)]
        result = subprocess.run(words, capture_output=True, text=True)
        if result.returncode:
            sys.exit(result.stderr)
        return float(result.stdout.split()[0])

    results = table(f"{LAUNCHES:,} launches of one warp, best of {repeats}", "From", "us each")
    for name, measure in {
        "Kernel.run": from_python,
        "warpglass run": lambda: in_program("run"),
        "warpglass profile": lambda: in_program("profile"),
    }.items():
        results.add_row("increment", name, f"{min(measure() for _ in range(repeats)) * 1e6:.0f}")
    Console(width=110).print(results)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--gpu", default="h100", help="the board to model (default: h100)")
    add("--threads", type=positive, default=1, help="host threads, for both sides (default: 1)")
    add("--repeats", type=positive, help="timed launches of each kernel (default: 5, or 1 with --workloads)")
    add("--workloads", nargs="*", metavar="NAME", help="time these, or all, at their first realistic size")
    add("--launches", action="store_true", help="time tiny launches, from Python and from a program")
    add("--sort", choices=["run", "profile"], default="run", help="the rate that orders --workloads")
    options = parser.parse_args()
    gpu = wg.GPU(options.gpu, threads=options.threads)
    major, minor = gpu.device.compute_capability
    runnable = [name for name, workload in WORKLOADS.items() if workload.exists_on(10 * major + minor)]
    runnable += textured.KERNELS
    if unknown := [name for name in options.workloads or () if name not in runnable]:
        parser.error(f"no workload {', '.join(unknown)}; there are {', '.join(runnable)}")
    if options.launches:
        time_launches(gpu, options.gpu, options.repeats or 3)
    elif options.workloads is None:
        compare_with_pocl(gpu, options.threads, options.repeats or 5)
    else:
        time_workloads(gpu, options.workloads or runnable, options.repeats or 1, options.sort)


if __name__ == "__main__":
    try:
        main()
    except wg.Error as error:
        sys.exit(str(error))
