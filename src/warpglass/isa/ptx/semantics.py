"""What an operation promises in the PTX memory model."""

from dataclasses import replace

from warpglass.isa.ptx.code import Op, number_in
from warpglass.isa.ptx.passes import effects
from warpglass.records.execution import Semantics

_ORDERS = ("mmio", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc")
_SCOPES = {"cta": "cta", "cluster": "cluster", "gpu": "gpu", "gl": "gpu", "sys": "sys"}
_ACCESSES = effects.LOADS | effects.STORES | {"cp"}


def semantics_of(op: Op) -> Semantics | None:
    told = None if op.is_own else _promised(op)
    if op.origin.is_merged and (told or op.opcode in ("bra", "exit")):
        return replace(told or Semantics("branch"), is_merged=True)
    return told


def _promised(op: Op) -> Semantics | None:
    order = next((name for name in _ORDERS if op.has(name)), None)
    scope = next((_SCOPES[name] for name in op.modifiers if name in _SCOPES), None)
    if op.opcode in ("fence", "membar"):
        default = "sc" if op.opcode == "membar" else "acq_rel"
        return None if op.has("proxy") else Semantics("fence", order or default, scope)
    if op.opcode in ("bar", "barrier"):
        if op.has("warp"):
            return Semantics("collective" if op.has("collective") else "warp_barrier", "acq_rel", "warp")
        default = "release" if op.has("arrive") else "acquire" if op.has("wait") else "acq_rel"
        return Semantics("barrier", order or default, scope or "cta", op.opcode == "bar" or op.has("aligned"))
    if op.has("commit_group", "wait_group", "wait_all"):
        kind = "commit" if op.has("commit_group") else "wait" if op.has("wait_group") else "drain"
        group = "products" if op.opcode == "wgmma" else "bulk" if op.has("bulk") else "copies"
        return Semantics(
            kind, groups=(group,), groups_left=number_in(op.sources[0]) or 0 if op.sources else 0
        )
    if op.opcode == "mbarrier" and not op.has("init", "inval", "pending_count"):
        default = (
            "release"
            if op.has("arrive", "arrive_drop")
            else "acquire"
            if op.has("test_wait", "try_wait")
            else "relaxed"
        )
        return Semantics("access", order or default, scope or "cta")
    within = op.origin.within
    if op.opcode in ("atom", "red"):
        return Semantics(
            "access",
            order or "relaxed",
            scope or "gpu",
            compares=op.has("cas"),
            exchanges=op.has("exch"),
            within=within,
        )
    if op.opcode in _ACCESSES or op.has("init", "mma_async"):
        return Semantics(
            "access", order or "weak", scope or ("sys" if order == "volatile" else None), within=within
        )
    return None
