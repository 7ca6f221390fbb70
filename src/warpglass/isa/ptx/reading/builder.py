"""Appends operations to a routine, and resolves the names that statements use."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from warpglass.errors import Unsupported
from warpglass.isa.ptx.code import (
    DATA,
    PREDICATE,
    STACK_TOP,
    ZERO,
    Address,
    Block,
    Constant,
    Literal,
    Op,
    Operand,
    Origin,
    Register,
    Routine,
    Scalar,
    make,
    negation,
    word_of,
)
from warpglass.isa.ptx.layout import VARIABLE_WINDOW, Layout
from warpglass.isa.ptx.operands import Group, Name, Real, Term
from warpglass.isa.ptx.reading.specials import LAUNCH_CONSTANTS, WIDE
from warpglass.isa.ptx.syntax import Declaration, Function, Module
from warpglass.isa.ptx.types import bits_of_type, round_up
from warpglass.isa.sass.driver_constants import shared_base
from warpglass.records.execution import CONSTANT_WINDOW, LOCAL_WINDOW, SHARED_WINDOW

DYNAMIC_SHARED = "<dynamic shared memory>"  # A symbol, until all static shared memory has its place.
WINDOWS = {"shared": SHARED_WINDOW, "local": LOCAL_WINDOW, "const": VARIABLE_WINDOW, "param": CONSTANT_WINDOW}
_LARGEST_HELD = 1 << 15
_COMPONENTS = {name: at for names in ("xyzw", "rgba") for at, name in enumerate(names)}
_SPECIAL = re.compile(
    r"%(tid|ctaid|cluster|lane|n?warpid|smid|clock|globaltimer|total_smem|reserved_smem|pm\d)"
)


@dataclass(frozen=True)
class Held:
    """A register, or a .param variable whose address nobody needs."""

    declared: Declaration
    register: Register


@dataclass(frozen=True)
class Placed:
    """A variable in memory. The space "param" is that of a kernel's parameters."""

    declared: Declaration
    space: str
    offset: int
    base: Register | None = None
    symbol: str | None = None


Meaning: TypeAlias = Held | Placed | Block | tuple[str, ...]


@dataclass
class Scope:
    names: dict[str, Meaning] = field(default_factory=dict)
    families: dict[str, Declaration] = field(default_factory=dict)


@dataclass
class Unit:
    """What the routines of one kernel share."""

    module: Module
    layout: Layout
    version: int
    is_checked: bool  # Each access says what its address was computed from.
    has_ranks: bool  # A shared variable's address says which block of the cluster it is in.
    shared: dict[Declaration, int] = field(default_factory=dict)
    shared_bytes: int = 0
    dynamic_shared: list[Declaration] = field(default_factory=list)
    uses_reserve: bool = False
    called: dict[str, None] = field(default_factory=dict)  # Those not inlined.
    calls_indirectly: bool = False
    has_open_stack: bool = False
    sizes: dict[str, float] = field(default_factory=dict)  # In instructions, with all that they call.


@dataclass
class Activation:
    """A function whose body is being read: the routine's own, or one that is inlined."""

    function: Function
    scopes: list[Scope]
    end: Block | None  # Where `ret` goes. In a kernel it exits.
    call: Origin | None


