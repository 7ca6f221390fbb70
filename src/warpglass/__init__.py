"""A see-through GPU: run and profile real CUDA kernels on a CPU model of a chosen GPU."""

import importlib
from typing import TYPE_CHECKING, Any

from warpglass.errors import CompileError, Error, KernelFault, LaunchError, OutOfMemory, Unsupported

if TYPE_CHECKING:
    from warpglass.analysis.profile import Profile
    from warpglass.analysis.storage import load
    from warpglass.api.arguments import Local as local
    from warpglass.api.gpu import GPU
    from warpglass.api.kernel import Kernel
    from warpglass.api.module import Module
    from warpglass.api.tensor_map import TensorMap
    from warpglass.devices.catalogue import names as gpus
    from warpglass.records.findings import Finding
    from warpglass.records.window import Window
    from warpglass.tuning.results import Sweep, load_sweep
    from warpglass.tuning.tuner import Tuner

__all__ = [
    "GPU",
    "CompileError",
    "Error",
    "Finding",
    "Kernel",
    "KernelFault",
    "LaunchError",
    "Module",
    "OutOfMemory",
    "Profile",
    "Sweep",
    "TensorMap",
    "Tuner",
    "Unsupported",
    "Window",
    "gpus",
    "load",
    "load_sweep",
    "local",
]

# Imported on first use, so that commands which need no engine start at once.
_HOMES = {
    "Finding": "records.findings.Finding",
    "GPU": "api.gpu.GPU",
    "Kernel": "api.kernel.Kernel",
    "Module": "api.module.Module",
    "Profile": "analysis.profile.Profile",
    "TensorMap": "api.tensor_map.TensorMap",
    "Sweep": "tuning.results.Sweep",
    "Tuner": "tuning.tuner.Tuner",
    "load_sweep": "tuning.results.load_sweep",
    "Window": "records.window.Window",
    "gpus": "devices.catalogue.names",
    "load": "analysis.storage.load",
    "local": "api.arguments.Local",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'warpglass' has no attribute {name!r}")
    module, _, attribute = _HOMES[name].rpartition(".")
    return getattr(importlib.import_module(f"{__name__}.{module}"), attribute)


def __dir__() -> list[str]:
    return __all__
