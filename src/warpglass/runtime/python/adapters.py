"""Adjusts the libraries that a script imports, as it imports them. Nothing changes on disk."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from wrapt import patch_function_wrapper, register_post_import_hook

from warpglass.errors import Unsupported
from warpglass.runtime.python import ptx_offers, source_lines, triton_timing
from warpglass.runtime.python.host import Host

_GRID_SYNC = Path(__file__).with_name("grid_sync.cu")


def install(host: Host) -> None:
    os.environ["TRITON_LIBCUDA_PATH"] = str(host.folder)
    # Its cache would add a random line to each source, and so defeat warpglass's.
    os.environ.setdefault("PYOPENCL_NO_CACHE", "1")
    adapters: dict[str, Callable[[ModuleType], None]] = {
        "numba.cuda.dispatcher": source_lines.for_numba,
        "numba.cuda.debuginfo": source_lines.for_numba_linking,
        "numba.cuda.codegen": _for_numba_grid_groups,
        "numba.cuda.cudadrv.devicearray": _for_numba_arguments,
        "cuda.core._program": source_lines.for_cuda_core,
        "pycuda.compiler": source_lines.for_pycuda,
        "triton.testing": partial(triton_timing.replace_do_bench, host),
        "triton.runtime.autotuner": partial(triton_timing.sample_trials, host),
        "torch": partial(_for_torch, host),
    }
    offers: dict[str, Callable[[ModuleType], None]] = {
        "numba.cuda.codegen": partial(ptx_offers.for_numba, host),
        "cuda.core._program": partial(ptx_offers.for_cuda_core, host),
        "pycuda.compiler": partial(ptx_offers.for_pycuda, host),
        "triton.compiler.compiler": partial(ptx_offers.for_triton, host),
    }
    for module, adapt in (*adapters.items(), *offers.items()):
        register_post_import_hook(adapt, module)


def _for_numba_grid_groups(codegen: ModuleType) -> None:
    """Numba links NVIDIA's device runtime for these alone."""

    @patch_function_wrapper(codegen, "get_cudalib")
    def ours(find: Callable[..., str], _: None, args: Any, kwargs: Any) -> str:
        return str(_GRID_SYNC) if args == ("cudadevrt",) else find(*args, **kwargs)


def _for_numba_arguments(devicearray: ModuleType) -> None:
    """Numba would read a tensor's address through PyTorch's C interface, which knows only the host's."""

    @patch_function_wrapper(devicearray, "_to_strided_memory_view")
    def by_device_address(view: Callable[..., Any], _: None, args: Any, kwargs: Any) -> Any:
        from numba.cuda import as_cuda_array

        first, *others = args
        return view(as_cuda_array(first) if getattr(first, "is_cuda", False) else first, *others, **kwargs)


def _for_torch(host: Host, torch: ModuleType) -> None:
    if torch.version.cuda or torch.version.hip:
        raise Unsupported(
            f"PyTorch {torch.__version__} is a GPU build, whose operators need closed libraries. "
            "Install a CPU build: warpglass gives it device='cuda'."
        )
    from warpglass.runtime.python import torch_device, torch_tensors

    torch_device.install(host)
    torch_tensors.install(host)
