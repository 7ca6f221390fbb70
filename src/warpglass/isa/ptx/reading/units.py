"""Rewrites of the instructions for the texture unit, the copy engine and warpgroups."""

from warpglass.isa.ptx.code import PREDICATE, ZERO, Block, Literal, negation
from warpglass.isa.ptx.operands import Group
from warpglass.isa.ptx.reading.builder import Builder
from warpglass.isa.ptx.reading.data import packed, unpack
from warpglass.isa.ptx.reading.statements import Parsed, plainly, rewrite
from warpglass.isa.ptx.types import last_bits, types_in, vector_length


@rewrite("suld", "sust")
def use_surface(builder: Builder, parsed: Parsed) -> None:
    """As for ld and st, a vector moves as one."""
    is_load = parsed.opcode == "suld"
    place, data = parsed.terms[is_load], builder.elements(parsed.terms[not is_load])
    if not isinstance(place, Group):
        raise ValueError("an address is missing")
    type, length = types_in(parsed.modifiers)[-1], vector_length(parsed.modifiers)
    bits = last_bits(parsed.modifiers)
    mnemonic = f"{parsed.without(type, f'v{length}').mnemonic}.b{bits * length}"
    sources = builder.address(place, None)[0], builder.source(place.parts[1], 32)
    if is_load:
        unpack(builder, data, builder.compute(mnemonic, *sources, count=-(-bits * length // 32)), type)
    else:
        builder.emit(mnemonic, [], *sources, packed(builder, data, bits))


@rewrite("cp")
def copy(builder: Builder, parsed: Parsed) -> None:
    if parsed.has("wait_all"):
        builder.emit("cp.async.commit_group")
        builder.emit("cp.async.wait_group", [], ZERO)
    elif parsed.has("mbarrier") and not parsed.has("noinc"):
        address, _ = builder.address(parsed.terms[0], None)
        builder.emit("mbarrier.expect_tx.shared", [], address, Literal(1)).is_own = True
        plainly(builder, parsed)
    elif parsed.has("bulk") and not parsed.has("commit_group", "wait_group"):
        _lane_by_lane(builder, parsed)
    else:
        plainly(builder, parsed)


def _lane_by_lane(builder: Builder, parsed: Parsed) -> None:
    """The copy engine takes one request from a warp at a time."""
    again, end, is_next = Block(), Block(), builder.routine.register(1, PREDICATE)
    if builder.guard:
        builder.guard = negation(builder.guard)
        builder.jump(end)
    builder.start(again)
    builder.guard = None
    builder.emit("elect", [builder.routine.register(), is_next])
    builder.guard = is_next
    plainly(builder, parsed)
    builder.guard = negation(is_next)
    builder.jump(again)
    builder.start(end)


@rewrite("wgmma")
def multiply_as_group(builder: Builder, parsed: Parsed) -> None:
    """The sums are changed in place, and the immediates become modifiers."""
    if not parsed.has("mma_async") or parsed.has("sp"):
        plainly(builder, parsed)
        return
    sums, a, b, adds, *immediates = parsed.terms
    names = ["negA", "negB", *([] if isinstance(a, Group) else ["tnspA"]), "tnspB"]
    flags = [
        name for name, value in zip(names, immediates, strict=False) if value == (-1 if "neg" in name else 1)
    ]
    whole = builder.gathered([builder.source(term, 32) for term in builder.elements(sums)])
    sources = (
        builder.source(a, 32 if isinstance(a, Group) else 64),
        builder.source(b, 64),
        whole,
        builder.source(adds, 1),
    )
    builder.emit(".".join([parsed.mnemonic, *flags]), [whole], *sources)
    unpack(builder, builder.elements(sums), whole, "b32")
