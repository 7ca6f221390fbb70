"""Random nests of branches, loops, early exits and calls, against the same programs in Python."""

import random

import numpy as np
import pytest

PROGRAMS = 12
THREADS = 80  # The last warp is partial.
MASK = 0xFFFFFFFF


class Program:
    """One function of x, written in C and in Python at once."""

    def __init__(self, index, rng):
        self.name = f"f{index}"
        self.index = index
        self.rng = rng
        self.c = [f"__device__ {rng.choice(['__noinline__', ''])} unsigned {self.name}(unsigned x) {{"]
        self.python = [f"def {self.name}(x):"]
        self.block(depth=1, in_loop=False)
        self.emit(1, "return x; }", "return x")

    def emit(self, depth, c, python=None):
        self.c.append(c)
        if python:
            self.python.append("    " * depth + python)

    def condition(self):
        return f"(x >> {self.rng.randrange(4, 28)} & {self.rng.choice([1, 3, 7])}) == 0"

    def block(self, depth, in_loop):
        rng = self.rng
        for _ in range(rng.randint(1, 3)):
            factor, term = rng.getrandbits(31) | 1, rng.getrandbits(31)
            self.emit(depth, f"x = x * {factor}u + {term}u;", f"x = (x * {factor} + {term}) & {MASK}")
            kinds = ["return"] + ["call"] * (self.index > 0 and depth < 3) + ["break", "continue"] * in_loop
            kind = rng.choice(kinds + ["if", "loop"] * 2 * (depth < 4))
            test = self.condition()
            if kind == "if":
                self.emit(depth, f"if ({test}) {{", f"if {test}:")
                self.block(depth + 1, in_loop)
                self.emit(depth, "} else {", "else:")
                self.block(depth + 1, in_loop)
                self.emit(depth, "}")
            elif kind == "loop":
                self.emit(depth, "for (unsigned n = x >> 30; n; --n) {", "for _ in range(x >> 30):")
                self.block(depth + 1, in_loop=True)
                self.emit(depth, "}")
            else:
                action = {"return": "return x", "call": f"x = f{rng.randrange(max(self.index, 1))}(x)"}.get(
                    kind, kind
                )
                self.emit(depth, f"if ({test}) {action};", f"if {test}: {action}")


@pytest.fixture(scope="module")
def programs():
    rng = random.Random(7)
    written = [Program(index, rng) for index in range(PROGRAMS)]
    source = [line for program in written for line in program.c]
    functions = {}
    exec("\n".join(line for program in written for line in program.python), functions)
    # The shuffle after the call gives wrong sums unless every lane has come back and they are together.
    source += [
        f"""extern "C" __global__ void k{index}(unsigned* data) {{
            unsigned x = f{index}(data[threadIdx.x]);
            data[threadIdx.x] = x + __shfl_xor_sync(threadIdx.x < 64 ? ~0u : 0xffffu, x, 1);
        }}"""
        for index in range(PROGRAMS)
    ]
    return "\n".join(source), functions


@pytest.mark.parametrize("board", ["t4", "h100", "rtx5090"])
@pytest.mark.parametrize("mode", ["run", "profile"])
def test_every_thread_follows_its_own_path(gpu_named, compiled, programs, board, mode):
    source, functions = programs
    module = compiled(gpu_named(board), source, typed=False)
    for index in range(PROGRAMS):
        data = np.random.default_rng(index).integers(0, MASK, THREADS, np.uint32)
        own = np.array([functions[f"f{index}"](int(x)) for x in data], np.uint32)
        getattr(module.kernel(f"k{index}"), mode)(1, THREADS, (data,))
        np.testing.assert_array_equal(data, own + own[np.arange(THREADS) ^ 1], f"program {index}")
