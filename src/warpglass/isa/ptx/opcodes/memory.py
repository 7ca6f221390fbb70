"""Loads, stores, atomics and fences, and what tells address spaces apart."""

from collections.abc import Callable

from warpglass.isa.ptx.operation import Operation, opcode
from warpglass.isa.ptx.types import bits_of_type, vector_length
from warpglass.isa.sass import operation as sass
from warpglass.isa.sass.float_rules import with_nan_of
from warpglass.isa.sass.opcodes.atomics import combiner
from warpglass.lanes.machine import Address
from warpglass.lanes.values import F64, U32, U64, Value, join
from warpglass.records.asynchronous import OFFSET_MASK, RANK_SHIFT
from warpglass.records.counters import Access, Space
from warpglass.records.execution import (
    CONSTANT_BANK_BYTES,
    CONSTANT_WINDOW,
    LOCAL_WINDOW,
    SHARED_WINDOW,
    SIGNAL_WORD,
    Event,
    Outcome,
    Policy,
    Role,
)

_SPACES = {
    "global": Space.GLOBAL,
    "shared": Space.SHARED,
    "local": Space.LOCAL,
    "const": Space.CONSTANT,
    "param": Space.CONSTANT,
}
ORDERS = ("weak", "relaxed", "acquire", "release", "acq_rel", "sc")
SCOPES = ("cta", "cluster", "gpu", "sys")
_ATOMIC_OPERATIONS = ("add", "min", "max", "and", "or", "xor", "exch", "inc", "dec", "cas")


def address_at(op: Operation, index: int, is_remote: bool = False) -> Address:
    """Another block's shared memory is reached through the generic window."""
    if op.has("shared::cluster") or is_remote:
        return Address(Space.GENERIC, op.constant(SHARED_WINDOW, U64), op.address(index, Space.SHARED).low)
    return op.address(index, op.choose(_SPACES, Space.GENERIC))


def _policy(op: Operation, address: Address) -> Policy:
    op.has(*ORDERS, "cta", "nc", "ca", "cs", "lu", "wb", "wt")
    is_far = op.has("volatile", "mmio", "cluster", "gpu", "sys", "cg", "cv")
    return Policy.COHERENT if is_far and address.space in (Space.GLOBAL, Space.GENERIC) else Policy.CACHED


def _size(op: Operation) -> int:
    length = vector_length(op.modifiers)
    op.has(f"v{length}")
    size = (bits_of_type(op.types()[-1]) or 0) * length // 8
    if size not in (1, 2, 4, 8, 16, 32):
        raise op.refuse(f"{size} bytes")
    return size


@opcode("ld", role=Role.MEMORY)
def load(op: Operation) -> None:
    address, size = address_at(op, 1), _size(op)
    is_signed = op.types()[0].startswith("s")
    upper = op.place(0) + 4 * 4 * op.width if size == 32 else None
    op.machine.load(address, size, is_signed, op.place(0), _policy(op, address), uniform=False, upper=upper)


