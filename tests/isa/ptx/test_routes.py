"""The PTX route against the SASS route, NumPy and silicon."""

from pathlib import Path

import numpy as np
import pytest

import warpglass as wg
from warpglass.devices import catalogue
from warpglass.recording import files, results
from warpglass.recording.instructions import FORMS
from warpglass.recording.instructions.form import BLOCK, module_text
from warpglass.recording.replay.kernels import agreement
from warpglass.workloads import WORKLOADS, random_kernels

TARGETS = {board.target: board.name for board in catalogue.boards("sass")}
RECORDINGS = Path(__file__).parents[3] / "recordings"
# What PTX means and no machine instruction does alone.
RECORDED = """div.rp.ftz.f32 div.rm.f64 sqrt.rz.f32 sqrt.rp.f64 min.f64 rem.s64 div.s16 mad.hi.s64
    mul24.hi.s32 subc.cc.u64 bfe.s64 bfi.b32 bfind.shiftamt.s64 cvt.rn.f16.f64 cvt.rzi.s32.f64 cvt.sat.s8.u32
    ex2.approx.f32 div.full.f32 testp.normal.f32 set.lt.f16x2.f16x2 atom.shared.cas.b16 match.all.sync.b64
    mma.sync.aligned.m16n8k32.row.col.f32.e5m2.e4m3.f32"""


@pytest.mark.parametrize(("index", "board"), list(enumerate(TARGETS.values())))
def test_random_kernels_agree(gpu_named, index, board):
    seeds = range(2 * index, 2 * index + 2)
    text = random_kernels.module_text(seeds)
    sass, ptx = (gpu_named(board).compile(text, language="ptx", route=route) for route in ("sass", "ptx"))
    as_written = gpu_named(board).compile(text, language="ptx", route="ptx", options=["-Xptxas=-O0"])
    older = gpu_named("gtx680").compile(text, language="ptx")
    assert (sass.binary.isa, ptx.binary.isa, older.binary.isa) == ("sass", "ptx", "ptx")
    for seed in seeds:
        expected = random_kernels.results(sass, seed)
        assert expected.any()
        for module, mode in ((ptx, "run"), (ptx, "profile"), (as_written, "run"), (older, "profile")):
            np.testing.assert_array_equal(random_kernels.results(module, seed, mode), expected)


@pytest.mark.parametrize(
    ("board", "name"),
    [
        ("8800gtx", "sgemm_tiled"),
        ("gtx460", "recursion"),
        ("gtx460", "function_pointers"),
        ("gtx460", "bytecode"),
        ("gtx460", "generic_pointers"),
        ("h100", "wmma_half"),
        ("h100", "mma_async_copy"),
    ],
)
def test_workloads(gpu_named, compiled, board, name):
    workload = WORKLOADS[name]
    case = workload.prepare(workload.test_size)
    kernel = workload.bind(compiled(gpu_named(board, route="ptx"), workload.source, workload.options), case)
    kernel.profile(case.grid, case.block, case.args, case.shared_bytes)
    assert case.mismatches() == []


@pytest.fixture(scope="module")
def silicon():
    recordings = [each for source, each in files.read_all([RECORDINGS]).items() if "H100" in source]
    if not recordings:
        pytest.skip("there is no recording of an H100")
    return {entry.subject.name: entry.result for entry in recordings[0].entries if entry.result}


@pytest.mark.parametrize("name", RECORDED.split())
def test_instructions_give_what_an_h100_gave(gpu_named, silicon, name):
    form, rows = FORMS[name], silicon[name]["rows"]
    gpu = gpu_named("h100", route="ptx", exact_tensor_sums=True)
    out = np.zeros((len(rows), form.lanes), np.uint64)
    kernel = gpu.compile(module_text([form], "sm_90"), language="ptx").kernel(form.kernel)
    kernel.run(form.lanes // BLOCK, BLOCK, (form.inputs(), out))
    for ours, text in zip(out, rows, strict=True):
        dtype = np.dtype(f"u{len(text) // (2 * form.lanes)}")
        theirs = results.from_hex(text, dtype, form.lanes, name)
        assert agreement(form, form.inputs()[0], ours.astype(dtype), theirs).all()


def test_video_instructions_agree(h100):
    lines = [
        "vadd.s32.u32.s32.sat d.b1, a.h1, b.b2, c",
        "vabsdiff.u32.s32.s32.max d, a, b.h0, c",
        "vshr.s32.s32.u32.wrap.add d, a.h0, b, c",
        "vset.s32.u32.lt d.h1, a.b3, b.b0, c",
        "vmad.s32.s32.u32.sat.shr7 d, -a.h1, b.h0, c",
        "vavrg4.s32.s32.u32.sat d.b20, a.b0451, b, c",
        "vsub2.s32.s32.s32.add d, a, b.h03, c",
        "and.b32 b, b, 31; rem.s32 c, c, 9; fns.b32 d, a, b, c",
    ]
    body = "".join(f"{line}; st.u32 [p + {256 * at}], d;" for at, line in enumerate(lines, 3))
    text = f""".version 8.0\n.target sm_75\n.address_size 64\n.entry apply(.param .u64 rows) {{
        .reg .b32 a, b, c, d; .reg .b64 p; ld.param.u64 p, [rows]; mov.u32 d, %tid.x; mad.wide.u32 p, d, 4, p;
        ld.u32 a, [p]; ld.u32 b, [p + 256]; ld.u32 c, [p + 512]; {body} }}"""
    rows = [np.random.default_rng(1).integers(0, 2**32, (3 + len(lines), 64), np.uint32) for _ in range(2)]
    for route, each in zip(("sass", "ptx"), rows, strict=True):
        h100.compile(text, language="ptx", route=route).kernel("apply").run(1, 64, (each,))
    assert [
        line for line, sass, ptx in zip(lines, rows[0][3:], rows[1][3:], strict=True) if (sass != ptx).any()
    ] == []


def test_a_route_that_cannot_be_taken_is_refused(gpu_named):
    with pytest.raises(wg.Unsupported, match="no assembler for sm_20"):
        gpu_named("gtx480").compile("__global__ void f() {}", route="sass")
    with pytest.raises(wg.Error, match="unknown route"):
        gpu_named("h100").compile("__global__ void f() {}", route="fast")
