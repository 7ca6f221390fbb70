"""Looks through each source to the operation that made it, as an assembler does when it picks instructions.

Moves, literals, constants and signs go into their users, offsets into addresses, and products into sums.
"""

import operator
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from warpglass.isa.ptx.code import (
    FIRST_VIRTUAL,
    PREDICATE,
    ZERO,
    Address,
    Block,
    Constant,
    Literal,
    Op,
    Operand,
    Register,
    Routine,
    Scalar,
    negation,
    number_in,
    word_of,
)
from warpglass.isa.ptx.passes import effects
from warpglass.isa.ptx.passes.flow import Liveness
from warpglass.isa.ptx.types import is_integer, signed

_LONGEST_OFFSET = 1 << 23
_TAKE_LITERALS = effects.COLLECTIVES | {"bar", "barrier", "mbarrier", "cp", "nanosleep"}
_TAKE_SIGNS = frozenset(
    {"add", "sub", "mul", "fma", "mad", "setp", "set", "rcp", "rsqrt", "sqrt", "ex2", "lg2"}
)
_EVALUATED: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": lambda value, count: value << min(count & 0xFFFFFFFF, 64),
}
_LOGIC = ("and", "or", "xor")
_TRUTH_COLUMNS = 0xF0, 0xCC, 0xAA
_NEUTRAL = {"add": 0, "sub": 0, "or": 0, "xor": 0, "shl": 0, "shr": 0, "mul": 1, "and": 0xFFFFFFFF}


def plain_width(op: Op) -> int:
    """32 or 64 for integer arithmetic that wraps and has no carry, and else 0."""
    *others, type = op.modifiers or ("",)
    is_plain = type[1:] in ("32", "64") and is_integer(type) and others in ([], ["lo"])
    return int(type[1:]) if is_plain else 0


def fold(routine: Routine, fuses_floats: bool, fuses_logic: bool) -> None:
    _Folder(routine, fuses_floats, fuses_logic).run()


