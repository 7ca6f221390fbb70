"""One SM as a floor plan: schedulers in columns, with what they share running across."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import wrap

from warpglass.devices.schema import TEXTURE_PIPE, Device
from warpglass.report.terms import translate
from warpglass.report.words import binary_size, count, pipe_work

LANE = "o"
_WIDTH = 80  # Between the outer borders, with one for each inner border.
_VLIW_SLOTS = "xyzwt"
# These work on a whole warp at once, or on tiles, so their width in the model is not a number of lanes.
_WITHOUT_LANES = frozenset(
    {"adu", "branch", "cbu", "matrix", "salu", "sequencer", "smem", "tensor", "uniform"}
)

Band = tuple[int, list[str]]  # So many cells side by side, each with these lines.


def draw(device: Device) -> Iterator[str]:
    bands = [_schedulers(device), *_pipes(device), (1, list(_storage(device)))]
    above = 1
    for cells, lines in bands:
        yield _rule(max(above, cells))
        yield from (f"| {line:<{_WIDTH // cells - 2}}" * cells + "|" for line in lines)
        above = cells
    yield _rule(above)
    drawn = "\n".join(line for _, lines in bands for line in lines)
    unsaid = (name for name in device.pipes if _remark(device, name) not in drawn)
    yield from wrap("; ".join(f"{name}: {_remark(device, name)}" for name in unsaid), _WIDTH)


def _rule(cells: int) -> str:
    return ("+" + "-" * (_WIDTH // cells - 1)) * cells + "+"


def _remark(device: Device, name: str) -> str:
    pipe = device.pipes[name]
    if name == TEXTURE_PIPE:
        return f"{count(pipe.lanes, 'texture unit')} (TMUs)" + f", shared by {pipe.sms} SMs" * (pipe.sms > 1)
    return translate(pipe_work(name, device.isa), device.isa)


def _room(cells: int) -> int:
    return _WIDTH // cells - 3


def _schedulers(device: Device) -> Band:
    cells = device.schedulers_per_sm
    parts = ["scheduler", translate(count(device.max_warps_per_sm // cells, "warp"), device.isa)]
    parts += [f"{device.issue_width} dispatchers"] * (device.issue_width > 1)
    return cells, [", ".join(parts)] if len(", ".join(parts)) <= _room(cells) else parts


def _pipes(device: Device) -> Iterator[Band]:
    """Each scheduler's own come first, and last those behind the memory-instruction queue."""

    def place(name: str) -> tuple[int, bool]:
        return -device.pipe_copies(name), device.pipes[name].per_sm

    for (copies, _), names in groupby(sorted(device.pipes, key=place), place):
        ordered = sorted(names, key=lambda name: name in _WITHOUT_LANES)
        yield -copies, list(_cell(device, ordered, _room(-copies)))


def _cell(device: Device, names: Sequence[str], room: int) -> Iterator[str]:
    indent = max(map(len, names)) + 1
    across = 1 << (room - indent).bit_length() - 1
    for name in names:
        pipe = device.pipes[name]
        if name in _WITHOUT_LANES:
            rows = [""]
        elif device.alus_per_lane > 1 and name == device.routes["ALU"].pipes[0]:
            rows = [f"{slot}  {' '.join(LANE * pipe.lanes)}" for slot in _VLIW_SLOTS[: device.alus_per_lane]]
        else:
            rows = wrap(LANE * pipe.lanes, min(across, 32))
        for number, row in enumerate(rows):
            line = f"{'' if number else name:<{indent}}{row}"
            remarked = f"{line:<{indent + min(across, 32)}}  {_remark(device, name)}"
            yield (remarked if not number and len(remarked) <= room else line).rstrip()


def _storage(device: Device) -> Iterator[str]:
    shared, isa = binary_size(device.shared_bytes_per_sm), device.isa
    words = device.registers_per_sm * (4 if device.alus_per_lane > 1 else 1)  # A VLIW register is a vector.
    parts = [f"registers {binary_size(4 * words)}"]
    if len(device.shared_carveouts_kb) > 1:
        parts.append(f"L1 and shared memory {binary_size(device.l1_bytes)}, up to {shared} of it shared")
    else:
        parts.append(f"shared memory {shared}")
        if l1_bytes := device.l1_bytes - device.shared_bytes_per_sm:
            parts.append(f"L1 {binary_size(l1_bytes)}")
    if texture := device.caches.get("texture"):
        parts.append(f"texture cache {binary_size(texture.bytes)}")
    yield from wrap(translate("; ".join(parts), isa), _room(1))
