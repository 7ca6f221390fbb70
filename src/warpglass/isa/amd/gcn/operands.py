"""The text of one instruction: its opcode, operands and modifiers."""

import re
from typing import NamedTuple

from warpglass.errors import Unsupported
from warpglass.records.execution import LOCAL_WINDOW, SHARED_WINDOW

# Scalar registers with names, numbered as the ISA encodes them. SCC is kept as 0 or 1.
VCC, M0, EXEC, SCC = 106, 124, 126, 253
VECTOR_REGISTERS = 256
_TRAP_REGISTERS = 108
_PAIRS = {"flat_scratch": 102, "xnack_mask": 104, "vcc": VCC, "exec": EXEC}
_NAMED = {
    **{name: (number, 2) for name, number in _PAIRS.items()},
    **{
        f"{name}_{end}": (number + (end == "hi"), 1)
        for name, number in _PAIRS.items()
        for end in ("lo", "hi")
    },
    "m0": (M0, 1),
    "scc": (SCC, 1),
    "src_scc": (SCC, 1),
}
_FILES = {"v": VECTOR_REGISTERS, "a": VECTOR_REGISTERS, "s": VCC, "ttmp": 16}
_APERTURES = {"src_shared_base": SHARED_WINDOW, "src_private_base": LOCAL_WINDOW}
_TOKEN = re.compile(r"(,)?\s*((?:[^\s,()\[\]]|\[[^\]]*\]|\((?:[^()]|\([^()]*\))*\))+)")
_REGISTER = re.compile(r"(v|a|s|ttmp)(?:(\d{1,3})(?:\.([lh]))?|\[(\d{1,3}):(\d{1,3})\])", re.ASCII)
_INTEGER = re.compile(r"-?(0x[0-9a-f]{1,16}|0|[1-9][0-9]{0,19})")
_WRAPPED = re.compile(r"(neg|abs|sext|lit)\((.+)\)|-([^0-9].*)|\|(.+)\|")
_ENCODING = re.compile(r"(_e32|_e64)?(_sdwa|_dpp)?$")

Setting = int | str | tuple[int, ...]


class Operand(NamedTuple):
    kind: str  # The files "v", "a" and "s"; "integer" or "float"; "null", "off" or "name".
    number: int | float = 0
    span: int = 1  # In registers.
    name: str = ""
    half: int | None = None
    negated: bool = False
    absolute: bool = False
    extended: bool = False  # SDWA's sext().


class Instruction(NamedTuple):
    opcode: str  # Without the suffix that names its encoding.
    operands: tuple[Operand, ...] = ()
    modifiers: tuple[tuple[str, Setting], ...] = ()


def opcode_of(text: str) -> str:
    return _ENCODING.sub("", text.partition(" ")[0], count=1)


def parse(text: str) -> Instruction:
    """Commas come between operands, and modifiers follow with none."""
    operands, modifiers = [], []
    for index, (comma, token) in enumerate(_TOKEN.findall(text.partition(" ")[2])):
        if comma or not index:
            operands.append(_operand(token))
        else:
            name, _, value = token.partition(":")
            modifiers.append((name, _setting(value) if value else 1))
    return Instruction(opcode_of(text), tuple(operands), tuple(modifiers))


def _setting(text: str) -> Setting:
    if re.fullmatch(r"\[[0-9](,[0-9])*\]", text):
        return tuple(map(int, text[1:-1].split(",")))
    return int(text, 0) if _INTEGER.fullmatch(text) else text


def _operand(token: str) -> Operand:
    if wrapped := _WRAPPED.fullmatch(token):
        inner = _operand(wrapped[2] or wrapped[3] or wrapped[4])
        kind = wrapped[1] or ("neg" if wrapped[3] else "abs")
        return inner._replace(
            negated=inner.negated or kind == "neg",
            absolute=inner.absolute or kind == "abs",
            extended=inner.extended or kind == "sext",
        )
    if found := _REGISTER.fullmatch(token):
        file, first, last = found[1], int(found[2] or found[4]), int(found[2] or found[5])
        if not first <= last < _FILES[file]:
            raise Unsupported(f"the register {token}")
        start = _TRAP_REGISTERS * (file == "ttmp")
        half = "lh".index(found[3]) if found[3] else None
        return Operand("s" if start else file, start + first, last - first + 1, half=half)
    if token in _NAMED:
        return Operand("s", *_NAMED[token])
    if token in _APERTURES:
        return Operand("integer", _APERTURES[token])
    if _INTEGER.fullmatch(token):
        return Operand("integer", int(token, 0), name=token)
    if re.fullmatch(r"-?[0-9]{1,20}\.[0-9]*(e[+-]?[0-2]?[0-9])?", token):
        return Operand("float", float(token))
    return Operand(token if token in ("null", "off") else "name", name=token)
