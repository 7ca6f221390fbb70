"""How long one kernel takes through each interface, from the command's start to its end.

    python benchmarks/interface_speed.py [--gpu h100] [--only Numba report]

The kernel doubles an array, small or large. Each time is the best of three, so the caches are full. An
interface whose package is not installed is left out.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table

FOLDER = Path(__file__).with_name("interfaces")
SIZES = (1 << 10, 1 << 22)
ROUNDS = 3
MODES = ("run", "profile", "check")
PACKAGES = {"Numba": "numba_cuda", "Triton": "triton", "OpenCL": "pyopencl"}
INTERFACES = ("API", "kernel", "program", *PACKAGES, "report")


def command(interface: str, mode: str, board: str, n: int) -> list[str]:
    if interface == "API":
        return [str(FOLDER / "with_api.py"), str(n), board, mode]
    file = FOLDER / (f"with_{interface.lower()}.py" if interface in PACKAGES else "scale.cu")
    words = ["-m", "warpglass", mode, str(file), f"--gpu={board}"]
    if interface == "kernel":
        shape = ["--kernel=scale", f"--grid={-(-n // 256)}", "--block=256"]
        return [*words, *shape, f"--arg=f32[{n}]=arange", f"--arg={n}"]
    return [*words, *(["--html=page.html"] if interface == "report" else []), "--", str(n)]


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(words: list[str], folder: str, is_cpu_time: bool) -> float:
    clock = cpu_seconds if is_cpu_time else time.perf_counter
    start = clock()
    result = subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{result.stdout}{result.stderr}")
    return clock() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--gpu", default="h100", help="the board to model (default: h100)")
    parser.add_argument("--only", nargs="+", choices=INTERFACES, default=INTERFACES, help="time only these")
    parser.add_argument("--cpu-time", action="store_true", help="time the CPU, for a busy machine")
    options = parser.parse_args()
    os.environ["WARPGLASS_THREADS"] = "1"
    folder = tempfile.TemporaryDirectory()  # One for all, since a program's build is cached by its folder.
    columns = (Column(mode, justify="right") for mode in MODES)
    title = f"Seconds for {SIZES[0]:,} / {SIZES[1]:,} elements"
    results = Table("Interface", *columns, title=title, box=None, min_width=60)
    for interface in options.only:
        if interface in PACKAGES and not find_spec(PACKAGES[interface]):
            print(f"{interface} is left out: {PACKAGES[interface]} is not installed.")
            continue
        cells = dict.fromkeys(MODES, "")
        for mode in ("profile",) if interface == "report" else MODES:
            commands = [command(interface, mode, options.gpu, n) for n in SIZES]
            small, large = (
                min(seconds(words, folder.name, options.cpu_time) for _ in range(ROUNDS))
                for words in commands
            )
            cells[mode] = f"{small:.2f} / {large:.2f}"
        results.add_row(interface, *cells.values())
    folder.cleanup()
    Console().print(results)


if __name__ == "__main__":
    main()
