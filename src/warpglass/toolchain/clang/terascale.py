"""Edits to LLVM IR that keep clear of what the r600 back end refuses, or gets wrong without a word."""

import re
from dataclasses import replace

from warpglass.toolchain import r600
from warpglass.toolchain.clang import ir

_FENCE = re.compile(r'^.*call void asm sideeffect "fence".*\n', re.MULTILINE)
_SHUFFLE = re.compile(rf"^  (%{ir.NAME}) = shufflevector (.*)", re.MULTILINE)
_ELEMENT = re.compile(rf"^  (%{ir.NAME}) = (extract|insert)element (.*)", re.MULTILINE)
_SIGNED = re.compile(rf"^  (%{ir.NAME}) = sitofp (i64|<\d+ x i64>) (\S+) to [^,\n]*(.*)", re.MULTILINE)
_UNSIGNED_DIVISION = re.compile(
    rf"^  (%{ir.NAME} = (?:udiv|urem) (?:exact )?i32 [^,]+), (%{ir.NAME})", re.MULTILINE
)
_BLOCK_COUNT = "i32 @llvm.r600.read.ngroups.x()"


def with_structs_by_value(module: str) -> str:
    """The back end takes a struct passed by reference for a pointer, so it is passed as an array."""

    def edit(function: ir.Function) -> ir.Function:
        parameters, body = list(function.parameters), function.body
        for index, parameter in enumerate(parameters):
            if passed := re.fullmatch(r".* byref\(.*\) align (\d+) (%\S+)", parameter):
                alignment, name = int(passed[1]), passed[2]
                copy = re.search(
                    rf"call void @llvm\.memcpy\S*\((.*?) align \d+ (\S+), .*{name}, i32 (\d+).*?\)", body
                )
                assert copy is not None
                word = f"i{8 * alignment}" if alignment <= 4 else f"<{alignment // 4} x i32>"
                parameters[index] = f"[{int(copy[3]) // alignment} x {word}] {name}"
                body = body.replace(
                    copy[0], f"store {parameters[index]}, {copy[1]} {copy[2]}, align {alignment}"
                )
        return replace(function, parameters=tuple(parameters), body=body)

    return ir.edited(module, lambda function: edit(function) if function.is_kernel else function)


def repaired(module: str) -> str:
    """Optimised IR, made fit for generating code."""
    module = _SHUFFLE.sub(
        _by_elements, _FENCE.sub("", _without_unused_loads(module))
    )  # Fences are markers: see grid.h.
    module = _SIGNED.sub(_through_unsigned, _ELEMENT.sub(_by_selection, module))
    module = _UNSIGNED_DIVISION.sub(_with_unknown_divisor, module)
    # It merges a choice between two private loads into one load, and divides that address by four twice.
    module = re.sub(r"= load (?=(?!volatile)[^,]*, ptr addrspace\(5\))", "= load volatile ", module)
    if tables := re.findall(rf"^(@{ir.NAME}) = .*addrspace\(4\) constant", module, re.MULTILINE):
        module = ir.edited(module, lambda function: _with_computed_addresses(function, tables))
        addresses = ", ".join(f"ptr addrspace(4) {each}" for each in tables)
        module += (
            f"@{r600.ADDRESSES} = addrspace(4) constant [{len(tables)} x ptr addrspace(4)] [{addresses}]\n"
        )
    is_declared = re.search(rf"^declare .*{re.escape(_BLOCK_COUNT)}", module, re.MULTILINE)
    return module if is_declared else f"{module}declare {_BLOCK_COUNT}\n"


def _without_unused_loads(module: str) -> str:
    """Volatile ones, as of an atomic's result. A result that nothing uses needs no fetch."""

    def edit(function: ir.Function) -> ir.Function:
        def kept(load: re.Match[str]) -> str:
            uses = re.findall(rf"{re.escape(load[1])}(?![\w.$-])", function.body)
            return load[0] if len(uses) > 1 else ""

        loads = r"^ *(%\S+) = load volatile .*addrspace\(1\).*\n"
        return replace(function, body=re.sub(loads, kept, function.body, flags=re.MULTILINE))

    return ir.edited(module, edit)


def with_a_last_branch(module: str) -> str:
    """It never finishes a kernel that ends in a clause, as after a barrier. This store never runs."""
    ending = f"""  %last.count = call {_BLOCK_COUNT}
  %last.never = icmp eq i32 %last.count, 0
  br i1 %last.never, label %last.store, label %last.end
last.store:
  store volatile i32 0, ptr addrspace(1) null
  br label %last.end
last.end:
  ret void"""
    return module.replace("  ret void", ending)


