"""Runs the project's OpenCL kernels on modelled GPUs and on PoCL, and compares the results.

    python benchmarks/opencl_agreement.py [GPU ...]

It needs pyopencl (the `benchmark` extra) and PoCL. Each side is also compared with the NumPy reference.
"""

import sys
from dataclasses import replace

import numpy as np
import pyopencl as cl

import warpglass as wg
from warpglass.workloads.opencl import family

ONE_OF_EACH_FAMILY = ["hd5650m", "hd5870", "hd6970", "hd7970", "mi210", "mi300x", "rx7900xtx", "h100"]


def pocl_queue():
    platform = next(each for each in cl.get_platforms() if "Portable" in each.name)
    return cl.CommandQueue(cl.Context(platform.get_devices()[:1]))


def run_on_pocl(queue, kernel, case):
    buffers = {
        index: cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=value)
        for index, value in enumerate(case.args)
        if isinstance(value, np.ndarray)
    }
    arguments = [
        cl.LocalMemory(value.size) if isinstance(value, wg.local) else buffers.get(index, value)
        for index, value in enumerate(case.args)
    ]
    block = np.atleast_1d(case.block)
    kernel(queue, tuple((block * case.grid).tolist()), tuple(block.tolist()), *arguments)
    for index, buffer in buffers.items():
        cl.enqueue_copy(queue, case.args[index], buffer)


def faults(module, workload, peer):
    """How a run differs from NumPy and from PoCL. Two right answers can differ by twice the tolerance."""
    case = workload.prepare(workload.test_size)
    try:
        module.kernel(workload.kernel).run(case.grid, case.block, case.args, timeout=20)
    except wg.Error as error:
        return [str(error)]
    against_peer = [
        replace(
            ours, expected=theirs.actual, relative=2 * ours.relative, absolute=2 * ours.absolute
        ).mismatch()
        for ours, theirs in zip(case.outputs(), peer.outputs(), strict=True)
    ]
    return [*case.mismatches(), *(f"against PoCL: {text}" for text in against_peer if text)]


def main():
    queue = pocl_queue()
    program = cl.Program(queue.context, family.source.read_text()).build()
    peers = {workload.name: workload.prepare(workload.test_size) for workload in family.workloads}
    for name, case in peers.items():
        run_on_pocl(queue, cl.Kernel(program, name), case)
        assert not case.mismatches(), f"PoCL disagrees with NumPy on {name}: {case.mismatches()}"
    failures = 0
    for gpu in sys.argv[1:] or ONE_OF_EACH_FAMILY:
        module = wg.GPU(gpu).compile(family.source)
        found = {each.name: faults(module, each, peers[each.name]) for each in family.workloads}
        wrong = {name: texts for name, texts in found.items() if texts}
        print(f"{gpu}: {len(found) - len(wrong)} of {len(found)} kernels agree with PoCL and NumPy")
        for name, texts in wrong.items():
            print(f"  {name}: {texts[0]}")
        failures += len(wrong)
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
