"""The special registers that are constants of a launch, and the names of the others."""

from warpglass.isa.ptx.code import Constant, Literal, Scalar
from warpglass.isa.ptx.layout import DRIVER_CONSTANTS

_IN_BANK = {
    **{f"%ntid.{axis}": f"block_{axis}" for axis in "xyz"},
    **{f"%nctaid.{axis}": f"grid_{axis}" for axis in "xyz"},
    **{f"%cluster_nctaid.{axis}": f"cluster_{axis}" for axis in "xyz"},
    **{f"%nclusterid.{axis}": f"clusters_{axis}" for axis in "xyz"},
    **{f"%envreg{index}": f"environment_{index}" for index in range(32)},
    "%gridid": "grid_id",
    "%nsmid": "sm_count",
    "%cluster_nctarank": "cluster_blocks",
    "%is_explicit_cluster": "is_cluster_launch",
    "%dynamic_smem_size": "dynamic_shared_bytes",
    "%aggr_smem_size": "all_shared_bytes",
    "%current_graph_exec": "graph",
    "%reserved_smem_offset_1": "scratch_start",
    "%reserved_smem_offset_end": "scratch_end",
}
LAUNCH_CONSTANTS: dict[str, Scalar] = {
    **{name: Constant(0, DRIVER_CONSTANTS[key][0]) for name, key in _IN_BANK.items()},
    **{f"%{name}.w": Literal(0) for name in ("tid", "ntid", "ctaid", "nctaid")},
}
WIDE = ("%gridid", "%current_graph_exec", "%clock64", "%globaltimer")
PER_LANE = ("tid", "laneid", "lanemask_eq", "lanemask_lt", "lanemask_le", "lanemask_ge", "lanemask_gt")
CLOCKS = ("clock", "clock_hi", "clock64", "globaltimer", "globaltimer_lo", "globaltimer_hi")
