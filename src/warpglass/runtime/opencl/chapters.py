"""Gathers the calls. Importing a chapter declares them."""

from warpglass.runtime.cudart.context import Context
from warpglass.runtime.opencl import buffers, calls, copies, kernels, platform, programs, queues
from warpglass.runtime.opencl.state import Runtime

__all__ = ["buffers", "copies", "kernels", "platform", "programs", "queues", "start"]


def start(host: Context) -> Runtime:
    return Runtime(host, calls.declared())
