"""From the statements of one function to forms and their words."""

import math
import re
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from warpglass.errors import Unsupported
from warpglass.isa.amd.gcn import opcodes
from warpglass.isa.amd.gcn.operands import EXEC, M0, SCC, Instruction, Operand, opcode_of, parse
from warpglass.isa.amd.gcn.operation import DECLARATIONS, SCC_WORD, Form, Shape, declare
from warpglass.isa.amd.gcn.rewrite import parts_in, plain_access, single_addresses, undualled
from warpglass.isa.amd.gcn.schedule import schedule_of, semantics_of
from warpglass.isa.amd.gcn.targets import Target
from warpglass.isa.amd.statements import Statement
from warpglass.records.counters import Listed
from warpglass.records.execution import CODE_WINDOW, INSTRUCTION_BYTES, Decoded, Role, Schedule, WordKind

opcodes.register()

_NOTHING = Instruction("s_nop")
_RELATIVE = re.compile(r"([\w.$]+)@rel32@(lo|hi)([+-]\d+)?")
_ABSOLUTE = re.compile(r"([\w.$]+)@abs32@(lo|hi)")
_FAR_BRANCH = re.compile(r"\(([\w.$]+)-([\w.$]+)\)(&4294967295|>>32)")
_SHORT = re.compile(
    r"v_\w+_e32|v_read(first)?lane|v_(fma|mad)[am]k|v_nop|v_swap|s_(?!load|buffer|mem|dcache)"
)
_NARROWS_EXEC = re.compile(r"v_cmpx|s_and\w*_saveexec|s_and\w*_b(32|64) exec")


@dataclass(frozen=True)
class Setting:
    """What all functions of a program share."""

    target: Target
    width: int
    vector_registers: int  # The accumulation registers follow them.
    flushes: bool  # F32 subnormals count as zeros, unless the code changes that for a while.


