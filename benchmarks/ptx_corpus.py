"""Runs the PTX cases of ZLUDA's test suite, each against the output that its mod.rs expects.

python benchmarks/ptx_corpus.py ZLUDA/ptx/src/test/spirv_run [--route sass] [--unoptimised]
"""

import argparse
import ast
import math
import operator
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import warpglass as wg

CASE = re.compile(r"^test_ptx(_warp|_with_32)?!\(\s*(\w+)\s*(?:,(.*?))?\);", re.MULTILINE | re.DOTALL)
TYPE = re.compile(r"([uif])(8|16|32|64|128)\b")
# A float's suffix cannot follow a hexadecimal number.
NUMBER = re.compile(r"\b(0x[0-9a-fA-F_]+|0b[01_]+|\d[\d_]*(?:\.\d*)?(?:e-?\d+)?)_?(?:[uif]\d+)?")
NAMED = {"NAN": math.nan, "INFINITY": math.inf, "NEG_INFINITY": -math.inf, "PI": math.pi}
OPERATORS = {ast.Add: operator.add, ast.Div: operator.truediv, ast.Mult: operator.mul}


def evaluate(node: ast.expr) -> float:
    """One of Rust's literals, with :: turned into a dot."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.UnaryOp):
        return -evaluate(node.operand)
    if isinstance(node, ast.BinOp):
        return OPERATORS[type(node.op)](evaluate(node.left), evaluate(node.right))
    called = node.func if isinstance(node, ast.Call) else node
    name, dtype = called.attr, np.dtype(type_in(ast.unparse(called)))
    if name == "from_bits":
        return np.array(evaluate(node.args[0]), f"u{dtype.itemsize}").view(dtype)[()]
    if name == "to_bits":
        return int(np.array(evaluate(called.value), dtype).view(f"u{dtype.itemsize}"))
    if name.startswith("from_"):
        return evaluate(node.args[0])
    return NAMED[name] if name in NAMED else np.iinfo(dtype).min if name == "MIN" else np.iinfo(dtype).max


def type_in(text: str) -> str:
    found = TYPE.search(re.sub(r"0x[0-9a-fA-F_]+", "", text))
    return f"{found[1]}{int(found[2]) // 8}" if found else "f8" if re.search(r"\d\.\d", text) else "i4"


def array(text: str) -> np.ndarray:
    source = NUMBER.sub(lambda match: re.sub(r"^0+(?=\d)", "", match[1].replace("_", "")), text)
    values = [evaluate(each) for each in ast.parse(source.replace("::", "."), mode="eval").body.elts]
    if (dtype := type_in(text)) == "u16":
        return np.frombuffer(b"".join(each.to_bytes(16, "little") for each in values), np.uint64).copy()
    return np.array(values, dtype)


def cases(folder: Path) -> Iterator[tuple[str, int, list[np.ndarray]]]:
    """Each one's name, its threads, and its input, if it has one, and output."""
    for kind, name, arguments in CASE.findall(re.sub(r"//.*", "", (folder / "mod.rs").read_text())):
        if arguments:
            yield (
                name,
                64 if kind == "_warp" else 1,
                [array(each) for each in re.findall(r"\[[^]]*\]", arguments)],
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--gpu", default="h100")
    parser.add_argument("--route", default="ptx")
    parser.add_argument("--unoptimised", action="store_true")
    args = parser.parse_args()
    gpu = wg.GPU(args.gpu, route=args.route)
    passed = total = 0
    for name, threads, (*given, expected) in cases(args.folder):
        total += 1
        actual = np.zeros_like(expected)
        try:
            options = ["-Xptxas=-O0"] * args.unoptimised
            kernel = gpu.compile(args.folder / f"{name}.ptx", options=options).kernel(name)
            kernel.run(1, threads, (*given, actual, actual)[: len(kernel.info.parameters)], 1024, timeout=20)
        except wg.Error as error:
            print(f"{name}: {str(error).splitlines()[0]}")
            continue
        if np.array_equal(actual, expected):
            passed += 1
        else:
            at = np.flatnonzero(actual != expected)[0]
            print(f"{name}: element {at} is {actual[at]!r}, not {expected[at]!r}")
    print(f"{passed} of {total} cases pass ({passed / total:.1%})")


if __name__ == "__main__":
    main()
