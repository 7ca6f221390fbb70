"""How fast warpglass itself is.

    python benchmarks/speed.py                # kernels beside PoCL, one thread each
    python benchmarks/speed.py --gpu mi210    # the same on an AMD model
    python benchmarks/speed.py --cores        # one host thread beside two
    python benchmarks/speed.py --scaling      # time and memory at ten times the size
    python benchmarks/speed.py --predict      # two launches of production size
    python benchmarks/speed.py --workloads    # every workload, slowest first
    python benchmarks/speed.py --launches     # 10,000 tiny launches

PoCL is OpenCL compiled for the CPU, with no model of a GPU (Debian's pocl-opencl-icd, and this package's
`benchmark` extra). Its time is the kernel's alone, on buffers already in place. warpglass's time is the whole
call, arguments and all. Neither includes compiling, and every result is checked. `run` is timed as it is once
the kernel has been folded; beside PoCL, also as it is in a kernel's first launches.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import textured
from rich.console import Console
from rich.progress import track
from rich.table import Column, Table

import warpglass as wg
from warpglass.workloads import WORKLOADS, Case, Workload

Clock = Callable[[], float]
LAUNCHES = 10_000
RUN_MODES = ("run", "unfolded")
YARDSTICK = Path(__file__).with_name("yardstick.cl")
# Both lists were fixed before anything was measured.
MAIN_SIZES = {
    "vector_add": 4 << 20,
    "saxpy": 2 << 20,
    "stencil_1d": 1 << 20,
    "jacobi_2d": 1024,
    "transpose_padded": 1024,
    "sgemm_tiled": 512,
    "reduce_shared": 1 << 20,
    "scan_doubling": 1 << 19,
    "mandelbrot": 512,
    "collatz": 1 << 15,
    "spmv_threads": 1 << 16,
    "histogram_shared": 4 << 20,
    "hash32": 1 << 17,
    "black_scholes": 1 << 19,
    "nbody": 2048,
}
# Never profile these to make warpglass faster: they show whether gains carry over.
HELD_OUT_SIZES = {
    "sobel": 1024,
    "bitonic_sort": 1 << 17,
    "euclid": 1 << 17,
    "histogram_global": 1 << 20,
    "binary_search": 1 << 17,
}
YARDSTICK_SIZES = MAIN_SIZES | HELD_OUT_SIZES
# These are timed at the sizes above, and at 8 to 16 times the work.
CORES_SIZES = {
    "vector_add": 64 << 20,
    "sgemm_tiled": 1024,
    "reduce_shared": 16 << 20,
    "mandelbrot": 2048,
    "black_scholes": 8 << 20,
}
SCALING_SIZES = {
    "vector_add": (2 << 20, 20 << 20),
    "sgemm_tiled": (320, 688),
    "reduce_shared": (1 << 20, 10 << 20),
}
PREDICT_SIZES = {"sgemm_register_tiled": 4096, "reduce_shared": 1 << 28}


def require_correct(case: Case, who: str) -> None:
    if mismatches := case.mismatches():
        sys.exit(f"{who} gave a wrong result: {'; '.join(mismatches)}")


class Simulated:
    """A workload on warpglass, by `run`, `profile` or `predict`; or by `run` while it is still `unfolded`."""

    def __init__(self, gpu: wg.GPU, workload: Workload, size: int, mode: str, advise: bool = False) -> None:
        self.name = f"{workload.name} under {mode}"
        self.case = workload.prepare(size)
        self.initial = [arg.copy() for arg in self.case.args]
        self.args, self.shared_bytes = self.case.args, self.case.shared_bytes
        if gpu.device.vendor == "AMD" and workload.name in YARDSTICK_SIZES:  # The very source that PoCL runs.
            kernel = gpu.compile(YARDSTICK).kernel(workload.kernel)
            if self.shared_bytes:
                self.args, self.shared_bytes = (*self.args, wg.local(self.shared_bytes)), 0
        else:
            kernel = workload.bind(gpu.compile(workload.source, options=workload.options), self.case)
        if mode in ("run", "unfolded"):  # Or it would be folded at some point between two timings.
            kernel.warming.settle(may_fold=mode == "run")
            self.launch = kernel.run
        else:
            self.launch = partial(getattr(kernel, mode), advise=advise)
        self.profile = None
        self.twin = None  # Another case, whose arrays this one's may equal, in place of the reference.

    def reset(self) -> None:
        """Some kernels update their inputs."""
        for arg, initial in zip(self.case.args, self.initial, strict=True):
            if isinstance(arg, np.ndarray):
                arg[...] = initial

    def seconds(self, clock: Clock) -> float:
        case = self.case
        self.reset()
        start = clock()
        self.profile = self.launch(case.grid, case.block, self.args, shared_bytes=self.shared_bytes)
        return clock() - start

    def check(self) -> None:
        if self.twin is None or not all(map(np.array_equal, self.case.args, self.twin.args)):
            require_correct(self.case, self.name)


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
        self.args += [cl.LocalMemory(self.case.shared_bytes)] if self.case.shared_bytes else []
        source = prefix + YARDSTICK.read_text()
        self.kernel = cl.Kernel(cl.Program(queue.context, source).build(), workload.kernel)

    def seconds(self, clock: Clock) -> float:
        grid, block = (np.atleast_1d(shape).tolist() for shape in (self.case.grid, self.case.block))
        for array, copy in self.resident:
            copy.set(array)
        start = clock()
        event = self.kernel(self.queue, grid, block, *self.args, g_times_l=True)
        event.wait()
        if clock is time.process_time:
            return clock() - start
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


def best_times(contenders: list, repeats: int, clock: Clock = time.perf_counter) -> list[float]:
    """Contenders take turns, so that a busy spell on the machine slows all of them alike."""
    for contender in contenders:
        contender.seconds(clock)  # Compiles.
    rounds = [[contender.seconds(clock) for contender in contenders] for _ in range(repeats)]
    for contender in contenders:
        contender.check()
    return np.min(rounds, axis=0).tolist()


def table(title: str, *headers: str) -> Table:
    return Table("Kernel", *(Column(header, justify="right") for header in headers), title=title, box=None)


def progress(names: list[str]):
    return track(names, "Timing", console=Console(stderr=True), transient=True, auto_refresh=False)


def verdict(claim: str, value: float, least: float = 0, most: float = np.inf) -> None:
    goal = f"at least {least:g}" if least else f"at most {most:g}"
    print(f"{claim}: {value:.2f} (goal: {goal}; {'met' if least <= value <= most else 'NOT MET'})")


def compare_with_pocl(
    gpu: wg.GPU, names: list[str], threads: int, repeats: int, clock: Clock, is_run_only: bool
) -> None:
    """`profile` is timed twice: the cycle model alone, and with the trials behind its advice."""
    queue = pocl_queue(threads)
    title = f"{gpu.device.name}, {threads} host thread(s); M is millions of warp instructions"
    headers = ["PoCL ms", "run ms", "x PoCL", "unfolded ms", "x PoCL"]
    headers += [] if is_run_only else ["profile ms", "x PoCL", "M/s", "advised ms", "x PoCL", "M/s"]
    results = table(title, *headers)
    ratios, rates = defaultdict(dict), defaultdict(dict)
    for name in progress(names):
        workload, size = WORKLOADS[name], YARDSTICK_SIZES[name]
        runs = {mode: Simulated(gpu, workload, size, mode) for mode in RUN_MODES}
        twin = None
        if gpu.device.vendor == "AMD":  # The multiply-add of some rounds twice, and the reference's once.
            unfused = OnPocl(queue, workload, size, "#pragma OPENCL FP_CONTRACT OFF\n")
            unfused.seconds(clock)
            twin = unfused.results()
        for each in runs.values():
            each.twin = twin
        pocl, *times = best_times([OnPocl(queue, workload, size), *runs.values()], 5 * repeats, clock)
        cells = [f"{pocl * 1e3:.2f}"]
        for mode, seconds in zip(runs, times, strict=True):
            ratios[mode][name] = seconds / pocl
            cells += [f"{seconds * 1e3:.1f}", f"{seconds / pocl:.2f}"]
        if name == names[0] and not is_run_only:  # Compiles the cycle model and the sampler.
            Simulated(gpu, workload, size, "profile", advise=True).seconds(clock)
        for mode in () if is_run_only else ("profile", "advised"):
            profiled = Simulated(gpu, workload, size, "profile", advise=mode == "advised")
            profiled.twin = twin
            seconds = min(profiled.seconds(clock) for _ in range(repeats))
            profiled.check()
            ratios[mode][name] = seconds / pocl
            rates[mode][name] = warp_instructions(profiled.profile) / 1e6 / seconds
            cells += [f"{seconds * 1e3:.0f}", f"{seconds / pocl:.1f}", f"{rates[mode][name]:.2f}"]
        results.add_row(name + "*" * (name in HELD_OUT_SIZES), *cells)
    Console(width=130).print(results)
    print(f"PoCL {queue.device.driver_version} on {queue.device.name}.")
    for heading, sizes in (("The main kernels", MAIN_SIZES), ("Held out (*)", HELD_OUT_SIZES)):
        if group := [name for name in names if name in sizes]:
            print(f"\n{heading}")
            judge(group, ratios, rates)


def judge(names: list[str], ratios: dict[str, dict], rates: dict[str, dict]) -> None:
    for mode in RUN_MODES:
        worst = max(names, key=ratios[mode].get)
        verdict(f"{mode} over PoCL, geometric mean", geometric_mean(map(ratios[mode].get, names)), most=1)
        verdict(f"{mode} over PoCL, worst ({worst})", ratios[mode][worst], most=3)
    for mode, rate in rates.items():
        if "sgemm_tiled" in names:
            verdict(f"{mode} over PoCL, sgemm_tiled", ratios[mode]["sgemm_tiled"], most=20)
        verdict(f"{mode} over PoCL, geometric mean", geometric_mean(map(ratios[mode].get, names)), most=50)
        slowest = min(names, key=rate.get)
        verdict(f"{mode} in M/s, slowest ({slowest})", rate[slowest], least=1)


class Twice:
    """Two launches at once that share nothing, which shows what the machine's second core can add."""

    def __init__(self, checked: Simulated, other: Simulated) -> None:
        self.launches, self.pool = (checked, other), ThreadPoolExecutor(2)

    def seconds(self, clock: Clock) -> float:
        return max(self.pool.map(lambda launch: launch.seconds(clock), self.launches))

    def check(self) -> None:
        if not all(map(np.array_equal, *(launch.case.args for launch in self.launches))):
            sys.exit(f"Two launches of {self.launches[0].name} differ.")


