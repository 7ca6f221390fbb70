"""Removes what nothing needs, and narrows 64-bit arithmetic whose upper half nothing needs."""

from collections import defaultdict
from dataclasses import replace

from warpglass.isa.ptx.code import FIRST_VIRTUAL, ZERO, Address, Literal, Op, Register, Routine, word_of
from warpglass.isa.ptx.passes.effects import is_removable
from warpglass.isa.ptx.passes.flow import Liveness, step_back
from warpglass.isa.ptx.passes.folding import plain_width

_WIDENING = (("wide", "s32"), ("wide", "u32"))


def narrowed(op: Op) -> str | None:
    """The instruction that gives the low word of its result from those of its sources, if there is one."""
    if any(isinstance(source, Literal) and source.symbol for source in op.sources):
        return None
    if op.opcode in ("mul", "mad") and (plain_width(op) == 64 or op.modifiers in _WIDENING):
        return f"{op.opcode}.lo.s32"
    if op.opcode in ("add", "sub", "neg", "shl") and plain_width(op) == 64:
        return f"{op.opcode}.{op.modifiers[-1][0]}32"
    return None


def needed_words(routine: Routine, has_short_addresses: bool = False) -> set[int]:
    """With `has_short_addresses`, as if memory took only the low word of an address."""

    def reads(op: Op, is_narrow: bool) -> list[int]:
        words = [op.guard.first] if op.guard else []
        for source in op.sources:
            inner = source.base if isinstance(source, Address) else source
            if isinstance(inner, Register):
                is_low = is_narrow or (has_short_addresses and inner is not source)
                words += inner.words[:1] if is_low else inner.words
        return words

    writers = defaultdict(list)
    pending = []
    for op in routine.ops():
        if is_removable(op):
            for word in op.writes():
                writers[word].append(op)
        else:
            pending += reads(op, is_narrow=False)
    needed = set()
    while pending:
        word = pending.pop()
        if word not in needed:
            needed.add(word)
            for op in writers[word]:
                pending += reads(op, word == op.results[0].first and narrowed(op) is not None)
    return needed


def split_extensions(routine: Routine) -> None:
    """What no address has absorbed is only a move of the low word, and a zero or a sign."""
    for block in routine.blocks:
        ops = []
        for op in block.ops:
            ops.append(op)
            if op.opcode == "mul" and op.modifiers in _WIDENING and op.sources[1] == Literal(1):
                low, high = op.results[0].part(0), op.results[0].part(1)
                ops.append(upper := replace(op, results=[high], fresh=op.fresh - {low.first}))
                upper.become(*(("shr.s32", low, Literal(31)) if op.has("s32") else ("mov.b32", ZERO)))
                op.results, op.fresh = [low], op.fresh - {high.first}
                op.become("mov.b32", op.sources[0])
        block.ops = ops


def prune(routine: Routine) -> None:
    needed = needed_words(routine)
    for block in routine.blocks:
        block.ops = [op for op in block.ops if not is_removable(op) or not needed.isdisjoint(op.writes())]
        for op in block.ops:
            if (mnemonic := narrowed(op)) and op.results[0].first + 1 not in needed and is_removable(op):
                op.become(
                    mnemonic, *(word_of(each, 0) for each in op.sources if not isinstance(each, Address))
                )
                op.results = [op.results[0].part(0)]
            elif op.opcode in ("tex", "tld4") and op.has("v4") and not op.has("f16"):
                idle = [f"without{at}" for at, word in enumerate(op.results[0].words) if word not in needed]
                op.modifiers = (*(each for each in idle if not op.has(each)), *op.modifiers)
    liveness = Liveness(routine)
    for block in routine.blocks:
        live, kept = set(liveness.after[block]), []
        for op in reversed(block.ops):
            if not is_removable(op) or any(word in live or word < FIRST_VIRTUAL for word in op.writes()):
                kept.append(op)
                step_back(live, op)
        block.ops = kept[::-1]