def _by_selection(access: re.Match[str]) -> str:
    """Indexes into a vector that are not constant crash it, or reach the wrong register."""
    name, operands = access[1], ir.items(f"{access[3]})")[0]
    is_read = access[2] == "extract"
    vector, index, attached = operands[0], operands[2 - is_read], operands[3 - is_read :]
    if "%" not in index:
        return access[0]
    type = vector[: vector.index(">") + 1]
    count, _, element = type[1:-1].split(" ", 2)
    lines, result = [], f"{element} poison" if is_read else vector
    for place in range(int(count)):
        part = f"%element.{access.start()}.{place}"
        lines += [
            f"{part}.is = icmp eq {index}, {place}",
            f"{part}.old = extractelement {vector}, i32 {place}",
        ]
        old = f"{element} {part}.old"
        if is_read:
            lines.append(f"{part} = select i1 {part}.is, {old}, {result}")
        else:
            lines.append(f"{part}.new = select i1 {part}.is, {operands[1]}, {old}")
            lines.append(f"{part} = insertelement {result}, {element} {part}.new, i32 {place}")
        result = f"{element if is_read else type} {part}"
    return _joined([*lines, f"{name} = bitcast {result} to {element if is_read else type}"], attached)


def _constant_word(offset: int) -> str:
    return f"load i32, ptr addrspace(8) inttoptr (i32 {offset} to ptr addrspace(8)), align 4"


def _with_unknown_divisor(division: re.Match[str]) -> str:
    """It divides through floats if both sides have many sign bits, even where those make them huge."""
    part = f"%divisor.{division.start()}"
    lines = (
        f"{part}.zero = {_constant_word(r600.ZERO_OFFSET)}",
        f"{part} = xor i32 {division[2]}, {part}.zero",
    )
    return _joined([*lines, f"{division[1]}, {part}"], [])


def _through_unsigned(conversion: re.Match[str]) -> str:
    """It converts a negative 64-bit integer to the wrong float."""
    name, whole, value, attached = conversion.groups()
    real, flags, part = (
        whole.replace("i64", "float"),
        whole.replace("i64", "i1"),
        f"%signed.{conversion.start()}",
    )
    lines = [
        f"{part}.is = icmp slt {whole} {value}, zeroinitializer",
        f"{part}.negated = sub {whole} zeroinitializer, {value}",
        f"{part}.size = select {flags} {part}.is, {whole} {part}.negated, {whole} {value}",
        f"{part}.above = uitofp {whole} {part}.size to {real}",
        f"{part}.below = fneg {real} {part}.above",
        f"{name} = select {flags} {part}.is, {real} {part}.below, {real} {part}.above",
    ]
    return _joined(lines, attached.split(", ")[1:])


def _joined(lines: list[str], attached: list[str]) -> str:
    return "\n".join(f"  {', '.join([line, *attached])}" for line in lines)


def _by_elements(shuffle: re.Match[str]) -> str:
    """Shuffles between vectors of different lengths crash it."""
    name, (first, second, mask, *attached) = shuffle[1], ir.items(f"{shuffle[2]})")[0]
    (given, _, element), (wanted, *_) = (each[1 : each.index(">")].split(" ", 2) for each in (first, mask))
    picks = re.findall(r"i32 (\w+)(?=[,>])", mask.partition(">")[2]) or ["0"] * int(wanted)
    lines, vector = [], "poison"
    for place, pick in enumerate(picks):
        if pick.isdecimal():
            side, index = divmod(int(pick), int(given))
            part = f"%shuffle.{shuffle.start()}.{place}"
            lines.append(f"{part} = extractelement {second if side else first}, i32 {index}")
            lines.append(
                f"{part}.in = insertelement <{wanted} x {element}> {vector}, {element} {part}, i32 {place}"
            )
            vector = f"{part}.in"
    lines.append(f"{name} = bitcast <{wanted} x {element}> {vector} to <{wanted} x {element}>")
    return _joined(lines, attached)


def _with_computed_addresses(function: ir.Function, tables: list[str]) -> ir.Function:
    """It takes an address for a literal zero of the same bundle, so they come from the constant buffer."""
    symbols = rf"({'|'.join(map(re.escape, tables))})(?![-\w$.])(?! to )"
    offset = rf"getelementptr [\w ]*\(i8, ptr addrspace\(4\) {symbols}, i32 (-?\d+)\)"
    lines: list[str] = []

    def computed(use: re.Match[str]) -> str:
        name, place = f"%table.{len(lines)}", r600.ADDRESSES_OFFSET + 4 * tables.index(use[1] or use[3])
        lines.append(f"{name}.word = {_constant_word(place)}")
        lines.append(f"{name}.start = inttoptr i32 {name}.word to ptr addrspace(4)")
        lines.append(f"{name} = getelementptr i8, ptr addrspace(4) {name}.start, i32 {use[2] or 0}")
        return name

    body = re.sub(f"{offset}|{symbols}", computed, function.body)
    return (
        function if body == function.body else replace(function, body=body).starting_with("\n  ".join(lines))
    )
