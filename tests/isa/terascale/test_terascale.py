"""Clang's r600 code on the TeraScale boards. Timing figures are those of AMD's APP programming guide."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import warpglass as wg

SOURCE = Path(__file__).with_name("kernels.cl")
both_widths = pytest.mark.parametrize("board", ["hd5650m", "hd6970"])
VALUES = np.random.default_rng(0).integers(0, 100, 300, np.int32)


@cache
def module(board):
    return wg.GPU(board).compile(SOURCE)


def profile(name, grid, block, *args, board="hd5650m"):
    return module(board).kernel(name).profile(grid, block, args, advise=False)


def work_cycles(result):
    return result.cycles - wg.GPU(result.board.name).device.launch_overhead_clocks


def test_2000_elements_in_groups_of_256_make_32_wavefronts_of_which_one_diverges():
    a, b, total = np.arange(2000, dtype="f"), np.full(2000, 0.5, "f"), np.zeros(2000, "f")
    result = profile("add", 8, 256, a, b, total, 2000)
    assert (total == a + b).all()
    assert (result.warps, result.divergent_warps) == (32, 1)
    assert result.instructions[result.first_divergence.instruction].line == 3
    assert (result.metrics["FetchInsts"], result.metrics["WriteInsts"]) == (2, 1)


def test_a_scalar_chain_fills_one_slot_in_five_and_float4_four_and_the_times_follow():
    numbers = 5 * 8 * 256
    scalar = profile("chain", numbers // 64, 64, np.ones(numbers, "f"), 0.001)
    vector = profile("chain4", numbers // 256, 64, np.ones(numbers, "f"), 0.001)
    assert scalar.metrics["ALUPacking"] == pytest.approx(20, abs=1)
    assert vector.metrics["ALUPacking"] == pytest.approx(80, abs=5)
    # 400 bundles of 4 clocks for each wavefront, over 5 compute units. Addresses and memory come on top.
    assert work_cycles(scalar) == pytest.approx(400 * 4 * numbers / 64 / 5, rel=0.15)
    assert 3.3 < work_cycles(scalar) / work_cycles(vector) < 4.1
    assert "fill 20% of their slots" in " ".join(str(scalar).split())


def test_two_wavefronts_alternate_in_the_time_of_one_and_a_third_must_wait():
    one, two, four = (
        work_cycles(profile("chain", 1, items, np.ones(items, "f"), 0.0)) for items in (64, 128, 256)
    )
    assert 400 * 8 < one < 400 * 8 + 1500
    assert two == pytest.approx(one, rel=0.03)
    assert four - two == pytest.approx(400 * 8, rel=0.1)


def test_each_switch_of_clause_takes_40_clocks():
    result = profile("add", 1, 64, *[np.ones(64, "f")] * 3, 64)
    jump = next(at for at, each in enumerate(result.instructions) if each.opcode == "JUMP")
    assert result.instructions[jump + 1].warp_cycles == 40


@pytest.mark.parametrize(
    ("board", "stride", "passes"), [("hd5650m", 1, 4), ("hd5650m", 16, 64), ("hd5870", 16, 32)]
)
def test_lds_banks(board, stride, passes):
    result = profile("strided", 1, 64, np.zeros(64, np.int32), stride, board=board)
    assert max(each.shared_wavefronts for each in result.instructions) == passes
    assert result.metrics["LDSFetchInsts"] == 32


@pytest.mark.parametrize(("registers", "wavefronts"), [(7, 32), (8, 28), (30, 8), (62, 4), (63, 0)])
def test_a_compute_unit_holds_248_registers_for_each_lane_of_a_wavefront(registers, wavefronts):
    assert wg.GPU("hd5650m").occupancy(256, registers).warps_per_sm == wavefronts


@both_widths
@pytest.mark.parametrize("mode", ["run", "profile"])
def test_nested_loops_with_break_continue_and_return(board, mode):
    expected, out = np.full(512, -1, np.int32), np.full(512, -1, np.int32)

    def wander(i):
        total = 0
        for outer in range(VALUES[i] % 5):
            if VALUES[outer] & i & 1:
                continue
            for inner in range(outer, 9):
                if VALUES[inner + i] % 7 == 0:
                    break
                if VALUES[inner] > VALUES[i]:
                    total += VALUES[inner + 1]
                else:
                    expected[256 + i] ^= inner
            if total > 150:
                return
        expected[i] = total

    for i in range(200):
        wander(i)
    getattr(module(board).kernel("wander"), mode)(2, 100, (out, VALUES))
    assert out.tolist() == expected.tolist()


@both_widths
def test_private_arrays_are_indexed_in_registers(board):
    out = np.zeros((2, 256), np.int32)
    module(board).kernel("table").run(1, 256, (out, VALUES))
    indexes = np.array([VALUES[1:257] & 7, 1 - (VALUES[3:259] & 1)])
    expected = np.where(indexes == VALUES[:256] & 7, -1, VALUES[np.arange(256) + indexes])
    expected[1] *= VALUES[2:258] & 1
    assert (out == expected).all()


@both_widths
def test_vectors_are_indexed_across_registers(board):
    out = np.zeros(64, np.int32)
    module(board).kernel("component").run(1, 64, (out, VALUES))
    rows, chosen = VALUES[:256].reshape(64, 4), VALUES[:64] & 3
    assert (out == np.where(chosen == np.arange(64) & 3, -1, rows[np.arange(64), chosen])).all()


def test_an_index_past_the_registers_is_a_fault_with_its_line():
    with pytest.raises(wg.KernelFault, match="private array") as caught:
        module("hd5650m").kernel("overrun").run(1, 1, (np.zeros(4, np.int32), 1000))
    assert "own[k] =" in SOURCE.read_text().splitlines()[caught.value.line - 1]


@both_widths
def test_narrow_stores_touch_only_their_own_bytes(board):
    chars, shorts, pairs = np.zeros(3, np.int8), np.zeros(3, np.int16), np.zeros(6, np.int32)
    assert module(board).kernel("narrow").check(1, 3, (chars, shorts, pairs, -2)) == []
    assert (chars.tolist(), shorts.tolist(), pairs.tolist()) == (
        [95, 8, 32],
        [6, -10, 6],
        [0, -2, 1, -2, 2, -2],
    )


def test_unsigned_division_of_sign_extended_bytes():
    out = np.zeros(2, np.uint32)
    module("hd5650m").kernel("remainders").run(1, 2, (out, np.array([-100, -6, 77], np.int8)))
    assert out.tolist() == [(2**32 - 100) % 77, (2**32 - 3) % 77]


@pytest.mark.parametrize("mode", ["run", "profile"])
def test_atomics_give_their_old_values(mode):
    counter, mine = np.zeros(1, np.int32), np.zeros(300, np.int32)
    getattr(module("hd5650m").kernel("tickets"), mode)(3, 100, (counter, mine))
    assert (counter[0], np.bincount(mine).tolist()) == (300, [0, 297, 3])


def test_a_kernel_that_ends_inside_a_clause():
    out = np.ones(4, np.int32)
    module("hd5650m").kernel("ends_at_barrier").run(1, 4, (out,))
    assert out.tolist() == [1, 8, 1, 8]


def test_the_checker_sees_races_and_overruns_with_32_bit_pointers():
    def kinds(name, items, *args):
        return {each.kind for each in module("hd5650m").kernel(name).check(1, items, args)}

    assert kinds("racy", 128, np.zeros(129, np.int32)) - {"uninitialized"} == {"race"}
    assert kinds("add", 64, *(np.zeros(63, "f") for _ in range(3)), 64) == {"out-of-bounds"}


def test_what_the_compiler_cannot_build_is_named():
    body = "int own[200]; for (int k = 0; k < a[0]; ++k) own[k] = a[k]; *a = own[a[1]];"
    with pytest.raises(wg.CompileError, match=r"the kernel big for redwood: .*registers"):
        wg.GPU("hd5650m").compile(f"kernel void big(global int *a) {{ {body} }}", language="opencl")


def test_32_bit_addresses_are_used_again_when_they_run_out():
    memory = wg.GPU("hd5650m").memory
    live = [memory.allocate(1 << 28)]
    for _ in range(40):  # 10 GiB in all.
        live.append(memory.allocate(1 << 28))
        first, second = sorted(each.address for each in live)
        assert first + (1 << 28) < second < (1 << 32) - (1 << 28)
        memory.release(live.pop(0))
