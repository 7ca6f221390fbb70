"""From a listing or a kernel to the instructions that are looped, and on to their rates."""

from collections.abc import Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path

from warpglass.analysis.throughput import summarise, without_banks
from warpglass.api.kernel import Kernel
from warpglass.devices import catalogue
from warpglass.devices.occupancy import occupancy, whole_number
from warpglass.devices.schema import Device
from warpglass.devices.validation import suggestion
from warpglass.errors import Error, Unsupported
from warpglass.isa.loops import ends, innermost_loops
from warpglass.isa.sass import typed
from warpglass.records.execution import INSTRUCTION_BYTES, Decoded
from warpglass.report.throughput import Throughput
from warpglass.report.words import series
from warpglass.timing.looping import steady_state
from warpglass.toolchain.staging import read_text

MOST_INSTRUCTIONS = 8192
MOST_CLOCKS = 960
_MOST_NAMED = 6


def throughput(
    device: Device,
    code: str | Path | Kernel,
    function: str | None,
    line: int | None,
    warps: int | None,
    clocks: int,
) -> Throughput:
    if whole_number("The clocks to chart", clocks) > MOST_CLOCKS:
        raise Error(f"A chart has at most {MOST_CLOCKS} clocks, not {clocks:,}.")
    if warps is not None and whole_number("The number of warps", warps, least=1) > device.max_warps_per_sm:
        raise Error(f"An SM of {device.name} holds at most {device.max_warps_per_sm} warps, not {warps:,}.")
    if isinstance(code, Kernel):
        if code.module.gpu.device != device:
            raise Error(f"{code.info.readable_name} was compiled on another GPU.")
        instructions: Sequence[Decoded] = code.executable.program.instructions
        warps = warps or _resident_warps(device, code.info.registers)
        notes = ["Estimated: the instructions are lowered from PTX."] * (code.module.binary.isa == "ptx")
    elif isinstance(code, str | Path):
        instructions, notes = _listed(device, read_text(code) if isinstance(code, Path) else code, function)
    else:
        raise Error(f"throughput takes a listing's text, a Path or a kernel, not {type(code).__name__}.")
    loops = innermost_loops(instructions)
    if line is not None or loops:
        loop = _chosen(instructions, loops, line)
        body = instructions[loop.start : loop.stop]
        others = [_lines_of(instructions, other) for other in loops if other != loop][:_MOST_NAMED]
        notes.append(f"The loop at {_lines_of(instructions, loop)}.")
        notes += [f"Other loops: {series(others)}."] if others else []
    else:
        start = code.executable.program.entry if isinstance(code, Kernel) else 0
        body = list(takewhile(lambda each: not ends(each), instructions[start:]))
        notes += ["It has no loop, so all of it is taken."] * isinstance(code, Kernel)
    if not 1 <= len(body) <= MOST_INSTRUCTIONS:
        raise Error(
            f"There are {len(body):,} instructions to loop, and there must be 1 to {MOST_INSTRUCTIONS:,}."
        )
    for decoded in body:
        _check_route(device, decoded)
    warps = warps or device.max_warps_per_sm
    simulate = partial(steady_state, device, warps=warps, is_closed=bool(loops), clocks=clocks)
    return summarise(device, body, warps, simulate, clocks, notes)


def _resident_warps(device: Device, registers: int) -> int:
    """As many as the registers allow."""
    limits = occupancy(device, device.warp_size, registers).limits
    if device.block_register_warps:  # A block of one warp would waste some.
        limits = {"registers": device.registers_per_sm // (device.warp_size * max(registers, 1))}
    return max(min(limits.get("registers", device.max_warps_per_sm), device.max_warps_per_sm), 1)


def _listed(device: Device, text: str, name: str | None) -> tuple[list[Decoded], list[str]]:
    if device.vendor != "NVIDIA":
        raise Unsupported(f"A listing is SASS, which {device.name} does not run. Give a kernel instead.")
    functions = typed.functions(text)
    if not functions:
        raise Error("The listing has no instruction.")
    named = [each for each in functions if name is None or name in each]
    named = [name] if name in functions and name else named
    if len(named) != 1:
        held = series(each or "one with no name" for each in list(functions)[:_MOST_NAMED])
        raise Error(f"Name one function of the listing, with --kernel or function=. It has {held}.")
    function = functions[named[0]]
    # Only the encoding of 128 bits, from Volta on, has the control bits and register banks that are modelled.
    is_modern = device.instruction_bytes == INSTRUCTION_BYTES
    uses_bits = function.has_control_bits and is_modern
    instructions = function.decoded(named[0], uses_bits)
    if not is_modern:
        instructions = without_banks(instructions)
    if uses_bits:
        return instructions, ["With the listing's own control bits."]
    is_ignoring = any(line.encoding for line in function.lines)
    return instructions, [
        "The listing's control bits are ignored, and the best legal ones assumed."
    ] * is_ignoring


def _source_lines(instructions: Sequence[Decoded], loop: range) -> range:
    """In the file of the loop's branch."""
    file = instructions[loop[-1]].listed.file
    listed = (instructions[index].listed for index in loop)
    lines = [each.line for each in listed if each.line and each.file == file]
    return range(min(lines, default=0), max(lines, default=-1) + 1)


def _lines_of(instructions: Sequence[Decoded], loop: range) -> str:
    lines = _source_lines(instructions, loop)
    if not lines:
        return f"address {instructions[loop.start].listed.address:#x}"
    return f"lines {lines[0]}-{lines[-1]}" if len(lines) > 1 else f"line {lines[0]}"


def _chosen(instructions: Sequence[Decoded], loops: Sequence[range], line: int | None) -> range:
    for loop in loops:
        if line is None or line in _source_lines(instructions, loop):
            return loop
    places = series(_lines_of(instructions, loop) for loop in loops[:_MOST_NAMED]) if loops else "none"
    raise Error(f"No innermost loop holds line {line}. Loops: {places}.")


def _check_route(device: Device, decoded: Decoded) -> None:
    opcode, line = decoded.schedule.route or decoded.listed.opcode, decoded.listed.line
    if device.route(opcode, decoded.modifiers) or opcode == "HOSTCALL":
        return
    place = f"Line {line}: " if line else ""
    boards = catalogue.boards("sass", "ptx")
    having = sorted((board.compute_capability, board.name) for board in boards if opcode in board.routes)
    if not having:
        hint = suggestion(opcode, [each for each in device.routes if "." not in each])
        raise Unsupported(f"{place}warpglass knows no opcode {opcode} on {device.name}.{hint}")
    later = [each for each in having if each[0] > device.compute_capability]
    (major, minor), name = later[0] if later else having[-1]
    need, end = ("needs", "first") if later else ("was last in", "last")
    has = "{}.{}".format(*device.compute_capability)
    raise Unsupported(
        f"{place}{opcode} {need} compute capability {major}.{minor}, going by {name}, the {end} board of the "
        f"catalogue with it; {device.name} has {has}."
    )