class Decoder:
    """Takes a function's statements in order: clang undoes each change of mode before any branch."""

    def __init__(
        self,
        setting: Setting,
        function: str,
        labels: Mapping[str, int],
        address_of: Callable[[str], int],
        start: int,
    ) -> None:
        self._setting = setting
        self._function = function
        self._labels = labels
        self._address_of = address_of
        self._index = start
        self._offset = 0  # In bytes of machine code.
        self._flushes = setting.flushes
        self._indexed: str | None = None  # The operands that s_set_gpr_idx_on has made relative.
        self._counter = 0, 0  # What the last s_getpc_b64 gave, as an index and as an offset.
        self._conjunctions: set[float] = set()  # Scalar registers that s_and wrote last.

    def made_up(self, instruction: Instruction, place: Statement | None) -> Decoded:
        return self._decoded([instruction], place or Statement("", None, None))

    def decode(self, statement: Statement) -> list[Decoded]:
        text, count = statement.text, parts_in(statement.text)
        try:
            groups = self._groups(text)
            found = [self._decoded(parts, statement) for parts in groups]
        except Unsupported as error:
            found = [replace(self._decoded([], statement), refusal=str(error))] * count
        if count > 1:  # LDS answers in order, so only the second need count.
            first, second = found
            listed = replace(second.listed, text="(its second address)")
            found = [
                replace(first, schedule=replace(first.schedule, raises=())),
                replace(second, is_continuation=True, listed=listed),
            ]
        self._index += count
        self._offset += _size(text)
        if text.startswith("s_getpc_b64"):
            self._counter = self._index, self._offset
        return found

    def _groups(self, text: str) -> list[list[Instruction]]:
        """For each decoded instruction, what it does at once."""
        name = opcode_of(text)
        if name in ("s_setreg_imm32_b32", "s_denorm_mode"):
            self._set_mode(text)
            return [[]]
        if name == "s_set_gpr_idx_off":
            self._indexed = None
        if name not in DECLARATIONS and parts_in(text) == 1 and not name.startswith("v_dual_"):
            raise Unsupported(f"the opcode {name}")
        if name in DECLARATIONS and DECLARATIONS[name].emit is DECLARATIONS["s_nop"].emit:
            return [[]]
        if " :: " in text:
            return [[self._completed(undualled(parse(half))) for half in text.split(" :: ", 1)]]
        return [[self._completed(part)] for part in single_addresses(parse(text))]

    def _set_mode(self, text: str) -> None:
        if re.fullmatch(r"\w+ hwreg\(HW_REG_MODE, [02], 2\), 0", text):  # To nearest, as it always is.
            return
        found = re.fullmatch(
            r"s_(?:denorm_mode|setreg_imm32_b32 hwreg\(HW_REG_MODE, 4, 2\),) ([0-9]{1,2})", text
        )
        if not found:
            raise Unsupported(f"the change of mode in {text}")
        self._flushes = not int(found[1]) & 3

    def _completed(self, instruction: Instruction) -> Instruction:
        """With all that its text leaves to the target and to the state."""
        name, operands, modifiers = instruction
        if name == "s_set_gpr_idx_on" and operands:
            self._indexed = operands[-1].name
            operands = operands[:1]
        elif self._indexed and name.startswith("v_"):
            moves = {"gpr_idx(SRC0)": "v_movrels_b32", "gpr_idx(DST)": "v_movreld_b32"}
            if name != "v_mov_b32" or self._indexed not in moves:
                raise Unsupported(f"{name} under {self._indexed}")
            name = moves[self._indexed]
        if name not in DECLARATIONS:
            raise Unsupported(f"the opcode {name}")
        declaration = DECLARATIONS[name]
        operands += parse("_ " + ", ".join(declaration.implicit)).operands
        if "_movrel" in name:  # How far the index may go, so that it stays among the registers.
            end = self._setting.vector_registers if name.startswith("v_") else M0 - 1
            indexed = operands[1 if "movrels" in name and operands[1:] else 0]
            if indexed.kind != name[0] or indexed.number >= end:
                raise Unsupported(f"{name} with these operands")
            operands += (Operand("integer", end - 1 - indexed.number),)
        if self._flushes and "f32" in name and "f16" not in name:
            modifiers += (("flush", 1),)
        if "permute" in name and self._setting.target.is_rdna:
            modifiers += (("by_halves", 1),)
        completed = Instruction(name, operands, modifiers)
        return plain_access(completed, self._setting.target) if declaration.role == Role.MEMORY else completed

    def _decoded(self, parts: Sequence[Instruction], statement: Statement) -> Decoded:
        text, setting = statement.text, self._setting
        first = parts[0] if parts else _NOTHING
        name = opcode_of(text) if not text.startswith("(") else first.opcode
        declaration = DECLARATIONS[first.opcode if parts or name not in DECLARATIONS else name]
        words: list[tuple[WordKind, int]] = []
        forms = tuple(
            Form(
                part.opcode,
                tuple(self._shape(each, part.opcode, words) for each in part.operands),
                part.modifiers,
            )
            for part in parts or [_NOTHING]
        )
        if len(words) > SCC_WORD:
            raise Unsupported("so many operands")
        words += [(WordKind.LITERAL, 0)] * (SCC_WORD - len(words))
        words += [(WordKind.UNIFORM_REGISTER, SCC), (WordKind.LANE_MASK, 0)]
        role = Role.BRANCH if self._is_branch(first, text) else declaration.role
        is_setup = role == Role.SETUP
        schedule = schedule_of(text, parts, declaration.route, setting.target, setting.width)
        return Decoded(
            form=("gcn", *forms),
            declare=partial(declare, forms),
            words=tuple(words),
            guard=None,
            guard_negated=False,
            modifiers=(*declaration.route.split(".")[1:], *["IVALL"] * (role == Role.CACHE_CONTROL)),
            role=role,
            schedule=Schedule() if is_setup else schedule,
            listed=Listed(
                self._function, self._offset, text, name, role == Role.BRANCH, statement.file, statement.line
            ),
            is_masked=declaration.is_masked and bool(parts),
            semantics=semantics_of(first, role),
        )

    def _is_branch(self, instruction: Instruction, text: str) -> bool:
        """Whether it takes lanes out of EXEC for an if or a loop, rather than to put an old mask back."""
        name, operands, _ = instruction
        if not operands or operands[0].kind != "s":
            return bool(_NARROWS_EXEC.match(text))
        moves_test = (
            name.startswith("s_mov_b")
            and operands[-1].kind == "s"
            and operands[-1].number in self._conjunctions
        )
        (self._conjunctions.add if name.startswith("s_and_b") else self._conjunctions.discard)(
            operands[0].number
        )
        return bool(_NARROWS_EXEC.match(text)) or (moves_test and operands[0].number == EXEC)

    def _shape(self, operand: Operand, opcode: str, words: list[tuple[WordKind, int]]) -> Shape:
        kind, number, word = operand.kind, int(operand.number), len(words)
        if kind == "name" and operand.name in self._labels:
            kind = "label"
            words.append((WordKind.TARGET, self._labels[operand.name]))
        elif kind == "name" and (resolved := self._resolved(operand.name)) is not None:
            kind = "integer"
            words.append((WordKind.LITERAL, resolved))
        elif kind in ("v", "a"):
            words.append((WordKind.REGISTER, number + self._setting.vector_registers * (kind == "a")))
            kind = "v"
        elif kind == "s":
            is_exec = number in (EXEC, EXEC + 1)
            words.append(
                (WordKind.LANE_MASK, number - EXEC) if is_exec else (WordKind.UNIFORM_REGISTER, number)
            )
        elif kind == "float" and abs(operand.number * math.tau - 1) < 1e-7:
            kind = "inverse_tau"
        elif kind == "float":
            words.append((WordKind.LITERAL, _float_bits(operand.number)))
        elif kind == "integer":
            words.append((WordKind.LITERAL, number))
            if number >= 1 << 32:
                kind = "wide"
                words.append((WordKind.LITERAL, number >> 32))
            elif number >= 0 and operand.name.startswith("0x") and ("64" in opcode or "_pk_" in opcode):
                kind = "literal"
        name = operand.name if kind == "name" else ""
        return Shape(kind, word, name, operand.half, operand.negated, operand.absolute, operand.extended)

    def _resolved(self, expression: str) -> int | None:
        """Half of an address, or of a distance from the last s_getpc_b64."""
        if found := _FAR_BRANCH.fullmatch(expression):
            if found[1] not in self._labels or found[2] not in self._labels:
                return None
            return (self._labels[found[1]] - self._labels[found[2]]) * INSTRUCTION_BYTES >> 32 * (
                ">" in found[3]
            )
        if found := _RELATIVE.fullmatch(expression):
            index, offset = self._counter
            # The addend makes up for the bytes of machine code between the counter and this literal.
            addend = int(found[3] or 0) - (self._offset + 4 - offset)
            distance = self._address_of(found[1]) + addend - CODE_WINDOW - index * INSTRUCTION_BYTES
            return distance >> 32 * (found[2] == "hi")
        found = _ABSOLUTE.fullmatch(expression)
        return self._address_of(found[1]) >> 32 * (found[2] == "hi") if found else None


def _float_bits(number: float) -> int:
    try:
        return int.from_bytes(struct.pack("<f", number), "little")
    except OverflowError:
        raise Unsupported(f"the constant {number}") from None


def _size(text: str) -> int:
    """In bytes: exact for the scalar unit's arithmetic, where addresses depend on it."""
    is_short = _SHORT.match(text) is not None
    takes_literal = not re.match(r"s_\w+k_|s_(wait|delay|clause|nop|set_inst|sendmsg|sleep)", text)
    has_literal = takes_literal and re.search(r"[ |(]0x|@|&4294|>>32", text) is not None
    return (4 if is_short else 8) + 4 * (has_literal and (is_short or text.startswith("v_")))
