"""The first step: compile the probes for a target, and check their SASS."""

import io
from collections.abc import Mapping, Sequence
from importlib.metadata import version

from warpglass import cache
from warpglass.isa.front_ends import linker_for
from warpglass.isa.sass.listing import Line, Listing, parse_listing
from warpglass.probes import clock
from warpglass.probes.kit import CLOCK, Built, Kit
from warpglass.probes.probe import Inconclusive, Probe, Unit
from warpglass.probes.suite import FIRST_WITH_SASS, select
from warpglass.records.binary import Binary
from warpglass.records.execution import INSTRUCTION_BYTES
from warpglass.toolchain import cubin, kernels, ptx, targets


def build(target: str, only: Sequence[str] = ()) -> Kit:
    """`only` names probes or groups; by default, all of them."""
    capability = targets.parse(target)[:2]
    probes, is_ptx = select(only, capability), capability < FIRST_WITH_SASS
    cubins = {CLOCK: b"" if is_ptx else kernels.build(clock.SOURCE, target).image}  # None of those needs it.
    units: dict[Unit, tuple[str, Binary]] = {}
    built = {}
    for probe in probes:
        if probe.unit not in units:
            binary = ptx.read(probe.unit.text, target) if is_ptx else _compile(probe.unit, target)
            units[probe.unit] = cache.digest(binary.image), binary
        key, binary = units[probe.unit]
        cubins[key] = binary.image
        built[probe.name] = _check(probe, key, binary)
    compiler = f"warpglass {version('warpglass')}" if is_ptx else f"NVRTC {version('nvidia-cuda-nvrtc')}"
    return Kit(target, compiler, built, cubins)


def _compile(unit: Unit, target: str) -> Binary:
    binary = kernels.build(unit.text, target, options=["-I", str(clock.SOURCE.parent)])
    if unit.rewrite is None:
        return binary
    from elftools.elf.elffile import ELFFile

    image, elf = bytearray(binary.image), ELFFile(io.BytesIO(binary.image))
    for kernel in binary.kernels:
        listing = parse_listing(binary.listings[kernel])
        start = elf.get_section_by_name(f".text.{kernel}")["sh_offset"]
        for index, encoding in _rewritten(unit, kernel, listing).items():
            at = start + listing.lines[index].address
            image[at : at + INSTRUCTION_BYTES] = encoding.to_bytes(INSTRUCTION_BYTES, "little")
    return cubin.read(bytes(image))  # Disassembled afresh, so the checks see what will run.


def _rewritten(unit: Unit, kernel: str, listing: Listing) -> Mapping[int, int]:
    try:
        return unit.rewrite(kernel, listing) if unit.rewrite else {}
    except Inconclusive:
        return {}  # Its check then fails, and says why.


def _listing(binary: Binary, kernel: str) -> Listing:
    """Of PTX, only the mnemonics that it is lowered to."""
    if binary.isa == "sass":
        return parse_listing(binary.listings[kernel])
    program = linker_for(binary, dict.fromkeys(binary.variables, 0), False).program(binary.kernels[kernel])
    mnemonics = (".".join((each.listed.opcode, *each.modifiers)) for each in program.instructions)
    return Listing(tuple(Line(index, text, 0) for index, text in enumerate(mnemonics)), {})


def _check(probe: Probe, key: str, binary: Binary) -> Built:
    names = [kernel for check in probe.checks for kernel in check.kernels]
    listings = {kernel: _listing(binary, kernel) for kernel in names}
    digest = cache.digest(" ".join(f"{line.encoding:x}" for each in listings.values() for line in each.lines))
    code = {}
    for check in probe.checks:
        try:
            code[check.name] = check.inspect(*(listings[kernel] for kernel in check.kernels))
        except Inconclusive as error:
            return Built(key, digest, {}, f"in the SASS of {check.name}, {error}")
    return Built(key, digest, code)