def compare_cores(board: str, repeats: int, is_run_only: bool) -> None:
    headers = "Mode", "Size", "One ms", "Two ms", "Gain", "Gain of two launches at once"
    results = table("Two host threads beside one", *headers)
    cases = {"run, short": ("run", MAIN_SIZES, 10), "run, long": ("run", CORES_SIZES, 5)}
    cases |= {} if is_run_only else {"profile": ("profile", MAIN_SIZES, 1)}
    for title, (mode, sizes, rounds) in cases.items():
        gains = []
        for name in progress(list(CORES_SIZES)):
            gpus = (wg.GPU(board, threads=threads) for threads in (1, 2, 1))
            *pair, third = (Simulated(gpu, WORKLOADS[name], sizes[name], mode) for gpu in gpus)
            one, two, twice = best_times([*pair, Twice(pair[0], third)], rounds * repeats)
            if mode == "profile" and pair[0].profile.metrics != pair[1].profile.metrics:
                sys.exit(f"The profile of {name} depends on the number of host threads.")
            gains.append((one / two, 2 * one / twice))
            times = (f"{each * 1e3:.1f}" for each in (one, two))
            results.add_row(name, mode, f"{sizes[name]:,}", *times, *(f"{each:.2f}" for each in gains[-1]))
        gain, ceiling = map(geometric_mean, zip(*gains, strict=True))
        verdict(f"{title}, geometric mean (of {ceiling:.2f})", gain, least=1.7 if mode == "run" else 1.5)
    Console(width=110).print(results)


