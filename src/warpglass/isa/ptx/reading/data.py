"""Rewrites of what moves data: vectors, parameters, address spaces, widths and the carry flag."""

from collections.abc import Sequence

from warpglass.errors import Unsupported
from warpglass.isa.ptx.code import PREDICATE, ZERO, Address, Constant, Literal, Register, Scalar, word_of
from warpglass.isa.ptx.layout import VARIABLE_BANK
from warpglass.isa.ptx.operands import Group, Name, Term
from warpglass.isa.ptx.reading.builder import WINDOWS, Builder, Held
from warpglass.isa.ptx.reading.statements import Parsed, emit_to, is_address, plainly, rewrite
from warpglass.isa.ptx.types import bits_of_type, is_integer, last_bits, types_in, vector_length

_JOIN_SELECTORS = {8: 0x0040, 16: 0x5410}  # For prmt: the low parts of two words, side by side.


def packed(builder: Builder, terms: Sequence[Term], bits: int) -> Register:
    return joined(builder, [builder.source(term, bits) for term in terms], bits)


def joined(builder: Builder, parts: Sequence[Scalar], bits: int) -> Register:
    """Elements of so many bits, side by side."""
    if len(parts) == 1 and isinstance(parts[0], Register) and 32 * parts[0].count >= bits:
        return parts[0].part(0, -(-bits // 32))
    while bits < 32 and len(parts) > 1:
        selector = Literal(_JOIN_SELECTORS[bits])
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts, bits = [builder.compute("prmt.b32", a, b, selector) for a, b in pairs], 2 * bits
    count = -(-bits // 32)
    return builder.gathered([_resized(builder, part, count) for part in parts], count)


def _resized(builder: Builder, value: Scalar, count: int) -> Scalar:
    if not isinstance(value, Register):
        return value
    return value.part(0, count) if value.count >= count else builder.gathered([value, ZERO])


def _extend(builder: Builder, result: Register, filled: int, is_signed: bool) -> None:
    for at in range(filled, result.count):
        if is_signed:
            builder.emit("shr.s32", [result.part(at)], result.part(filled - 1), Literal(31))
        else:
            builder.move(result.part(at), ZERO)


def unpack(builder: Builder, terms: Sequence[Term], whole: Scalar, type: str, first_bit: int = 0) -> None:
    """Hands out elements that lie side by side, each extended to its register."""
    bits, is_signed = bits_of_type(type) or 32, type.startswith("s")
    for index, term in enumerate(terms):
        result, (word, bit) = builder.result(term, bits), divmod(first_bit + index * bits, 32)
        filled = min(-(-bits // 32), result.count)
        if bits >= 32 or (not bit and builder.register_bits(term) == bits):
            for at in range(filled):
                builder.move(result.part(at), word_of(whole, word + at))
        elif bit + bits == 32:
            builder.emit(f"shr.{'us'[is_signed]}32", [result.part(0)], word_of(whole, word), Literal(bit))
        else:
            field = word_of(whole, word), Literal(bit), Literal(bits)
            builder.emit(f"bfe.{'us'[is_signed]}32", [result.part(0)], *field)
        _extend(builder, result, filled, is_signed)


@rewrite("mov")
def move(builder: Builder, parsed: Parsed) -> None:
    bits = last_bits(parsed.modifiers)
    results, sources = map(builder.elements, parsed.terms)
    if vector_length(parsed.modifiers) > 1:  # All are read before any is written.
        held = [builder.gathered([builder.source(term, bits)], -(-bits // 32)) for term in sources]
        for term, value in zip(results, held, strict=True):
            builder.move(builder.result(term, bits), value)
    elif len(results) > 1:
        unpack(builder, results, builder.source(sources[0], bits), f"b{bits // len(results)}")
    elif len(sources) > 1:
        builder.move(builder.result(results[0], bits), packed(builder, sources, bits // len(sources)))
    else:
        result, source = builder.result(results[0], bits), builder.source(sources[0], bits)
        if result.file == PREDICATE and isinstance(source, Register) and source.file != PREDICATE:
            builder.emit("setp.ne.b32", [result], source, ZERO)
        else:
            builder.move(result, source)


def _held_parameter(builder: Builder, parsed: Parsed, term: Term, size: int) -> tuple[Register, int] | None:
    """A .param variable in registers: its words from the one that an address names, and the bit in that."""
    name = term.parts[0] if isinstance(term, Group) and term.parts else None
    found = builder.find(name.text) if isinstance(name, Name) and parsed.space == "param" else None
    if not isinstance(name, Name) or not isinstance(found, Held) or found.declared.space != "param":
        return None
    word, byte = divmod(name.offset, 4)
    if name.offset < 0 or name.offset + size > 4 * found.register.count or (byte and byte + size > 4):
        raise ValueError(f"the access does not fit {name.text}")
    return found.register.part(word, found.register.count - word), 8 * byte


def _located(builder: Builder, parsed: Parsed, term: Term) -> tuple[Address, Parsed]:
    """In a device function, a parameter whose address is known lies in local memory."""
    in_kernel = builder.activations[-1].function.is_kernel
    address, space = builder.address(
        term, "local" if parsed.space == "param" and not in_kernel else parsed.space
    )
    rest = parsed.without(parsed.space)
    return address, rest._replace(modifiers=(*([space] if space else []), *rest.modifiers))


def _sized(parsed: Parsed) -> tuple[str, int, Parsed]:
    """The type of an element, the bits of the whole, and the instruction with neither."""
    type, length = types_in(parsed.modifiers)[-1], vector_length(parsed.modifiers)
    return type, (bits_of_type(type) or 0) * length, parsed.without(type, f"v{length}")


def _release(builder: Builder, parsed: Parsed) -> None:
    """The hardware orders a releasing access with a fence before it."""
    if parsed.has("release", "acq_rel"):
        builder.emit(f"fence.{'cta' if parsed.has('cta') else 'gpu'}").is_own = True


def _matched(builder: Builder, parsed: Parsed, term: Term) -> Sequence[Term]:
    elements = builder.elements(term)
    if len(elements) != vector_length(parsed.modifiers):
        raise ValueError(f"the vector needs {vector_length(parsed.modifiers)} elements")
    return elements


@rewrite("ld", "ldu")
def load(builder: Builder, parsed: Parsed) -> None:
    type, bits, _ = _sized(parsed)
    results = _matched(builder, parsed, parsed.terms[0])
    if held := _held_parameter(builder, parsed, parsed.terms[1], bits // 8):
        unpack(builder, results, held[0], type, held[1])
        return
    address, parsed = _located(builder, parsed._replace(opcode="ld"), parsed.terms[1])
    if parsed.space in ("param", "const") and address.base == ZERO and not address.offset % (bits // 8):
        bank, word, byte = VARIABLE_BANK * (parsed.space == "const"), *divmod(address.offset, 4)
        if not bank or 0 <= address.offset <= builder.unit.layout.constant_bytes - bits // 8:
            unpack(builder, results, Constant(bank, 4 * word), type, 8 * byte)
            return
    is_signed = len(results) == 1 and type.startswith("s")
    mnemonic = f"{_sized(parsed)[2].mnemonic}.{'s' if is_signed and bits < 32 else 'b'}{bits}"
    count = -(-bits // 32)
    if len(results) > 1:
        unpack(builder, results, builder.compute(mnemonic, address, count=count), type)
        return
    result = builder.result(results[0], bits)
    if result.count < count:
        raise ValueError("the register is too narrow")
    builder.emit(mnemonic, [result.part(0, count)], address)
    _extend(builder, result, count, is_signed)


@rewrite("st")
def store(builder: Builder, parsed: Parsed) -> None:
    if parsed.has("async", "bulk"):
        plainly(builder, parsed)
        return
    type, bits, _ = _sized(parsed)
    data = packed(builder, _matched(builder, parsed, parsed.terms[1]), bits_of_type(type) or 0)
    held = _held_parameter(builder, parsed, parsed.terms[0], bits // 8)
    if held is None:
        address, parsed = _located(builder, parsed, parsed.terms[0])
        _release(builder, parsed)
        builder.emit(f"{_sized(parsed)[2].mnemonic}.b{bits}", [], address, data)
    elif bits >= 32:
        builder.move(held[0].part(0, data.count), data)
    else:
        word = held[0].part(0)
        builder.emit("bfi.b32", [word], data, word, Literal(held[1]), Literal(bits))


@rewrite("atom", "red")
def atomic(builder: Builder, parsed: Parsed) -> None:
    if parsed.has("async"):
        plainly(builder, parsed)
        return
    at = int(parsed.opcode == "atom")
    if not is_address(parsed.terms[at]):
        raise ValueError("an address is missing")
    type, bits, _ = _sized(parsed)
    address, parsed = _located(builder, parsed, parsed.terms[at])
    values = [
        packed(builder, builder.elements(term), bits_of_type(type) or 0) for term in parsed.terms[at + 1 :]
    ]
    _release(builder, parsed)
    if at and vector_length(parsed.modifiers) > 1:
        old = builder.compute(parsed.mnemonic, address, *values, count=bits // 32)
        unpack(builder, _matched(builder, parsed, parsed.terms[0]), old, type)
    else:
        emit_to(builder, parsed.mnemonic, parsed.terms[:at], [bits] * at, [address, *values])


@rewrite("cvta")
def convert_address(builder: Builder, parsed: Parsed) -> None:
    """A window starts on a multiple of 4 GiB, but for that of constant variables."""
    if last_bits(parsed.modifiers) != 64 or parsed.space is None:
        raise Unsupported(f"{parsed.mnemonic}: only 64-bit addresses are modelled")
    result, source = builder.result(parsed.terms[0], 64), builder.source(parsed.terms[1], 64)
    space = parsed.space.removesuffix("::cluster")
    space = "local" if space == "param" and not builder.activations[-1].function.is_kernel else space
    if space == "global":
        builder.move(result, source)
    elif space == "const":
        builder.emit("sub.s64" if parsed.has("to") else "add.s64", [result], source, Literal(WINDOWS[space]))
    else:
        low = source if isinstance(source, Literal) else word_of(source, 0)
        if parsed.space == "shared" and builder.unit.version >= 90 and not builder.unit.has_ranks:
            ranked = "xor.b32" if parsed.has("to") else "or.b32"
            low = builder.compute(ranked, low, builder.rank_bits())
        builder.move(result.part(0), low)
        builder.move(result.part(1), ZERO if parsed.has("to") else Literal(WINDOWS[space] >> 32))


@rewrite("cvt")
def convert(builder: Builder, parsed: Parsed) -> None:
    """Between integers it is mostly a move, or a multiplication by one that an address can absorb."""
    types = types_in(parsed.modifiers)
    if len(types) != 2 or len(parsed.modifiers) != 2 or not all(map(is_integer, types)):
        plainly(builder, parsed)
        return
    wanted, given = (int(name[1:]) for name in types)
    result, source = builder.result(parsed.terms[0], wanted), builder.source(parsed.terms[1], given)
    is_plain = not isinstance(source, Literal) or source.symbol is None
    if (wanted, given) == (64, 32):
        builder.emit(f"mul.wide.{types[1]}", [result], source, Literal(1))
    elif wanted <= given and builder.register_bits(parsed.terms[0]) == wanted and is_plain:
        builder.move(result, source)
    else:
        builder.emit(parsed.mnemonic, [result], source)


@rewrite("add", "sub", "mad", "addc", "subc", "madc")
def with_carry(builder: Builder, parsed: Parsed) -> None:
    """The carry flag becomes a predicate."""
    op = plainly(builder, parsed)
    if parsed.opcode.endswith("c"):
        op.sources.append(builder.carry)
    if parsed.has("cc"):
        op.results.append(builder.carry)


@rewrite("and", "or", "xor", "not", "selp")
def word_by_word(builder: Builder, parsed: Parsed) -> None:
    if last_bits(parsed.modifiers) != 64:
        plainly(builder, parsed)
        return
    result = builder.result(parsed.terms[0], 64)
    sources = [builder.source(term, 64) for term in parsed.terms[1:]]
    sources = [
        builder.gathered([each], 2) if isinstance(each, Literal) and each.symbol else each for each in sources
    ]
    for at in range(2):
        halves = [*(word_of(each, at) for each in sources[:2]), *sources[2:]]
        builder.emit(f"{parsed.opcode}.b32", [result.part(at)], *halves)


@rewrite(*["vadd", "vsub", "vabsdiff", "vmin", "vmax", "vshl", "vshr", "vmad", "vset"])
@rewrite(
    *(f"v{name}{ways}" for name in ("add", "sub", "avrg", "absdiff", "min", "max", "set") for ways in "24")
)
def video(builder: Builder, parsed: Parsed) -> None:
    """An operand's selector becomes a modifier: `a.b1` as the first source gives `1:b1`."""
    terms, selectors = [], []
    for at, term in enumerate(parsed.terms):
        if isinstance(term, Name):
            name, _, selector = term.text.partition(".")
            selectors += [f"{at}:{selector}"] * bool(selector) + [f"{at}:-"] * term.is_negated
            term = Name(name)
        terms.append(term)
    plainly(builder, parsed._replace(modifiers=(*parsed.modifiers, *selectors), terms=tuple(terms)))


@rewrite("shl", "shr", "bfi")
def by_whole_words(builder: Builder, parsed: Parsed) -> None:
    """How compilers take 64 bits apart and put them together."""
    count = parsed.terms[-1]
    is_half = (
        isinstance(count, int)
        and 32 <= count < 64
        and (parsed.opcode != "bfi" or parsed.terms[3:] == (32, 32))
    )
    if last_bits(parsed.modifiers) != 64 or not isinstance(count, int) or not is_half:
        plainly(builder, parsed)
        return
    result, source = (
        builder.result(parsed.terms[0], 64),
        builder.gathered([builder.source(parsed.terms[1], 64)], 2),
    )
    if parsed.opcode == "shr":
        builder.emit(
            f"shr.{parsed.modifiers[-1][0]}32", [result.part(0)], word_of(source, 1), Literal(count - 32)
        )
        _extend(builder, result, 1, parsed.has("s64"))
    else:
        builder.move(
            result.part(0),
            word_of(builder.source(parsed.terms[2], 64), 0) if parsed.opcode == "bfi" else ZERO,
        )
        builder.emit("shl.b32", [result.part(1)], source.part(0), Literal(count - 32))


@rewrite("createpolicy")
def cache_policy(builder: Builder, parsed: Parsed) -> None:
    """Only hints take one, and they are dropped."""
    builder.move(builder.result(parsed.terms[0], 64), ZERO)
