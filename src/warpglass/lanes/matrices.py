"""The arithmetic of tensor cores: sums + A * B."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

from llvmlite import ir

from warpglass.lanes.floats import bits_of, fraction_bits, is_nan, replace_nan
from warpglass.lanes.fragments import WIDTH, Factor, parts_of
from warpglass.lanes.integers import count_ones, elements
from warpglass.lanes.loops import fold
from warpglass.lanes.minifloats import F16, Format, narrow, widen
from warpglass.lanes.rounding import Rounding, fused, two_sum
from warpglass.lanes.values import F32, S32, U16, U32, Type, Value, select
from warpglass.lanes.warp import concatenate
from warpglass.native import host

NAN = 0x7FFFFFFF


def widen_half(code: Value) -> Value:
    """As minifloats.widen, but by the host's own instruction if it has one, which may change a NaN's bits."""
    if not host.converts_halves():
        return widen(code, F16)
    halves = code.builder.bitcast(code.to(U16).ir, ir.VectorType(ir.HalfType(), code.lanes))
    return Value(code.builder, code.builder.fpext(halves, F32.llvm(code.lanes)), F32)


def narrow_half(value: Value) -> Value:
    if not host.converts_halves():
        return narrow(value, F16)
    halves = value.builder.fptrunc(value.ir, ir.VectorType(ir.HalfType(), value.lanes))
    code = Value(value.builder, value.builder.bitcast(halves, U16.llvm(value.lanes)), U16)
    return select(is_nan(value), F16.last, code.to(U32))


@dataclass(frozen=True)
class Element:
    """A float that starts `shift` bits up in a container of `bits`."""

    format: Format
    bits: int
    shift: int = 0

    @property
    def signs(self) -> int:
        """The sign bits of a word."""
        return sum(1 << at + self.format.bits - 1 for at in range(self.shift, 32, self.bits))

    def values(self, words: Value) -> list[Value]:
        codes = [words >> at for at in range(self.shift, 32, self.bits)]
        return [widen_half(code) if self.format == F16 else widen(code, self.format) for code in codes]


@dataclass(frozen=True)
class Adder:
    """How one generation of tensor cores adds."""

    block_words: int  # The words along K that are added at once.
    aligned_bits: int  # Kept below the largest exponent.
    result_bits: int = fraction_bits(F32)  # Kept of an F32 result, which is cut. F16 rounds to nearest.


@dataclass(frozen=True)
class QuickProduct:
    """Adds a block's products in F32, and cuts or rounds its sum with C as the hardware does.

    Sums are F32, and with `is_half` hold values of F16.
    """

    a: Element
    b: Element
    adder: Adder
    is_half: bool

    def __call__(self, a: Factor, b: Factor, sums: Value) -> Value:
        terms = zip(a.terms(self.a.values), b.terms(self.b.values), strict=True)
        parts = parts_of(sums)
        while block := list(islice(terms, self.adder.block_words * 32 // self.a.bits)):
            parts = [self._add(*pair) for pair in zip(parts, _sums_of_products(block), strict=True)]
        return concatenate(parts if self.is_half else [replace_nan(part, NAN) for part in parts])

    def _add(self, sums: Value, products: Value) -> Value:
        if self.is_half:
            return widen_half(narrow_half(sums + products))
        total, error = two_sum(sums, products)
        # An error that is a NaN leaves an infinity as it is.
        is_too_large = (bits_of(error) ^ bits_of(total) & 1 << 31).view(F32) < 0
        return select(is_too_large, bits_of(total) - 1, bits_of(total)).view(F32)


def _sums_of_products(terms: Iterable[tuple[list[Value], list[Value]]]) -> list[Value]:
    sums: list[Value] = []
    for lefts, rights in terms:
        sums = sums or [left.constant(0).spread(WIDTH) for left in lefts]
        sums = [fused(*each) for each in zip(lefts, rights, sums, strict=True)]
    return sums


def double_product(
    a: Factor, b: Factor, sums: Value, mode: Rounding, with_nan: Callable[..., Value]
) -> Value:
    """A chain of fused multiply-adds, in the order of K. `with_nan` takes each result and its sources."""
    left, right = a.columns(), b.columns()

    def add(k: Value, total: Value) -> Value:
        sources = a.spread(left[k]), b.spread(right[k]), total
        return with_nan(fused(*sources, mode), *sources)

    return fold(range(a.depth), sums, add)


def integer_product(a: Factor, b: Factor, a_type: Type, b_type: Type) -> Value:
    """As S32. Elements of 8 bits or fewer keep every partial sum exact in an F32, which multiplies faster."""
    lefts = a.terms(lambda words: [each.to(F32) for each in elements(words, a_type)])
    rights = b.terms(lambda words: [each.to(F32) for each in elements(words, b_type)])
    return concatenate(_sums_of_products(zip(lefts, rights, strict=True))).to(S32)


def bit_product(a: Factor, b: Factor, combine: Callable[[Value, Value], Value]) -> Value:
    """As S32: the ones in the combination of a row and a column."""
    left, right = a.columns(), b.columns()

    def add(k: Value, total: Value) -> Value:
        return total + count_ones(combine(a.spread(left[k]), b.spread(right[k])))

    return fold(range(a.depth), a.zeros(U32), add).view(S32)