def _measure(board: str, threads: int, name: str, size: int, mode: str, clock: Clock) -> tuple[float, ...]:
    """Seconds, warp instructions, and MiB: of the arrays, and by which the launch outgrew them."""
    gpu, workload = wg.GPU(board, threads=threads), WORKLOADS[name]
    Simulated(gpu, workload, workload.test_size, mode).seconds(clock)  # Compiles.
    launch = Simulated(gpu, workload, size, mode)
    launch.reset()  # Zeros take no memory until they are written.
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
    before = _peak_mebibytes()
    seconds = launch.seconds(clock)
    growth = _peak_mebibytes() - before
    if mode == "run":  # Too short to time once.
        seconds = min(launch.seconds(clock) for _ in range(10))
    if mode != "predict":
        launch.check()
    millions = warp_instructions(launch.profile) / 1e6 if launch.profile else 0
    return seconds, millions, sum(arg.nbytes for arg in launch.case.args) / 2**20, growth


def _peak_mebibytes() -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure_apart(*arguments) -> tuple[float, ...]:
    """In a process of its own, so that no earlier launch has left it memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure, *arguments).result()


def time_scaling(board: str, threads: int, clock: Clock) -> None:
    headers = "Mode", "Work", "Time", "Arrays MiB", "Further MiB"
    results = table("The larger launch beside the smaller", *headers)
    for name in progress(list(SCALING_SIZES)):
        for mode in ("profile", "run"):
            small, large = (measure_apart(board, threads, name, n, mode, clock) for n in SCALING_SIZES[name])
            if mode == "profile":
                work = large[1] / small[1]
            memory = (f"{small[column]:.0f} to {large[column]:.0f}" for column in (2, 3))
            results.add_row(name, mode, f"x {work:.1f}", f"x {large[0] / small[0]:.1f}", *memory)
    Console(width=110).print(results)


def time_predictions(board: str, threads: int, clock: Clock) -> None:
    for name, size in PREDICT_SIZES.items():
        seconds, millions, *_ = measure_apart(board, threads, name, size, "predict", clock)
        verdict(f"predict of {name} at {size:,} ({millions:,.0f} M warp instructions), s", seconds, most=30)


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
    add("--repeats", type=positive, help="rounds to take the best of (default: 1 to 3, by mode)")
    add("--only", nargs="+", choices=YARDSTICK_SIZES, metavar="NAME", help="compare only these with PoCL")
    add("--run-only", action="store_true", help="leave `profile` out, beside PoCL and with --cores")
    add("--cpu-time", action="store_true", help="time the CPU and not the wall, for a busy machine")
    add("--cores", action="store_true", help="time two host threads beside one")
    add("--scaling", action="store_true", help="measure time and memory at ten times the size")
    add("--predict", action="store_true", help="time `predict` at production sizes")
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
    clock = time.process_time if options.cpu_time else time.perf_counter
    if options.cores:
        compare_cores(options.gpu, options.repeats or 2, options.run_only)
    elif options.scaling:
        time_scaling(options.gpu, options.threads, clock)
    elif options.predict:
        time_predictions(options.gpu, options.threads, clock)
    elif options.launches:
        time_launches(gpu, options.gpu, options.repeats or 3)
    elif options.workloads is None:
        names = options.only or list(YARDSTICK_SIZES)
        compare_with_pocl(gpu, names, options.threads, options.repeats or 1, clock, options.run_only)
    else:
        time_workloads(gpu, options.workloads or runnable, options.repeats or 1, options.sort)


if __name__ == "__main__":
    try:
        main()
    except wg.Error as error:
        sys.exit(str(error))
