"""Simulates every cell of NVIDIA's tables of arithmetic throughput, and prints those that differ.

Figures are results per clock per SM, from the CUDA C Programming Guides 5.5, 10.1 and 12.6 up to compute
capability 7.0, and from the Best Practices Guide 13.3 after it, with their footnotes for GeForce boards.
None stands where an operation is absent, unlisted or a sequence of instructions.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import warpglass as wg

OLDER = ("8800gtx", "gtx280", "gtx470", "gtx460", "gtx680", "k80", "gtx980", "p100", "gtx1080", "v100")
NEWER = ("t4", "a100", "rtx3090", "rtx4090", "h100", "b200", "rtx5090")
_ = None
_CHAINS = 8

# In a step, D is the chain's register, E that of a second chain, and P a predicate. `step * n` gives n
# results for each instruction. Several steps for one row are alternatives that must each reach its rate.
OLDER_ROWS = {
    "fp16 arithmetic": (["HFMA2 D, D, R2, R3 * 2"], (_, _, _, _, _, _, _, 128, 2, 128)),
    "fp32 arithmetic": (["FADD D, D, R2", "FFMA D, D, R2, R3"], (8, 8, 32, 48, 192, 192, 128, 64, 128, 64)),
    "fp32 multiply": (["FMUL D, D, R2"], (8, 8, 32, 48, 192, 192, 128, 64, 128, 64)),
    "fp64 arithmetic": (["DFMA D, D, R2, R4"], (_, 1, 4, 4, 8, 64, 4, 32, 4, 32)),
    "special functions": (["MUFU.RCP D, D"], (2, 2, 4, 8, 32, 32, 32, 16, 32, 16)),
    "int32 add": (["IADD D, D, R2"], (10, 10, 32, 48, 160, 160, 128, 64, 128, 64)),
    "int32 multiply": (["IMAD D, D, R2, R3"], (_, _, 16, 16, 32, 32, _, _, _, 64)),
    "int24 multiply": (["IMUL.U24 D, D, R2"], (8, 8, _, _, _, _, _, _, _, _)),
    "shift": (["SHL D, D, R2"], (8, 8, 16, 16, 32, 64, 64, 32, 64, 64)),
    "compare, min, max": (
        ["IMNMX D, D, R2", "ISETP.GE P, D, R2"],
        (10, 10, 32, 48, 160, 160, 64, 32, 64, 64),
    ),
    "logic": (["LOP.XOR D, D, R2"], (8, 8, 32, 48, 160, 160, 128, 64, 128, 64)),
    "popc, clz": (["POPC D, D", "FLO D, D"], (_, _, 16, 16, 32, 32, 32, 16, 32, 16)),
    "bit fields": (["BFE D, D, R2"], (_, _, 16, 16, 32, 32, 64, 32, 64, _)),
    "shuffle": (["SHFL.BFLY PT, D, D, 0x1, 0x1f"], (_, _, _, _, 32, 32, 32, 32, 32, 32)),
    "vote": (["VOTE.ANY D, PT, PT"], (_, _, _, _, _, _, 64, 64, 64, 64)),
    "int8 or int16 to int32": (["I2I.S32.S16 D, D"], (8, 8, 16, 16, 128, 128, 32, 16, 32, 64)),
    "64-bit conversions": (["F2F.F32.F64 D, D"], (_, 1, 4, 4, 8, 32, 4, 16, 4, 16)),
    "other conversions": (["F2I D, D"], (8, 8, 16, 16, 32, 32, 32, 16, 32, 16)),
}
NEWER_ROWS = {
    "fp16x2 arithmetic": (["HFMA2 D, D, R2, R3"], (64, 128, 64, 64, 128, 64, 64)),
    "fp32 arithmetic": (["FADD D, D, R2", "FFMA D, D, R2, R3"], (64, 64, 128, 128, 128, 128, 128)),
    "fp32 min, max": (["FMNMX D, D, R2, PT"], (64, 64, 64, 64, 64, 128, 64)),
    "fp64 arithmetic": (["DFMA D, D, R2, R4"], (2, 32, 2, 2, 64, 64, 2)),
    "special functions, popc, clz": (["MUFU.RCP D, D", "POPC D, D", "FLO D, D"], (16,) * 7),
    "int32 add": (["IADD3 D, D, R2, RZ; IMAD.IADD E, E, 0x1, R3"], (128,) * 7),
    "int32 add of three": (["IADD3 D, D, R2, R3"], (64,) * 7),
    "int64 add": (["IADD3 D, P, D, R2, RZ; IADD3.X E, E, R3, RZ, P, !PT * 0.5"], (32,) * 6 + (64,)),
    "int32 multiply": (["IMAD D, D, R2, R3"], (64,) * 7),
    "extended multiply": (["IMAD.WIDE D, R2, R3, D"], (32,) * 7),
    "int32 min, max": (["IMNMX D, D, R2, PT"], (64, 64, 64, 64, 128, 128, 128)),
    "shift, logic, widening": (
        ["SHF.L D, D, R2, RZ", "LOP3.LUT D, D, R2, RZ", "PRMT D, D, R2, RZ"],
        (64,) * 7,
    ),
    "absolute difference": (["VABSDIFF D, D, R2, R3"], (64,) * 6 + (32,)),
    "shuffle": (["SHFL.BFLY PT, D, D, 0x1, 0x1f"], (16,) + (32,) * 6),
    "vote": (["VOTE.ANY D, PT, PT"], (64,) * 6 + (128,)),
    "fp64 conversions": (["F2F.F32.F64 D, D"], (2, 16, 2, 2, 16, 16, 2)),
    "int32 to fp32": (["I2FP.F32.S32 D, D"], (16, 16, 64, 64, 64, 64, 64)),
    "fp32 to int32": (["F2I D, D"], (16,) * 6 + (2,)),
    "fp16 to fp32": (["HADD2.F32 D, -RZ, D.H0_H0"], (64,) * 7),
    "fp32 to fp16": (["F2F.F16.F32 D, D"], (16,) * 7),
}
# Where a board has other opcodes for a row.
BEST_STEPS = {
    ("fp16x2 arithmetic", "a100 h100"): "HFMA2 D, D, R2, R3; HFMA2.MMA E, E, R2, R3",
    ("fp32 min, max", "b200"): "FMNMX3 D, D, R2, R3, PT * 2",
    ("int32 add", "h100 b200"): "IADD3 D, D, R2, RZ; VIADD E, E, 0x1",
    ("int32 add", "rtx5090"): "IADD D, D, R2",
    ("int64 add", "rtx5090"): "IADD.64 D, D, R2",
    ("int32 min, max", "h100 b200"): "VIMNMX3 D, D, R2, R3, PT * 2",
    ("int32 to fp32", "t4 a100"): "I2F D, D",
}
# Where other evidence is preferred to the table: docs/throughput.md says which.
PREFERRED = {
    ("fp32 multiply", "8800gtx gtx280"): 16,
    ("shuffle", "rtx3090 rtx4090 rtx5090"): 16,
    ("fp32 min, max", "rtx5090"): 128,
    ("fp32 to int32", "rtx5090"): 16,
}


@dataclass(frozen=True)
class Cell:
    board: str
    row: str
    step: str
    listed: int
    expected: int

    def simulate(self, gpu: wg.GPU) -> float:
        step, _, results = self.step.partition(" * ")
        lines = []
        for chain in range(_CHAINS):
            names = {"D": f"R{8 + 4 * chain}", "E": f"R{11 + 4 * chain}", "P": f"P{chain % 7}"}
            lines.append(re.sub(r"(?<= )[DEP]\b", lambda match, names=names: names[match[0]], step))
        return gpu.throughput("\n".join(lines), clocks=0).results_per_clock * float(results or 1)


def _special(table: dict, row: str, board: str):
    return next(
        (value for (name, boards), value in table.items() if name == row and board in boards.split()), None
    )


def cells(board: str) -> Iterator[Cell]:
    boards, rows = (OLDER, OLDER_ROWS) if board in OLDER else (NEWER, NEWER_ROWS)
    for row, (steps, rates) in rows.items():
        if listed := rates[boards.index(board)]:
            best = _special(BEST_STEPS, row, board)
            for step in [best] if best else steps:
                yield Cell(board, row, step, listed, _special(PREFERRED, row, board) or listed)


def main() -> None:
    errors = []
    for board in OLDER + NEWER:
        gpu = wg.GPU(board)
        for cell in cells(board):
            rate = cell.simulate(gpu)
            errors.append(abs(rate / cell.expected - 1))
            if abs(rate / cell.listed - 1) > 0.01:
                print(
                    f"{board:<8} {cell.row:<18} listed {cell.listed:>3}, simulated {rate:5.1f}  {cell.step}"
                )
    print(f"{len(errors)} cases. The worst is {max(errors):.2%} from the table, or from what is preferred.")


if __name__ == "__main__":
    main()
