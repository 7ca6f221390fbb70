"""Puts a kernel's routines in one code space, and decodes them for the engine."""

from collections.abc import Mapping
from functools import partial

from warpglass.errors import Unsupported
from warpglass.isa.ptx import matrices, opcodes
from warpglass.isa.ptx.code import (
    CONVERGENCE,
    DATA,
    FIRST_VIRTUAL,
    FIRST_WITH_INDEPENDENT_THREADS,
    PREDICATE,
    RETURN_ADDRESS,
    Address,
    Constant,
    Literal,
    Op,
    Operand,
    Origin,
    Register,
    make,
)
from warpglass.isa.ptx.layout import DRIVER_CONSTANTS, VARIABLE_BANK
from warpglass.isa.ptx.lowering import assembler_for
from warpglass.isa.ptx.opcodes.asynchronous import GROUP_COUNTERS
from warpglass.isa.ptx.operation import DECLARATIONS, Form, declare
from warpglass.isa.ptx.passes.assembly import STAGED_PREDICATE, Code
from warpglass.isa.ptx.passes.expansion import stages_of
from warpglass.isa.ptx.semantics import semantics_of
from warpglass.isa.sass.driver_constants import shared_base
from warpglass.isa.sass.matrix_shapes import Numerics
from warpglass.isa.sass.operation import Shape
from warpglass.records.binary import Binary, KernelInfo
from warpglass.records.counters import Listed
from warpglass.records.execution import (
    CODE_WINDOW,
    HEAP_FUNCTIONS,
    INSTRUCTION_BYTES,
    Decoded,
    Program,
    Role,
    Schedule,
    Semantics,
    WordKind,
)

opcodes.register()

# What a warp has room for. Further ones take the place of a data register each.
_OWN_FILES = {
    PREDICATE: (WordKind.PREDICATE, STAGED_PREDICATE.first),
    CONVERGENCE: (WordKind.CONVERGENCE_BARRIER, 16),
}
_SPARE_REGISTERS = 8  # A load may fill more than its result names.


class Linker:
    """A program starts with a branch to each function whose address is taken, the same in every kernel."""

    def __init__(self, binary: Binary, variables: Mapping[str, int], exact_tensor_sums: bool = False) -> None:
        self._assembler = assembler_for(binary.image, binary.target, binary.options)
        self._variables = variables
        self.numerics = Numerics(self._assembler.version, exact_tensor_sums)

    def address_of(self, symbol: str) -> int:
        if symbol in self._variables:
            return self._variables[symbol]
        if symbol not in self._assembler.layout.pointed_to:
            raise Unsupported(f"a reference to {symbol}, which the module does not define")
        return CODE_WINDOW + self._assembler.layout.pointed_to.index(symbol) * INSTRUCTION_BYTES

    def program(self, kernel: KernelInfo) -> Program:
        assembler = self._assembler
        lowered = assembler.lowered(kernel.name)
        codes = [*lowered.routines, *map(self._host_stub, lowered.external)]
        if lowered.calls_indirectly:
            defined = {code.name for code in codes[1:]}
            entries = [
                self._made("bra" if name in defined else "trap", name) for name in assembler.layout.pointed_to
            ]
            codes.insert(0, Code("function pointers", entries, {}, {}, 0))
        starts, end = {}, 0
        for code in codes:
            starts[code.name], end = end, end + len(code.ops)
        files = _Files(codes)
        instructions = []
        for code in codes:
            for at, op in enumerate(code.ops):
                targets = [starts[code.name] + each for each in code.targets.get(at, ())]
                targets += [starts[op.callee]] if op.callee else []
                instructions.append(_Decoder(self, files).decode(op, targets, code.name, at))
        return Program(
            tuple(instructions),
            starts[kernel.name],
            files.registers,
            DRIVER_CONSTANTS,
            shared_base(assembler.version),
            uses_heap=not set(HEAP_FUNCTIONS).isdisjoint(lowered.external),
            takes_branches_first=assembler.version < FIRST_WITH_INDEPENDENT_THREADS,
        )

    def _made(self, mnemonic: str, name: str, *sources: Operand) -> Op:
        op = make(mnemonic, [], sources, Origin(f"{mnemonic} {name}", None, None))
        op.mnemonic, op.callee = (
            stages_of(op, self._assembler.version)[-1][-1],
            name if mnemonic == "bra" else None,
        )
        return op

    def _host_stub(self, name: str) -> Code:
        return Code(
            name,
            [self._made("hostcall", name), self._made("ret", name, Register(RETURN_ADDRESS, 2))],
            {},
            {},
            0,
        )


class _Files:
    """Where a warp keeps each register. The fixed ones come first."""

    def __init__(self, codes: list[Code]) -> None:
        registers = (
            each for code in codes for op in code.ops for each in (*op.results, *op.read_registers())
        )
        end = max((each.first + each.count for each in registers if each.first < FIRST_VIRTUAL), default=0)
        self._starts = {}
        for file in (DATA, *_OWN_FILES):
            self._starts[file] = end
            count = max(code.counts.get(file, 0) for code in codes)
            end += max(count - _OWN_FILES.get(file, (None, 0))[1], 0)
        self.registers = end + _SPARE_REGISTERS

    def place(self, register: Register) -> tuple[WordKind, int]:
        kind, room = _OWN_FILES.get(register.file, (WordKind.REGISTER, 0))
        number = register.first - FIRST_VIRTUAL
        if number < room:
            return kind, register.first % FIRST_VIRTUAL
        return WordKind.REGISTER, self._starts[register.file] + number - room

    def names(self, registers: list[Register]) -> tuple[int, ...]:
        """For the scoreboard."""
        places = [(self.place(each), each.count) for each in registers]
        return tuple({(number + at) << 3 | kind for (kind, number), count in places for at in range(count)})


