"""One kernel's assembly, as LLVM's r600 back end prints it: a control-flow program, and then its clauses."""

import re
from dataclasses import dataclass, field

from warpglass.errors import CompileError
from warpglass.isa.amd.statements import statements

Place = tuple[str | None, int | None]  # A source file and a line.

_CLAUSE = re.compile(r"(ALU|Fetch) clause starting at (\d+):")
_LITERAL = re.compile(r"(-?\d+)\([^()]*\)|@(.+)")
_OPERATION = re.compile(
    r"(?P<opcode>[A-Z]\w*?)(?P<clamp>_SAT)?(?:\s*(?P<last>\*)\s*|\s+|$)(?P<updates>(?:ExecMask,|Pred,)*)"
    r"(?P<operands>.*?),?\s*(?:Pred_sel_(?P<predicate>zero|one))?\s*(?:BS:\S+)?"
)


@dataclass(frozen=True)
class Operation:
    """What one slot of a bundle does."""

    opcode: str
    operands: tuple[str, ...]  # The destination first, if it has one.
    clamps: bool
    sets_mask: bool
    sets_predicate: bool
    predicate: bool | None  # If set, it runs only in lanes whose predicate is this.
    place: Place


@dataclass
class Bundle:
    address: int
    operations: list[Operation] = field(default_factory=list)
    literals: list[int | str] = field(default_factory=list)  # A string is a symbol, perhaps with an offset.


@dataclass(frozen=True)
class Line:
    """A control-flow instruction or a fetch."""

    address: int  # In words of 64 bits.
    text: str
    place: Place

    @property
    def opcode(self) -> str:
        return self.text.split()[0]


@dataclass
class Listing:
    control: list[Line] = field(default_factory=list)
    bundles: dict[int, list[Bundle]] = field(default_factory=dict)  # By the address of their clause.
    fetches: dict[int, list[Line]] = field(default_factory=dict)


def parse(assembly: str) -> Listing:
    listing = Listing()
    clause: re.Match[str] | None = None
    address, is_open = 0, False
    end: Place | None = None
    for text, file, line in statements(assembly):
        if text.startswith("."):  # A label or a directive.
            continue
        # A clause's heading has the place of the kernel's end, which is not that of the code under it.
        place = (None, None) if (file, line) == end else (file, line)
        if heading := _CLAUSE.fullmatch(text):
            clause, address, is_open = heading, int(heading[2]), False
            continue
        if clause is None:
            end = place if text == "CF_END" else end
            listing.control.append(Line(address, text, place))
        elif clause[1] == "Fetch":
            listing.fetches.setdefault(int(clause[2]), []).append(Line(address, text, place))
            address += 1
        else:
            bundles = listing.bundles.setdefault(int(clause[2]), [])
            literals = [_LITERAL.fullmatch(each) for each in text.split(", ")]
            if all(literals) and bundles:
                bundles[-1].literals += [each[2] or int(each[1]) for each in literals if each]
            else:
                bundles += [] if is_open else [Bundle(address)]
                is_open = _add_operation(bundles[-1], text, place)
        address += 1
    return listing


def _add_operation(bundle: Bundle, text: str, place: Place) -> bool:
    """Returns whether the bundle goes on."""
    match = _OPERATION.fullmatch(text)
    if match is None:
        raise CompileError(f"cannot read the TeraScale instruction {text!r}")
    operands = tuple(filter(None, map(str.strip, match["operands"].split(","))))
    updates = match["updates"].split(",")
    predicate = match["predicate"] == "one" if match["predicate"] else None
    bundle.operations.append(
        Operation(
            match["opcode"],
            operands,
            bool(match["clamp"]),
            "ExecMask" in updates,
            "Pred" in updates,
            predicate,
            place,
        )
    )
    return bool(operands) and not match["last"]  # A barrier ends its bundle, though it prints no star.
