"""Names the machine instructions that each operation costs on a generation.

The operation itself is timed as the last of them. Those before it become fillers, which compute nothing but
take their issue slots, pipes, latencies and registers.
"""

from dataclasses import replace
from functools import cache

from warpglass.isa.ptx import matrices, tables
from warpglass.isa.ptx.code import Constant, Op, Origin, Register, Routine, make, number_in
from warpglass.isa.ptx.passes.pruning import narrowed, needed_words
from warpglass.isa.ptx.types import bits_of_type, is_integer, types_in

# Each stage needs the one before it. Those in one stage are independent.
Stages = tuple[tuple[str, ...], ...]
_FIRST_WITH_LONG_ADDRESSES = 20


def by_generation(section: str, version: int) -> list[tuple[str, object]]:
    """A section's entries, those of later generations last."""
    generations = tables.load("instructions")
    return [
        entry
        for first, each in sorted(generations.items(), key=lambda item: int(item[0]))
        if int(first) <= version
        for entry in each.get(section, {}).items()
    ]


@cache
def _sequences(version: int) -> tables.Patterns[object]:
    return tables.Patterns(by_generation("sequences", version))


@cache
def _stages(opcode: str, modifiers: tuple[str, ...], traits: tuple[str, ...], version: int) -> Stages:
    types = types_in(modifiers)
    tags = {*modifiers, *traits}
    for role, type in zip(("", "to:"), types[::-1], strict=False):
        kind = f"i{bits_of_type(type)}" if is_integer(type) else type
        tags |= {role + kind, f"{role}int" if is_integer(type) else f"{role}float"}
        tags |= {f"from:{kind}"} if not role else set()
    names = dict(by_generation("names", version))
    stages = []
    for stage in str(_sequences(version).fitting(opcode, tags)[-1]).split():
        listed, _, times = stage.partition("*")
        parts = [name.partition(".") for name in listed.split(",")]
        stages += [tuple(f"{names.get(name, name)}{dot}{rest}" for name, dot, rest in parts)] * int(
            times or 1
        )
    return tuple(stages)


def stages_of(op: Op, version: int, narrow: str | None = None) -> Stages:
    if op.opcode in ("mma", "wgmma") and (name := matrices.machine_name(op.opcode, op.modifiers)):
        return ((name,),)
    factor = number_in(op.sources[1]) if len(op.sources) > 1 else None
    traits: tuple[str, ...] = (
        () if factor is None else ("literal", "scaled") if not factor & factor - 1 else ("literal",)
    )
    if op.opcode in ("bfe", "bfi") and all(number_in(each) in (0, 8, 16, 24) for each in op.sources[-2:]):
        traits = ("bytes",)
    opcode, *modifiers = narrow.split(".") if narrow else (op.opcode, *op.modifiers)
    return _stages(opcode, tuple(modifiers), traits, version)


def expand(routine: Routine, version: int) -> None:
    has_short_addresses = version < _FIRST_WITH_LONG_ADDRESSES
    needed = needed_words(routine, has_short_addresses) if has_short_addresses else None
    for block in routine.blocks:
        expanded = []
        for op in block.ops:
            narrow = narrowed(op) if needed is not None else None
            is_address = narrow and needed is not None and op.results[0].first + 1 not in needed
            *stages, last = stages_of(op, version, narrow if is_address else None)
            inputs: list[Register] = [each for each in op.read_registers() if each is not op.guard]
            for names in (*stages, last[:-1]):
                fillers = [_filler(routine, op, name, inputs) for name in names]
                expanded += fillers
                op.awaited = inputs if stages else ()
                inputs = [each.results[0] for each in fillers]
            op.mnemonic = last[-1]
            expanded.append(op)
        block.ops = expanded
    if routine.is_kernel:
        routine.blocks[0].ops[:0] = _prologue(routine, version)


def _prologue(routine: Routine, version: int) -> list[Op]:
    """What an assembler adds to every kernel, and from Hopper on its loads of constants."""
    figures = dict(by_generation("prologue", version))
    constants = {
        each for op in routine.ops() for each in op.sources if isinstance(each, Constant) and not each.bank
    }
    names = str(figures["always"]).split() + str(figures["for_each_constant"]).split() * len(constants)
    first = next((op.origin for op in routine.ops()), Origin("", None, None))
    start = make("filler", [], [], first._replace(text=f"the start of {routine.name}"))
    return [replace(start, mnemonic=name) for name in names]


def _filler(routine: Routine, op: Op, mnemonic: str, inputs: list[Register]) -> Op:
    filler = make("filler", [routine.register()], [], op.origin)
    filler.mnemonic, filler.awaited, filler.guard = mnemonic, inputs, op.guard
    filler.fresh = frozenset(filler.writes())
    return filler