class _Decoder:
    def __init__(self, linker: Linker, files: _Files) -> None:
        self._linker = linker
        self._files = files
        self._words: list[tuple[WordKind, int]] = []

    def decode(self, op: Op, targets: list[int], function: str, index: int) -> Decoded:
        declaration = DECLARATIONS.get(op.opcode)
        operands: list[Operand] = [*op.results[:1], *op.sources, *op.results[1:]]
        if op.opcode in ("filler", "stage"):
            operands = [] if op.opcode == "filler" else [*op.results, *op.sources]
        static = {at % max(len(operands), 1) for at in declaration.static} if declaration else set()
        values = declaration.static_values if declaration else None
        refusal, shapes = op.refusal, []
        try:
            for at, each in enumerate(operands):
                is_known = isinstance(each, Literal) and each.symbol is None
                if (
                    isinstance(each, Literal)
                    and is_known
                    and at in static
                    and (values is None or each.value in values)
                ):
                    shapes.append(Shape("integer", None, each.value))
                else:
                    shapes.append(self._shape(each, op))
        except Unsupported as error:
            refusal = str(error)
        shapes += [Shape("label", self._add((WordKind.TARGET, target))) for target in targets]
        if len(op.results) == 2 and targets:
            shapes[-2:] = shapes[-1], shapes[-2]
        numerics = self._linker.numerics if declaration and declaration.by_generation else Numerics()
        form = Form(op.opcode, op.modifiers, tuple(shapes), len(op.results) == 2, numerics)
        name, *modifiers = op.mnemonic.split(".")
        role = _role(op, declaration.role if declaration else Role.PLAIN, name)
        text = f"{op.mnemonic}  // {op.origin.text}"
        listed = Listed(function, index * INSTRUCTION_BYTES, text, name, role == Role.BRANCH, *op.origin[1:3])
        guard = self._files.place(op.guard) if op.guard else None
        semantics = semantics_of(op)
        return Decoded(
            form,
            partial(declare, form),
            tuple(self._words),
            guard,
            bool(op.guard and op.guard.is_negated),
            tuple(modifiers),
            role,
            self._schedule(op, semantics),
            listed,
            refusal,
            semantics=semantics,
        )

    def _add(self, *words: tuple[WordKind, int]) -> int:
        self._words += words
        return len(self._words) - len(words)

    def _shape(self, operand: Operand, op: Op) -> Shape:
        if isinstance(operand, Register):
            word = self._add(self._files.place(operand))
            if operand.file == PREDICATE:
                return Shape("P", word, inverted=operand.is_negated)
            return Shape("R", word, operand.count, operand.is_negated, absolute=operand.is_absolute)
        if isinstance(operand, Literal):
            value = operand.value + (self._linker.address_of(operand.symbol) if operand.symbol else 0)
            return Shape("integer", self._add((WordKind.LITERAL, value), (WordKind.LITERAL, value >> 32)))
        if isinstance(operand, Constant):
            offset = Shape("integer", self._add((WordKind.LITERAL, operand.offset)))
            return Shape("constant", None, operand.bank, parts=(offset,))
        return self._address(operand, op)

    def _address(self, address: Address, op: Op) -> Shape:
        base = address.base
        if isinstance(base, Literal):
            parts = [self._shape(Literal(base.value + address.offset, base.symbol), op)]
        else:
            parts = [self._shape(base, op), self._shape(Literal(address.offset), op)]
            parts[0] = parts[0]._replace(suffixes=("U32",) * (parts[0].detail == 1))
        if op.opcode == "ld" and op.has("const", "param"):
            return Shape("constant", None, VARIABLE_BANK * op.has("const"), parts=tuple(parts))
        return Shape("memory", None, parts=tuple(parts))

    def _schedule(self, op: Op, semantics: Semantics | None) -> Schedule:
        """The groups of asynchronous copies are counted as in SASS."""
        counter = GROUP_COUNTERS.get(semantics.groups[0]) if semantics and semantics.groups else None
        commits = semantics is not None and semantics.kind == "commit"
        drains = semantics is not None and counter is not None and not commits and not semantics.groups_left
        return Schedule(
            write_counter=counter if commits else None,
            wait_mask=1 << (counter or 0) if drains else 0,
            constant=next(
                ((each.bank, each.offset) for each in op.sources if isinstance(each, Constant)), None
            ),
            matrix=matrices.work_of(op),
            reads=self._files.names(list(op.read_registers())),
            writes=self._files.names(op.results if op.opcode != "wgmma" else []),
        )


def _role(op: Op, declared: Role, name: str) -> Role:
    """One PTX opcode can stand for machine instructions of several kinds."""
    if op.opcode == "wgmma":
        return Role.GROUP_WAIT if name == "WARPGROUP" else Role.GROUP_PRODUCT
    if name in ("NOP", "FENCE", "DEPBAR", "LDGDEPBAR", "UTMACMDFLUSH", "LOP3") or name.startswith(
        ("UBLK", "UTMA", "UMEM")
    ):
        return Role.PLAIN
    return declared
