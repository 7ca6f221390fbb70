"""The operands and initialisers of PTX, as written."""

import operator
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TypeAlias

_TOKEN = re.compile(
    r"0[fF][0-9a-fA-F]{8}|0[dD][0-9a-fA-F]{16}|0[xX][0-9a-fA-F]+U?|0[bB][01]+U?"
    r"|(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+|\d+U?"
    r"|[%$A-Za-z_][\w$]*(?:\.\w+)*|\.unified|<<|>>|[<>=!]=|&&|\|\||\S",
    re.ASCII,
)
_CLOSERS = {"{": "}", "[": "]", "(": ")"}
_DEEPEST = 64
_WARP_SIZE = 32


@dataclass(frozen=True)
class Name:
    """A register, a variable, a function or a label."""

    text: str
    offset: int = 0
    index: int = 0  # As in `array[3]`.
    is_negated: bool = False  # By ! or -.
    is_generic: bool = False  # generic(name), in an initialiser.
    byte: int | None = None  # 0xFF00(name) takes one byte of the address.


@dataclass(frozen=True)
class Real:
    value: float
    single: int | None = None  # The bits of a 0f literal, which a double might not keep for a NaN.

    def bits(self, width: int) -> int:
        if width == 32 and self.single is not None:
            return self.single
        try:
            return int.from_bytes(struct.pack({16: "<e", 32: "<f"}.get(width, "<d"), self.value), "little")
        except OverflowError:
            return Real(self.value * float("inf")).bits(width)


@dataclass(frozen=True)
class Group:
    """A vector {a, b}, an address [a], an argument list (a, b), or two results a|b."""

    bracket: str
    parts: "tuple[Term, ...]"


Term: TypeAlias = int | Real | Name | Group


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# From the loosest to the tightest.
_LEVELS: tuple[dict[str, Callable[[int, int], int]], ...] = (
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda a, b: a << (b & 63), ">>": lambda a, b: a >> (b & 63)},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _quotient, "%": lambda a, b: a % 2**64 % (b % 2**64)},
)
_BINARY = {symbol: (rank, apply) for rank, level in enumerate(_LEVELS) for symbol, apply in level.items()}
_OF_REALS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


@lru_cache(maxsize=1 << 12)
def parse_terms(text: str, has_lists: bool = False) -> tuple[Term, ...]:
    """Terms between commas. With `has_lists`, round brackets hold a call's arguments. Raises ValueError."""
    try:
        return _Parser(text, has_lists).terms("", 0)
    except ZeroDivisionError:
        raise ValueError("a division by zero") from None


class _Parser:
    def __init__(self, text: str, has_lists: bool) -> None:
        self._tokens = ["", *reversed([each for each in _TOKEN.findall(text) if each != ".unified"])]
        self._has_lists = has_lists

    def terms(self, closer: str, depth: int) -> tuple[Term, ...]:
        found: list[Term] = []
        while self._tokens[-1] != closer:
            if found:
                self._expect(",")
            found.append(self._choice(depth))
        if closer:
            self._tokens.pop()
        return tuple(found)

    def _expect(self, token: str) -> None:
        if self._tokens[-1] != token:
            raise ValueError(f"expected {token!r} but found {self._tokens[-1] or 'the end'!r}")
        self._tokens.pop()

    def _choice(self, depth: int) -> Term:
        condition = self._binary(0, depth)
        if self._tokens[-1] != "?":
            return condition
        self._tokens.pop()
        if_true = self._choice(depth + 1)
        self._expect(":")
        if_false = self._choice(depth + 1)
        return if_true if condition else if_false

    def _binary(self, least: int, depth: int) -> Term:
        left = self._unary(depth + 1)
        while self._tokens[-1] in _BINARY and _BINARY[self._tokens[-1]][0] >= least:
            symbol = self._tokens.pop()
            left = _combine(symbol, left, self._binary(_BINARY[symbol][0] + 1, depth))
        return left

    def _unary(self, depth: int) -> Term:
        token = self._tokens[-1]
        if not token or depth > _DEEPEST:
            raise ValueError("an operand is nested too deeply" if token else "an operand is missing")
        self._tokens.pop()
        if token in _CLOSERS:
            parts = self.terms(_CLOSERS[token], depth)
            return (
                parts[0] if token == "(" and len(parts) == 1 and not self._has_lists else Group(token, parts)
            )
        if token in "+-!~":
            return _prefixed(token, self._unary(depth + 1))
        if token[0].isdigit() or (token[0] == "." and len(token) > 1):
            number = _number(token)
            return self._masked(number, depth) if self._tokens[-1] == "(" else number
        if not re.match(r"[A-Za-z]|[%$_][\w$]|_$", token):
            raise ValueError(f"unexpected {token!r}")
        return _WARP_SIZE if token == "WARP_SZ" else self._named(token, depth)

    def _named(self, token: str, depth: int) -> Term:
        following = self._tokens[-1]
        if following == "[" or (token == "generic" and following == "("):
            match self._unary(depth + 1):
                case Name() as inner:
                    return replace(inner, is_generic=True)
                case Group("[", (int(index),)):
                    return Name(token, index=index)
            raise ValueError(f"cannot index {token} this way")
        return Name(token)

    def _masked(self, mask: Term, depth: int) -> Term:
        inner = self._unary(depth + 1)
        if not isinstance(mask, int) or not isinstance(inner, int | Name):
            raise ValueError("a mask needs an address or an integer")
        byte = max(mask.bit_length() - 1, 0) // 8
        return replace(inner, byte=byte) if isinstance(inner, Name) else inner >> 8 * byte & 0xFF


def _number(token: str) -> int | Real:
    prefix = token[:2].lower()
    if prefix == "0f":
        return Real(struct.unpack(">f", bytes.fromhex(token[2:]))[0], int(token[2:], 16))
    if prefix == "0d":
        return Real(struct.unpack(">d", bytes.fromhex(token[2:]))[0])
    digits = token.removesuffix("U")
    if prefix in ("0x", "0b"):
        return int(digits, 0)
    return int(digits, 8 if digits[0] == "0" else 10) if digits.isdigit() else Real(float(token))


def _prefixed(symbol: str, term: Term) -> Term:
    if isinstance(term, int):
        return {"+": term, "-": -term, "~": ~term, "!": int(not term)}[symbol]
    if isinstance(term, Real) and symbol == "-":
        return Real(-term.value, None if term.single is None else term.single ^ 1 << 31)
    if isinstance(term, Name) and symbol in "-!":
        return replace(term, is_negated=not term.is_negated)
    if symbol == "+":
        return term
    raise ValueError(f"cannot apply {symbol} here")


def _combine(symbol: str, left: Term, right: Term) -> Term:
    if isinstance(left, int) and isinstance(right, int):
        return int(_BINARY[symbol][1](left, right))
    if isinstance(left, Name) and isinstance(right, int) and symbol in "+-":
        return replace(left, offset=_BINARY[symbol][1](left.offset, right))
    if isinstance(left, Name | Group) and isinstance(right, Name) and symbol == "|":
        return Group("|", (left, right))
    if isinstance(left, int | Real) and isinstance(right, int | Real) and symbol in _OF_REALS:
        a, b = (each.value if isinstance(each, Real) else each for each in (left, right))
        return Real(_OF_REALS[symbol](a, b))
    raise ValueError(f"cannot apply {symbol} here")
