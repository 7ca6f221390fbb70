"""Numbers, places and warp states in plain words. All of it is ASCII, apart from the user's own text."""

from collections.abc import Iterable, Sequence
from pathlib import PurePath

from warpglass.devices.accuracy import KnownError
from warpglass.records.findings import printable as printable
from warpglass.records.launch import Dim3
from warpglass.report.results import Advice, Board, Counters, Instruction, Result
from warpglass.report.terms import translate

# Each completes "warps are ...".
_STALL_MEANINGS = {
    "selected": "issuing",
    "not_selected": "ready, while another warp issues",
    "wait": "waiting for arithmetic results",
    "math_pipe_throttle": "waiting for a busy pipe",
    "mio_throttle": "queueing for shared memory or a slow pipe",
    "lg_throttle": "queueing to access global memory",
    "dispatch_stall": "waiting for register banks",
    "short_scoreboard": "waiting for shared memory or a slow pipe",
    "long_scoreboard": "waiting for global or local memory",
    "barrier": "waiting at a barrier",
    "membar": "waiting at a memory fence",
    "branch_resolving": "waiting for a branch",
    "no_instruction": "waiting for instruction fetch",
    "imc_miss": "waiting for a constant or parameter",
    "sleeping": "sleeping",
    "gmma": "waiting for a warpgroup's matrix products",
    "tex_throttle": "waiting for room in the texture unit's queue",
    "drain": "finishing their stores after exit",
}
_OWN_STALL_MEANINGS = {
    "gcn": {
        "short_scoreboard": "waiting for LDS or a scalar load",
        "wait": "waiting for its next turn or a result",
    },
    "r600": {
        "long_scoreboard": "waiting for a fetch clause's data",
        "short_scoreboard": "waiting for the LDS queue",
        "branch_resolving": "going from one clause to the next",
        "math_pipe_throttle": "waiting for another warp's clause to end",
        "wait": "waiting for its next bundle's turn",
    },
}
_PIPE_WORK = {
    "alu": "integer and logic",
    "aluheavy": "logic, shifts and three-input adds",
    "alulite": "adds, compares and moves",
    "fma": "FP32 and integer multiplies",
    "fmaheavy": "integer multiplies and half of FP32",
    "fp16": "half precision",
    "fp64": "double precision",
    "tensor": "matrix products",
    "xu": "special functions and conversions",
    "lsu": "loads, stores and shuffles",
    "tex": "textures and surfaces",
    "adu": "constant loads and barriers",
    "cbu": "branches",
    "uniform": "values that a whole warp shares",
    "cores": "FP32 and integer arithmetic",
    "extra": "cores that schedulers share",
    "valu": "vector arithmetic",
    "trans": "transcendentals",
    "salu": "scalar arithmetic",
    "matrix": "matrix products",
    "branch": "branches",
    "vmem": "global loads and stores",
    "smem": "scalar loads",
    "lds": "shared memory",
    "rat": "global stores and atomics",
    "sequencer": "steps through a clause",
}


def stall_meanings(isa: str) -> dict[str, str]:
    return _STALL_MEANINGS | _OWN_STALL_MEANINGS.get(isa, {})


def ratio(part: float, whole: float) -> float:
    """A quotient that is 0 when there is nothing to divide by, as Nsight Compute's are."""
    return part / whole if whole else 0.0


def pipe_work(name: str, isa: str) -> str:
    """What a pipe is for, or nothing if it has a name of the user's."""
    return "all arithmetic, in VLIW bundles" if (name, isa) == ("alu", "r600") else _PIPE_WORK.get(name, "")


def count(number: float, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    """Whole percents that never round to nothing or everything."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def duration(seconds: float) -> str:
    return _scaled(seconds * 1e9, ("ns", "us", "ms", "s"))


def size(nbytes: float) -> str:
    return _scaled(nbytes, ("B", "kB", "MB", "GB", "TB"))


def binary_size(nbytes: int) -> str:
    step = min(max(nbytes.bit_length() - 1, 0) // 10, 3)
    return f"{nbytes / 1024**step:.4g} {('B', 'KiB', 'MiB', 'GiB')[step]}"


def amount(number: float) -> str:
    return _scaled(number, ("", "k", "M", "G", "T", "P")).strip()


def times(factor: float) -> str:
    return f"{factor:,.{2 if factor < 1.995 else 1 if factor < 19.95 else 0}f}x"


def _scaled(value: float, units: Sequence[str]) -> str:
    step = 0
    while value >= 999.5 and step < len(units) - 1:
        value, step = value / 1000, step + 1
    decimals = 0 if step == 0 or value >= 99.95 else 1 if value >= 9.995 else 2
    return f"{value:,.{decimals}f} {units[step]}"


def series(items: Iterable[str]) -> str:
    """Items joined as in a sentence: a, b and c."""
    *rest, last = items
    return f"{', '.join(rest)} and {last}" if rest else last


def dimensions(dims: Dim3) -> str:
    """Sizes without the trailing ones: 32x8."""
    kept = 3 if dims[2] != 1 else 2 if dims[1] != 1 else 1
    return "x".join(map(str, dims[:kept]))


def shape(result: Result) -> str:
    return f"{dimensions(result.grid)}, {dimensions(result.block)}"


def launch(result: Result) -> str:
    return f"{printable(result.kernel_name)}<<<{shape(result)}>>>"


def limit(result: Result) -> str:
    """The bottleneck in a word or three."""
    titles = {"blocks": "too few blocks"} | {bound.resource: bound.title for bound in result.bounds}
    return printable(translate(titles.get(result.limited_by, result.limited_by), result.board.isa))


def limiter(result: Result) -> str:
    """The resource that caps occupancy."""
    name = result.occupancy.limiter
    return {"warps": "warp slots", "blocks": "block slots"}.get(name, name)


def place(code: Counters) -> str:
    if code.line is None:
        return f"instruction {code.address:#06x}" if isinstance(code, Instruction) else "(no line)"
    return f"{printable(PurePath(code.file).name)}:{code.line}" if code.file else f"line {code.line}"


def gain(advice: Advice, seconds: float) -> str:
    """What following the advice is worth to a launch that takes `seconds`."""
    if advice.speedup is None:
        return "gain not simulated"
    if not advice.is_worthwhile:
        return "no gain, so do not bother"
    return f"{times(advice.speedup)} as fast, {duration(seconds / advice.speedup)}"


def caveat(board: Board) -> str:
    """How far to trust the time."""
    return trust(board.name, board.isa, board.known_error, len(board.estimated_figures))


def trust(name: str, isa: str, known: KnownError | None, estimates: int) -> str:
    if isa == "ptx":
        return "Estimated from PTX, not machine code, so instructions, registers and time are approximate."
    if known:
        return (
            f"Timing on {printable(name)} is off by {percent(known.mean)} on average and "
            f"{percent(known.worst)} at worst, over {known.cases} {printable(known.kind)}."
        )
    return f"Timing on {printable(name)} has not been validated against silicon" + (
        f" ({count(estimates, 'estimated figure')})." if estimates else "."
    )