class _Folder:
    def __init__(self, routine: Routine, fuses_floats: bool, fuses_logic: bool) -> None:
        self._routine = routine
        self._fuses_logic = fuses_logic
        self._fuses_floats = fuses_floats
        writes = Counter(word for op in routine.ops() for word in op.writes())
        self._uses = Counter(word for op in routine.ops() for word in op.reads())
        undefined = Liveness(routine).before[routine.blocks[0]]
        # Set once, and before any use: such a word means the same wherever it is read.
        self._stable = {
            word for word, count in writes.items() if count == 1 and word >= FIRST_VIRTUAL
        } - undefined
        self._last: dict[int, tuple[Op, Block, int]] = {}
        self._block = routine.blocks[0]

    def run(self) -> None:
        time = 0
        for block in self._routine.blocks:
            self._block = block
            for op in block.ops:
                self._forward(op)
                self._combine(op)
                time += 1
                for word in op.writes():
                    self._last[word] = op, self._block, time

    def _writer(self, word: int) -> Op | None:
        """The operation that set a word, if it would give the same again here."""
        if word < FIRST_VIRTUAL or word not in self._last:
            return None
        op, block, time = self._last[word]
        reads = op.reads()
        if op.guard or any(each < FIRST_VIRTUAL for each in reads):
            return None
        if block is self._block:
            return op if all(each not in self._last or self._last[each][2] < time for each in reads) else None
        return op if word in self._stable and self._stable.issuperset(reads) else None

    def _maker(self, operand: Operand, *opcodes: str) -> Op | None:
        """As `_writer`, for all of a register: a whole result, or its low word."""
        if not isinstance(operand, Register) or operand.is_negated or operand.is_absolute:
            return None
        op = self._writer(operand.first)
        if (
            op is None
            or op.opcode not in opcodes
            or len(op.results) > 1
            or op.results[0].first != operand.first
        ):
            return None
        return op if operand.count == 1 or self._writer(operand.first + 1) is op else None

    def _copied(self, register: Register) -> Scalar | None:
        """What a register is a copy of."""
        if register.file == PREDICATE:
            op = self._maker(register.part(0), "mov", "not")
            source = op and op.sources[0]
            if op is None or not isinstance(source, Register):
                return None
            return negation(source) if register.is_negated != (op.opcode == "not") else source
        movers = [self._writer(word) for word in register.words]
        parts = [op.sources[0] for op in movers if op and op.opcode == "mov"]
        if len(parts) < register.count or register.is_negated or register.is_absolute:
            return None
        first = parts[0]
        if isinstance(first, Literal) and first.symbol:
            return first if register.count == 2 and movers[0] is movers[1] else None
        numbers = [
            number >> 32 * (word - op.results[0].first)
            for word, op in zip(register.words, movers, strict=True)
            if op and (number := number_in(op.sources[0])) is not None
        ]
        if len(numbers) == register.count <= 2:
            return Literal(sum((number & 0xFFFFFFFF) << 32 * at for at, number in enumerate(numbers)))
        whole = replace(first, count=register.count) if isinstance(first, Register) else first
        is_run = not isinstance(whole, Address | Literal) and parts == [
            word_of(whole, at) for at in range(len(parts))
        ]
        return whole if is_run and not isinstance(whole, Address) else None

    def _forward(self, op: Op) -> None:
        if op.guard and isinstance(guard := self._copied(op.guard), Register):
            op.guard = guard
        for at, source in enumerate(op.sources):
            if isinstance(source, Address):
                op.sources[at] = self._address(source)
            elif isinstance(source, Register) and not (op.opcode == "wgmma" and source in op.results):
                found = self._copied(source)
                if found is not None and _fits(op, found):
                    op.sources[at] = found
                if op.opcode in _TAKE_SIGNS and op.modifiers[-1:] in (("f32",), ("f64",)):
                    op.sources[at] = self._with_sign(op, op.sources[at])

    def _address(self, address: Address) -> Address:
        while isinstance(base := address.base, Register):
            found, adder = self._copied(base), self._maker(base, "add")
            if isinstance(found, Register | Literal):
                address = Address(found, address.offset)
                continue
            if adder is None or plain_width(adder) < 32 * base.count:
                break
            inner, step = adder.sources[0], number_in(adder.sources[1])
            offset = address.offset + signed(step or 0, 32 * base.count)
            if step is None or not isinstance(inner, Register) or abs(offset) >= _LONGEST_OFFSET:
                break
            address = Address(inner.part(0, base.count), offset)
        return address

    def _with_sign(self, op: Op, source: Operand) -> Operand:
        maker = self._maker(source, "neg", "abs")
        fits = maker and maker.modifiers[-1] == op.modifiers[-1] and (op.has("ftz") or not maker.has("ftz"))
        inner = maker and fits and maker.sources[0]
        if maker is None or not isinstance(inner, Register):
            return source
        return replace(inner, is_negated=maker.opcode == "neg", is_absolute=maker.opcode == "abs")

    def _combine(self, op: Op) -> None:
        if len(op.sources) == 2 and len(op.results) == 1:
            if width := plain_width(op):
                self._integers(op, width)
            elif op.opcode in ("add", "sub") and op.modifiers[-1] in ("f32", "f64") and self._fuses_floats:
                self._contract(op)
            elif op.opcode in ("and", "or", "xor") and op.has("pred"):
                self._chain_comparison(op)
        elif op.opcode == "cvt" and op.modifiers in (
            ("u32", "u16"),
            ("u32", "u8"),
            ("s32", "s16"),
            ("s32", "s8"),
        ):
            given = op.modifiers[1].replace("u", "b")
            word = op.sources[0].first if isinstance(op.sources[0], Register) else 0
            loader = self._last[word][0] if word in self._stable and word in self._last else None
            narrower = {"b16": ("b16", "b8"), "s16": ("s16", "s8", "b8")}.get(given, (given,))
            if loader and loader.opcode == "ld" and loader.has(*narrower) and op.results[0].count == 1:
                op.become("mov.b32", op.sources[0])  # The load has extended it.

    def _integers(self, op: Op, width: int) -> None:
        a, b = op.sources
        if op.opcode in ("add", "mul", "and", "or", "xor") and isinstance(a, Literal):
            b, a = op.sources
            op.sources = [a, b]
        x, y = number_in(a), number_in(b)
        if y is not None and op.opcode == "sub":
            y = -y % 2**width
            op.become(f"add.s{width}", a, b := Literal(y))
        if x is not None and y is not None and op.opcode in _EVALUATED and width == 32:
            op.become("mov.b32", Literal(_EVALUATED[op.opcode](x, y) % 2**32))
        elif y is not None and width == 32 and _NEUTRAL.get(op.opcode) == y % 2**32:
            op.become("mov.b32", a)
        elif y is not None and width == 64 and op.opcode in ("shl", "mul"):
            self._scale_wide(op, _EVALUATED[op.opcode](1, y))
        elif op.opcode in _LOGIC and width == 32 and self._fuses_logic:
            self._tabulate(op)
        elif op.opcode == "add":
            _ = self._add_product(op, a, b, width) or self._add_product(op, b, a, width)

    def _tabulate(self, op: Op) -> None:
        """Two logic operations make one with a truth table."""
        for at in (0, 1):
            maker = self._maker(op.sources[at], *_LOGIC, "not")
            if maker and plain_width(maker) == 32 and self._uses[maker.results[0].first] == 1:
                sources = [maker.sources[0], maker.sources[-1], op.sources[1 - at]]
                if sum(not isinstance(each, Register) for each in sources) <= 1:
                    a, b, c = _TRUTH_COLUMNS
                    inner = ~a if maker.opcode == "not" else _EVALUATED[maker.opcode](a, b)
                    op.become("lop3.b32", *sources, Literal(_EVALUATED[op.opcode](inner, c) & 0xFF))
                    return

    def _scale_wide(self, op: Op, factor: int) -> None:
        product = self._maker(op.sources[0], "mul")
        scale = number_in(product.sources[1]) if product and product.has("wide") else None
        if product and scale is not None and product.has("s32", "u32") and scale * factor < 2**31:
            op.become(f"mul.wide.{product.modifiers[-1]}", product.sources[0], Literal(scale * factor))

    def _add_product(self, op: Op, term: Operand, addend: Operand, width: int) -> bool:
        maker = self._maker(term, "mul", "shl")
        if maker is None or not isinstance(term, Register) or maker.results[0].count != term.count:
            return False
        a, b = maker.sources
        if maker.modifiers in (("wide", "s32"), ("wide", "u32")) and width == 64:
            op.become(f"mad.wide.{maker.modifiers[1]}", a, b, addend)
        elif plain_width(maker) != width:
            return False
        elif maker.opcode == "mul" and self._uses[term.first] == 1:
            op.become(f"mad.lo.s{width}", a, b, addend)
        elif maker.opcode == "shl" and (count := number_in(b)) is not None and count < 31:
            op.become(f"mad.lo.s{width}", a, Literal(1 << count), addend)
        return op.opcode == "mad"

    def _contract(self, op: Op) -> None:
        """PTX allows it where neither names its rounding."""
        if not {"ftz"}.issuperset(op.modifiers[:-1]):
            return
        for at, term in enumerate(op.sources):
            maker = self._maker(term, "mul")
            if maker and maker.modifiers == op.modifiers and self._uses[maker.results[0].first] == 1:
                sources = [*maker.sources, op.sources[1 - at]]
                flipped = sources[index := 0 if at else 2]
                if op.opcode == "sub" and isinstance(flipped, Register):
                    sources[index] = negation(flipped)
                elif op.opcode == "sub" and (bits := number_in(flipped)) is not None:
                    sources[index] = Literal(bits ^ 1 << int(op.modifiers[-1][1:]) - 1)
                elif op.opcode == "sub":
                    continue
                op.become(".".join(("fma", "rn", *op.modifiers)), *sources)
                return

    def _chain_comparison(self, op: Op) -> None:
        for at in (1, 0):
            maker = self._maker(op.sources[at], "setp")
            if maker and len(maker.sources) == 2 and self._uses[maker.results[0].first] == 1:
                mnemonic = ".".join(("setp", op.opcode, *maker.modifiers))
                op.become(mnemonic, *maker.sources, op.sources[1 - at])
                return


def _fits(op: Op, source: Scalar) -> bool:
    """An instruction has room for one constant, and most have a register that reads as zero."""
    if isinstance(source, Register):
        return True
    if effects.is_arithmetic(op):
        return isinstance(source, Literal) or not any(isinstance(each, Constant) for each in op.sources)
    if op.opcode in ("st", "atom", "red"):
        return source == ZERO
    return isinstance(source, Literal) and op.opcode in _TAKE_LITERALS