@opcode("st", role=Role.MEMORY)
def store(op: Operation) -> None:
    if op.has("async"):
        _send(op, None)
    elif op.has("bulk"):
        op.has("weak", "shared")
        start = op.address(0, Space.SHARED).low
        op.machine.leave(Event.CLEAR_SHARED, op.in_first_lane(start), op.in_first_lane(op.read(1)) >> 3)
    else:
        address, size = address_at(op, 0), _size(op)
        op.machine.store(address, size, op.words(1, -(-size // 4)), _policy(op, address))


def _add_doubles(old: Value, new: Value) -> Value:
    a, b = old.view(F64), new.view(F64)
    return with_nan_of(a + b, b, a).view(U64)


def _combiner(op: Operation) -> tuple[int, Callable[..., Value] | None]:
    """An addition of single floats flushes subnormals, except in shared memory."""
    type, size = op.types()[-1], _size(op)
    operation = op.choose({name: name.upper() for name in _ATOMIC_OPERATIONS})
    keeps_subnormals = op.has("shared", "shared::cluster", "noftz")
    if type.startswith(("f", "bf")):
        element = type.removesuffix("x2")
        count = max(size * 8 // (bits_of_type(element) or 0), 2 * element.endswith("16"))
        modifiers = [f"{element.upper()}x{count}".removesuffix("x1")]
        modifiers += ["FTZ"] * (element == "f32" and not keeps_subnormals)
    else:
        modifiers = ["128" if size == 16 else f"{'S' if type[0] == 's' else 'U'}{max(8 * size, 32)}"]
    _, combine = combiner(sass.Operation(sass.Form(op.opcode, (operation, *modifiers), ()), op.machine))
    if type == "f64" and op.has("shared"):  # A loop of plain additions, which keep the old NaN.
        return size, _add_doubles
    if size == 2 and combine:
        return size, lambda *bits: combine(*(each.to(U32) for each in bits)).to(bits[0].type)
    return size, combine


@opcode("atom", "red", role=Role.MEMORY)
def atomic(op: Operation) -> None:
    op.has(*ORDERS, *SCOPES)
    size, combine = _combiner(op)
    if op.has("async"):
        _send(op, combine)
        return
    at = int(op.opcode == "atom")
    if op.count - at != (3 if op.has("cas") else 2):
        raise op.refuse("these operands")
    operands = []
    for index in range(at + 1, op.count):
        words = op.words(index, -(-size // 4))
        operands += (
            words if size <= 4 else [join(*words[half : half + 2]) for half in range(0, len(words), 2)]
        )
    outcome, place = (Outcome.OLD_VALUE, op.place(0)) if at else (Outcome.NOTHING, op.machine.sink())
    op.machine.atomic(address_at(op, at), size, operands, combine, outcome, place)


def _send(op: Operation, combine: Callable[..., Value] | None) -> None:
    """st.async and red.async, whose bytes count on an mbarrier."""
    op.has(*ORDERS, "cluster")
    op.choose({"mbarrier::complete_tx::bytes": True})
    size = _size(op)
    data = [
        *op.words(1, size // 4),
        *[op.constant(0)] * (SIGNAL_WORD - size // 4),
        op.address(2, Space.SHARED).low,
    ]
    access = Access.STORE if combine is None else Access.REDUCTION
    op.machine.request(
        Event.SEND, address_at(op, 0, is_remote=True), size, access, data=data, combine=combine
    )


@opcode("membar", "fence", role=Role.FENCE)
def fence(op: Operation) -> None:
    """Every proxy sees memory as threads do."""
    op.has(*ORDERS, "cta", "cluster", "mbarrier_init")
    if op.has("proxy") or any(name.startswith("sync_restrict") for name in op.modifiers):
        op.has(*op.modifiers)
    elif op.has("gl", "gpu", "sys"):
        op.machine.builder.fence("seq_cst")  # Other blocks run on other host threads.
    if op.has("observed") and not op.has("proxy"):
        op.machine.leave(Event.YIELD)


@opcode("prefetch", "prefetchu", "applypriority", "discard", role=Role.CACHE_CONTROL)
def hint(op: Operation) -> None:
    """None changes a result that PTX defines."""
    op.has(*_SPACES, "L1", "L2", "tensormap")


@opcode("isspacep")
def is_in_space(op: Operation) -> None:
    low, window = op.words(1, 2)
    shared, local, constant = (
        window == base >> 32 for base in (SHARED_WINDOW, LOCAL_WINDOW, CONSTANT_WINDOW)
    )
    spaces = {
        "global": ~(shared | local | constant),
        "shared": shared & (low >> RANK_SHIFT == op.machine.read_state("rank").to(U32)),
        "shared::cluster": shared,
        "local": local,
        "const": constant & (low >= CONSTANT_BANK_BYTES),
        "param": constant & (low < CONSTANT_BANK_BYTES),
    }
    op.put(op.choose(spaces))


@opcode("mapa")
def map_to_block(op: Operation) -> None:
    op.has("shared::cluster", *op.types())
    low, *high = op.words(1, op.length(0))
    op.put([low & OFFSET_MASK | op.read(2) << RANK_SHIFT, *high])


@opcode("getctarank")
def rank_of_address(op: Operation) -> None:
    op.has("shared::cluster", *op.types())
    op.put(op.read(1) >> RANK_SHIFT)
