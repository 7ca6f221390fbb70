"""What operations do beyond computing their results, as far as lowering must know."""

from warpglass.isa.ptx.code import FIRST_VIRTUAL, Op
from warpglass.isa.ptx.reading.specials import CLOCKS

COLLECTIVES = frozenset({"shfl", "vote", "match", "redux", "elect"})
# These read other lanes' registers, or depend on which lanes run.
ACROSS_LANES = COLLECTIVES | {"activemask", "mma", "movmatrix", "ldmatrix", "stmatrix"}
LOADS = frozenset({"ld", "ldmatrix", "tex", "tld4", "txq", "suld", "suq"})
STORES = frozenset({"st", "atom", "red", "stmatrix", "sust"})
ARITHMETIC = frozenset(
    """mov add sub mul mad fma addc subc madc mul24 mad24 sad div rem abs neg min max popc clz bfind
    fns brev bfe bfi szext bmsk dp4a dp2a and or xor not cnot lop3 shf shl shr prmt set setp selp
    slct testp copysign rcp sqrt rsqrt sin cos lg2 ex2 tanh cvt isspacep mapa getctarank special
    clmad filler vadd vsub vabsdiff vmin vmax vshl vshr vmad vset vadd2 vsub2 vavrg2 vabsdiff2 vmin2
    vmax2 vset2 vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4""".split()  # noqa: SIM905
)
STRONG = ("volatile", "relaxed", "acquire", "release", "acq_rel", "mmio", "cv")


def is_arithmetic(op: Op) -> bool:
    """Whether each lane's results follow from its sources alone."""
    return op.opcode in ARITHMETIC and not (op.opcode == "special" and op.has(*CLOCKS))


def is_removable(op: Op) -> bool:
    """If nothing needs its results."""
    is_quiet = is_arithmetic(op) or op.opcode == "mma" or (op.opcode in LOADS and not op.has(*STRONG))
    return is_quiet and all(result.first >= FIRST_VIRTUAL for result in op.results)


def polls(op: Op) -> bool:
    """Whether a loop may repeat it until another thread has acted."""
    return bool(op.results) and (
        op.opcode in ("atom", "mbarrier", "call") or (op.opcode == "ld" and op.has(*STRONG))
    )


def has_members(op: Op) -> bool:
    """Whether its last source is a mask of the lanes that it waits for."""
    return op.opcode in COLLECTIVES and op.has("sync")
