"""What differs from one generation to the next on the PTX route."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import warpglass as wg
from warpglass.devices import catalogue
from warpglass.isa.ptx import features
from warpglass.isa.ptx.code import Origin, make
from warpglass.isa.ptx.passes.expansion import by_generation, stages_of
from warpglass.toolchain import ptx

SOURCE = Path(__file__).parent / "kernels.cu"


@pytest.fixture
def kernel(gpu_named, compiled):
    return lambda board, name: compiled(gpu_named(board, route="ptx"), SOURCE).kernel(name)


def opcodes(kernel):
    return Counter(each.listed.opcode for each in kernel.executable.program.instructions)


@pytest.mark.parametrize(("board", "last"), [("gtx280", 1), ("v100", 2)])
def test_a_stack_runs_the_taken_side_first_and_volta_the_smaller(kernel, board, last):
    out = np.zeros(1, np.int32)
    kernel(board, "order").run(1, 32, (out, 29))
    assert out[0] == last


@pytest.mark.parametrize("mode", ["run", "profile"])
def test_a_lock_within_a_warp_needs_volta(kernel, mode):
    mutex, count = np.zeros(1, np.int32), np.zeros(1, np.int32)
    getattr(kernel("v100", "lock"), mode)(1, 32, (mutex, count))
    assert count[0] == 32
    with pytest.raises(wg.KernelFault, match=r"(?s)1 thread waiting for.*capability 7\.0") as caught:
        getattr(kernel("gtx280", "lock"), mode)(1, 32, (mutex, count))
    assert caught.value.kind == "deadlock"


@pytest.mark.parametrize("board", ["gtx280", "v100"])
def test_lanes_meet_in_each_round_and_after_a_break(kernel, board):
    inside, after = np.zeros((3, 32), np.uint32), np.zeros(32, np.uint32)
    kernel(board, "meet").run(1, 32, (inside, after, np.zeros(1, np.int32), 3))
    assert inside[:, 0].tolist() == [0xFFFFFFFF, 0xFFFFFF55, 0xFFFF5555]
    assert (after == 0xFFFFFFFF).all()


def test_lanes_exchange_between_two_shuffles(kernel):
    values = np.zeros(32, np.int32)
    kernel("v100", "crossed").run(1, 32, (values,))
    assert values.tolist() == [(lane ^ 1) + 7 if lane & 1 else (lane ^ 3) * 100 for lane in range(32)]


@pytest.mark.parametrize(("board", "number"), [("gtx280", 130), ("v100", 700)])
def test_code_sees_the_boards_architecture(kernel, board, number):
    out = np.zeros(1, np.int32)
    kernel(board, "architecture").run(1, 1, (out,))
    assert out[0] == number


@pytest.mark.parametrize(
    ("board", "name", "argument", "needed"),
    [
        ("8800gtx", "count", np.zeros(1, np.int32), "1.1"),
        ("8800gtx", "halve", np.zeros(1), "1.3"),
        ("gtx280", "greet", 1, "2.0"),
        ("gtx280", "shuffle", np.zeros(1, np.int32), "3.0"),
    ],
)
def test_a_missing_feature_names_its_compute_capability(kernel, board, name, argument, needed):
    with pytest.raises(wg.Unsupported, match=rf"needs compute capability {needed}\n.*kernels.cu:\d+"):
        kernel(board, name).run(1, 1, (argument,))


def test_printf(kernel, capsys):
    kernel("v100", "greet").run(1, 2, (41,))
    assert capsys.readouterr().out == "41 and 0.5\n" * 2


def test_a_texture(kernel, gpu_named):
    image, out = np.arange(64, dtype=np.float32).reshape(2, 32), np.zeros(32, np.float32)
    kernel("gtx280", "fetch").profile(1, 32, (gpu_named("gtx280", route="ptx").texture(image), out))
    np.testing.assert_array_equal(out, image[1])


def test_addresses_and_parameters_are_folded(kernel):
    # Two ids, the index, the test and its exit, three addresses, two loads, the sum, the store and the exit.
    assert opcodes(kernel("v100", "add")) == Counter(
        S2R=2, IMAD=4, ISETP=1, EXIT=2, LDG=2, FADD=1, STG=1, MOV=1
    )
    tesla = kernel("gtx280", "add").executable.program.instructions
    assert not any("X" in each.modifiers for each in tesla)  # Its addresses have no upper half.


def test_one_warp_diverges_at_the_end_of_2000_elements(kernel):
    a = np.ones(2000, np.float32)
    profile = kernel("gtx280", "add").profile(4, 512, (a, a, np.zeros_like(a), 2000))
    assert profile.divergent_warps == 1


def test_a_division_is_a_sequence(kernel):
    found = opcodes(kernel("v100", "divide"))
    assert (found["I2F"], found["MUFU"], found["F2I"]) == (1, 1, 1)
    assert found.total() > 20


@pytest.mark.parametrize(("board", "loads"), [("gtx280", 4), ("v100", 1)])
def test_neighbouring_shared_loads_are_joined_from_fermi(kernel, board, loads):
    values = np.arange(128, dtype=np.float32)
    tile = values.reshape(32, 4).copy()
    kernel(board, "rows").run(1, 128, (values,))
    np.testing.assert_array_equal(values, np.tile(tile[:, 0] * tile[:, 1] + tile[:, 2] * tile[:, 3], 4))
    assert opcodes(kernel(board, "rows"))["LDS"] == loads


def test_registers_follow_the_live_values_up_to_the_limit():
    loads = "".join(f"ld.volatile.global.u32 r{at}, [p];" for at in range(100))
    stores = "".join(f"st.volatile.global.u32 [p], r{at};" for at in range(100))
    text = f""".version 8.0\n.target sm_75\n.address_size 64\n.entry keep(.param .u64 at) {{
        .reg .b32 r<100>; .reg .b64 p; ld.param.u64 p, [at]; {loads} {stores} }}"""
    assert 102 <= ptx.read(text, "sm_70").kernels["keep"].registers <= 108
    assert ptx.read(text, "sm_20").kernels["keep"].registers == 63
    assert ptx.read(text, "sm_70", ["-maxrregcount=40"]).kernels["keep"].registers == 40


@pytest.mark.parametrize(
    "board",
    {each.target: each for each in catalogue.boards("ptx", "sass")}.values(),
    ids=lambda each: each.name,
)
def test_every_instruction_that_a_board_has_can_be_timed(board):
    version = int(board.target[3:])
    missing = set()
    for patterns, _ in by_generation("sequences", version):
        for pattern in patterns.split():
            op = make(pattern, [], [], Origin("", None, None))
            try:
                features.require(
                    op.opcode,
                    tuple(each.removeprefix("from:").removeprefix("to:") for each in op.modifiers),
                    version,
                )
            except wg.Unsupported:
                continue
            for name in (name for stage in stages_of(op, version) for name in stage):
                opcode, *modifiers = name.split(".")
                missing |= (
                    {(pattern, name)}
                    if opcode != "HOSTCALL" and not board.route(opcode, modifiers)
                    else set()
                )
    assert missing == set()


def test_addresses_in_dynamic_shared_memory_and_in_a_callee(gpu_named):
    """The callee cannot know that its pointer is aligned, so its loads must stay apart."""
    text = """.version 8.0\n.target sm_75\n.address_size 64
    .extern .shared .align 4 .b8 more[];
    .func (.reg .b32 sum) pair(.reg .b32 at) {
        .reg .b32 a, b; ld.shared.u32 a, [at]; ld.shared.u32 b, [at + 4]; add.s32 sum, a, b; ret; }
    .entry both(.param .u64 out) {
        .shared .b8 fixed[20]; .reg .b32 r; .reg .b64 p, f, start;
        ld.param.u64 p, [out]; st.shared.u32 [fixed], 1;
        st.shared.u32 [more + 4], 30; st.shared.u32 [more + 8], 4;
        mov.u64 start, more; add.s64 start, start, 4; st.u64 [p], start; cvt.u32.u64 r, start;
        mov.u64 f, pair; type: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (r), f, (r), type;
        st.u32 [p + 8], r; }"""
    out = np.zeros(2, np.uint64)
    gpu_named("gtx680").compile(text, language="ptx").kernel("both").run(1, 1, (out,), shared_bytes=12)
    assert out.tolist() == [32 + 4, 34]
