"""A kernel file, launched once as --kernel, --grid, --block and --arg say."""

import argparse
from collections.abc import Sequence
from copy import copy
from pathlib import Path

import numpy as np

from warpglass.api import arguments
from warpglass.api.kernel import dimensions
from warpglass.cli import kernel_arguments
from warpglass.cli.progress import Progress
from warpglass.records.launch import LaunchShape
from warpglass.runtime.launcher import Launcher


def execute(
    file: Path, options: Sequence[str], args: argparse.Namespace, launcher: Launcher, progress: Progress
) -> None:
    gpu = launcher.gpu
    values = [kernel_arguments.parse(text, place) for place, text in enumerate(args.arg or ())]
    shape = LaunchShape(dimensions("grid", args.grid), dimensions("block", args.block), args.shared or 0)
    kernel = gpu.compile(file, options=options, compiler=args.compiler).kernel(args.kernel)
    kernel.max_dynamic_shared_bytes = shape.shared_bytes  # There is no host code to opt in.
    names = [field.name for field in kernel.parameters]
    labels = {id(value): f"the argument {name}" for name, value in zip(names, values, strict=False)}

    def address_of(array: np.ndarray) -> int:
        allocation = gpu.memory.attach(array)
        allocation.label = labels.get(id(array))
        return allocation.address

    parameters = arguments.pack(kernel.parameters, kernel.info.parameter_bytes, values, address_of)
    before = [copy(value) for value in values] if args.command == "run" else None
    with progress.watch(kernel.info.readable_name) as watch:
        launcher.launch(kernel, shape, parameters, watch)
    if before is not None:
        for line in kernel_arguments.summarise(names, before, values):
            print(line)