class Builder:
    def __init__(self, unit: Unit, routine: Routine) -> None:
        self.unit = unit
        self.routine = routine
        self.activations: list[Activation] = []
        self.origin = Origin("", None, None)
        self.guard: Register | None = None
        self.prologue = Block()
        self.block = self.prologue
        self.frame_top = 0
        self.frame_base: Register | None = None if routine.is_kernel else routine.register()
        self.inlined = 0  # Instructions.
        self.carry = routine.register(1, PREDICATE)
        self._rank_bits: Register | None = None
        self._temporaries: set[int] = set()
        routine.blocks.append(self.prologue)

    @property
    def scope(self) -> Scope:
        return self.activations[-1].scopes[-1]

    def start(self, block: Block, is_reached: bool = True) -> None:
        """Goes on in another block. With `is_reached`, lanes fall through to it."""
        self.block.follower = block if is_reached else None
        self.block = block
        self.routine.blocks.append(block)

    def begin_statement(self, origin: Origin) -> None:
        self.origin, self.guard = origin, None
        self._temporaries.clear()

    def temporary(self, count: int = 1, file: str = DATA) -> Register:
        register = self.routine.register(count, file)
        self._temporaries.update(register.words)
        return register

    def emit(self, mnemonic: str, results: Sequence[Register] = (), *sources: Operand) -> Op:
        op = make(mnemonic, results, sources, self.origin)
        if self.guard:
            op.guard, op.fresh = self.guard, frozenset(self._temporaries.intersection(op.writes()))
        self.block.ops.append(op)
        return op

    def compute(self, mnemonic: str, *sources: Operand, count: int = 1) -> Register:
        result = self.temporary(count)
        self.emit(mnemonic, [result], *sources)
        return result

    def move(self, result: Register, source: Scalar) -> None:
        if result.file == PREDICATE:
            self.emit("mov.pred", [result], source)
        elif isinstance(source, Literal) and source.symbol and result.count == 2:
            self.emit("mov.b64", [result], source)
        else:
            for at in range(result.count):
                is_whole = isinstance(source, Literal) and source.symbol and not at
                self.emit("mov.b32", [result.part(at)], source if is_whole else word_of(source, at))

    def jump(self, target: Block) -> None:
        if self.guard:
            self.emit("bra").targets.append(target)
            self.start(Block())
        else:
            before = self.block
            self.start(Block(), is_reached=False)
            before.follower = target

    def rank_bits(self) -> Register:
        """What tells this block's shared memory from that of others in its cluster."""
        if self._rank_bits is None:
            self._rank_bits = self.routine.register()
            self.prologue.ops.append(make("special.rank_bits", [self._rank_bits], [], self.origin))
        return self._rank_bits

    def set_stack_top(self, source: Scalar) -> None:
        self.move(Register(STACK_TOP), source)

    def declare(self, declared: Declaration, is_addressed: bool = False) -> Meaning | None:
        if declared.family is not None:
            self.scope.families[declared.name] = declared
            return None
        meaning: Meaning
        if declared.space == "local" or (declared.space == "param" and is_addressed):
            offset = round_up(self.frame_top, max(declared.alignment, 4))
            self.frame_top = offset + round_up(declared.size, 4)
            self.routine.frame_bytes = max(self.routine.frame_bytes, self.frame_top)
            meaning = Placed(declared, "local", offset, self.frame_base)
        elif declared.space in ("reg", "param"):
            meaning = self.held(declared)
        else:
            meaning = Placed(declared, declared.space, 0)  # It gets its place when it is first used.
        self.scope.names[declared.name] = meaning
        return meaning

    def held(self, declared: Declaration) -> Held:
        if declared.size > _LARGEST_HELD:
            raise Unsupported(f"a parameter of more than {_LARGEST_HELD:,} bytes")
        file = PREDICATE if declared.type == "pred" else DATA
        return Held(declared, self.routine.register(words_of(declared), file))

    def find(self, name: str) -> Meaning | None:
        for scope in reversed(self.activations[-1].scopes):
            if name in scope.names:
                found = scope.names[name]
                is_unplaced = isinstance(found, Placed) and found.space not in ("local", "param")
                return self._placed(found.declared) if isinstance(found, Placed) and is_unplaced else found
            for cut in range(len(name.rstrip("0123456789")), len(name)) if scope.families else ():
                family = scope.families.get(name[:cut])
                if family and int(name[cut:]) < (family.family or 0):
                    scope.names[name] = self.held(family)
                    return scope.names[name]
        declared = self.unit.module.variables.get(name)
        return self._placed(declared) if declared else None

    def _placed(self, declared: Declaration) -> Placed:
        unit = self.unit
        declared = unit.layout.renamed.get(declared, declared)
        if declared.space == "shared":
            base = self.rank_bits() if unit.has_ranks else None
            if declared.is_external and not declared.size:
                unit.dynamic_shared += [] if declared in unit.dynamic_shared else [declared]
                return Placed(declared, "shared", 0, base, DYNAMIC_SHARED)
            if declared not in unit.shared:
                unit.shared[declared] = round_up(unit.shared_bytes, declared.alignment)
                unit.shared_bytes = unit.shared[declared] + declared.size
            return Placed(declared, "shared", shared_base(unit.version) + unit.shared[declared], base)
        if declared.type.endswith("ref") or declared.space == "tex":
            raise Unsupported("a texture or surface reference (use an object)")
        if declared.name in unit.layout.constant_offsets:
            return Placed(declared, "const", unit.layout.constant_offsets[declared.name])
        if declared.name in unit.layout.variables:
            return Placed(declared, "global", 0, symbol=declared.name)
        raise Unsupported(f"a reference to {declared.name}, which the module does not define")

    def label(self, term: Term) -> Block:
        found = self.find(term.text) if isinstance(term, Name) else None
        if not isinstance(found, Block):
            raise ValueError(f"{term.text if isinstance(term, Name) else term} is not a label")
        return found

    def source(self, term: Term, bits: int) -> Scalar:
        """`bits` is the width of the instruction's type. A vector is gathered into consecutive words."""
        if isinstance(term, int | Real):
            return Literal((term if isinstance(term, int) else term.bits(bits)) % 2**64)
        if isinstance(term, Group):
            return self.gathered([self.source(part, bits) for part in term.parts], -(-bits // 32))
        name, _, suffix = term.text.partition(".")
        found = self.find(name)
        if isinstance(found, Placed):
            return self.address_value(found, term.offset + term.index * found.declared.element_bytes)
        if not isinstance(found, Held):
            return self._unheld(term)
        register = _component(found, suffix)
        if term.offset:
            width = 32 * register.count
            return self.compute(f"add.s{width}", register, Literal(term.offset % 2**64), count=register.count)
        return negation(register) if term.is_negated else register

    def gathered(self, parts: Sequence[Scalar], least: int = 1) -> Register:
        """Literals and constants take `least` words."""
        counts = [part.count if isinstance(part, Register) else least for part in parts]
        whole, at = self.temporary(sum(counts)), 0
        for part, count in zip(parts, counts, strict=True):
            self.move(whole.part(at, count), part)
            at += count
        return whole

    def result(self, term: Term, bits: int) -> Register:
        if isinstance(term, Name) and term.text == "_":
            return self.temporary(-(-bits // 32), PREDICATE if bits == 1 else DATA)
        name, _, suffix = term.text.partition(".") if isinstance(term, Name) else ("", "", "")
        found = self.find(name)
        if not isinstance(found, Held):
            raise ValueError(f"{name or 'the result'} is not a register")
        return _component(found, suffix)

    def register_bits(self, term: Term) -> int | None:
        found = self.find(term.text.partition(".")[0]) if isinstance(term, Name) else None
        return bits_of_type(found.declared.type) if isinstance(found, Held) else None

    def elements(self, term: Term) -> Sequence[Term]:
        """Those of a vector in braces or of a vector register; or else the term itself."""
        if isinstance(term, Group):
            return term.parts
        found = self.find(term.text) if isinstance(term, Name) else None
        if isinstance(term, Name) and isinstance(found, Held) and found.declared.vector > 1:
            return [Name(f"{term.text}.{at}") for at in range(found.declared.vector)]
        return [term]

    def address_value(self, placed: Placed, offset: int) -> Scalar:
        distance = Literal((placed.offset + offset) % 2**64, placed.symbol)
        return (
            self.gathered([self.compute("add.s32", placed.base, distance), ZERO]) if placed.base else distance
        )

    def address(self, term: Term, space: str | None) -> tuple[Address, str | None]:
        """With the space that it lies in, which a variable's name tells better than the instruction."""
        inner = term.parts[0] if isinstance(term, Group) and term.parts else term
        if isinstance(inner, int):
            return Address(ZERO, inner), space
        if not isinstance(inner, Name):
            raise ValueError("an address is missing")
        found = self.find(inner.text)
        if isinstance(found, Placed):
            offset = found.offset + inner.offset + inner.index * found.declared.element_bytes
            base: Scalar = Literal(0, found.symbol)
            if found.base:
                base = self.compute("add.s32", found.base, base) if found.symbol else found.base
            return Address(base, offset), found.space
        base = self.source(replace(inner, offset=0), 64)
        is_short = space not in (None, "global") and isinstance(base, Register)
        return Address(word_of(base, 0) if is_short else base, inner.offset), space

    def _unheld(self, term: Name) -> Scalar:
        if term.text in self.unit.module.functions:
            return Literal(0, term.text)
        self.unit.uses_reserve |= term.text.startswith("%reserved_smem")
        count = 2 if term.text in WIDE else 1
        if term.text in LAUNCH_CONSTANTS:
            constant = LAUNCH_CONSTANTS[term.text]
            return self.gathered([constant], count) if isinstance(constant, Constant) else constant
        if not _SPECIAL.match(term.text):
            raise ValueError(f"{term.text} is not declared")
        return self.compute(f"special.{term.text[1:]}", count=count)


def words_of(declared: Declaration) -> int:
    """A .param variable holds bytes, and a register one element in each word."""
    if declared.space == "param":
        return max(-(-declared.size // 4), 1)
    return declared.vector * -(-declared.element_bytes // 4)


def _component(held: Held, suffix: str) -> Register:
    if not suffix:
        return held.register
    at = int(suffix) if suffix.isdecimal() else _COMPONENTS.get(suffix)
    if at is None or at >= held.declared.vector:
        raise ValueError(f"{held.declared.name} has no part .{suffix}")
    count = held.register.count // held.declared.vector
    return held.register.part(at * count, count)
