"""Libraries hand the driver a cubin. These tell it where to get that cubin's PTX, if `check` wants it."""

from collections.abc import Callable
from types import ModuleType
from typing import Any

from wrapt import patch_function_wrapper

from warpglass.runtime.python.host import Host


def for_numba(host: Host, codegen: ModuleType) -> None:
    @patch_function_wrapper(codegen, "CUDACodeLibrary.get_cubin")
    def offering(get_cubin: Callable[..., Any], self: Any, args: Any, kwargs: Any) -> Any:
        cubin = get_cubin(*args, **kwargs)
        host.cuda.offered_ptx[bytes(getattr(cubin, "code", cubin))] = self.get_asm_str
        return cubin


def for_triton(host: Host, compiler: ModuleType) -> None:
    @patch_function_wrapper(compiler, "CompiledKernel._init_handles")
    def offering(load: Callable[[], None], self: Any, args: Any, kwargs: Any) -> None:
        if self.module is None:
            host.cuda.offered_ptx[self.kernel] = lambda: self.asm["ptx"]
        load(*args, **kwargs)


def for_pycuda(host: Host, compiler: ModuleType) -> None:
    @patch_function_wrapper(compiler, "compile_plain")
    def offering(compile: Callable[..., bytes], _: None, args: Any, kwargs: Any) -> bytes:
        cubin = compile(*args, **kwargs)
        source, options, _keep, nvcc, *_rest = args
        host.cuda.offered_ptx[cubin] = lambda: compile(source, options, False, nvcc, False, "ptx").decode()
        return cubin


def for_cuda_core(host: Host, core: Any) -> None:
    plain = core.Program

    class Program(plain):  # type: ignore[misc, valid-type]
        def __init__(self, code: Any, code_type: Any, options: Any = None) -> None:
            super().__init__(code, code_type, options)
            self._warpglass_arguments = code, code_type, options

        def compile(self, target_type: Any, *args: Any, **kwargs: Any) -> Any:
            built, (code, code_type, options) = (
                super().compile(target_type, *args, **kwargs),
                self._warpglass_arguments,
            )
            if target_type == "cubin" and code_type == "c++":
                again = plain(code, code_type, options)
                host.cuda.offered_ptx[bytes(built.code)] = lambda: again.compile(
                    "ptx", *args, **kwargs
                ).code.decode()
            return built

    core.Program = Program
