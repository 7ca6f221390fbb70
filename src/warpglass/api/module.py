"""Compiled code, loaded on a GPU."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from warpglass.api.arguments import numpy_dtype
from warpglass.api.kernel import Kernel
from warpglass.engine.image import Image
from warpglass.engine.memory import Allocation
from warpglass.records.binary import Binary, Field, KernelInfo
from warpglass.toolchain import datatypes, names

if TYPE_CHECKING:
    from warpglass.api.gpu import GPU
    from warpglass.toolchain.compilers import Compiled


class Module:
    def __init__(self, gpu: "GPU", binary: Binary, source: "Compiled | None" = None) -> None:
        self.gpu = gpu
        self.binary = binary
        self._source = source
        self.log = source.log if source else ""  # clang's warnings.
        self.has_source = source is not None
        self.language = source.language if source else None
        self.checked_images: dict[Image, Image | None] = {}  # For each of its own, the one that `check` runs.
        self._kernels: dict[str, Kernel] = {}
        with gpu.lock:
            self._image = Image(binary, gpu.memory, None, gpu.exact_tensor_sums)

    def kernel(self, name: str) -> Kernel:
        """A kernel by its name as written; a template with its arguments, as in "reduce<256>"."""
        binary, info = (
            self._source.find(name) if self._source else (self.binary, names.find_kernel(self.binary, name))
        )
        if info.name not in self._kernels:
            with self.gpu.lock:
                image = self._image
                if binary is not self.binary:
                    image = Image(binary, self.gpu.memory, image, self.gpu.exact_tensor_sums)
            self._kernels[info.name] = Kernel(self, image, info)
        return self._kernels[info.name]

    def symbol(self, name: str) -> np.ndarray:
        """A __constant__ or __device__ variable as an array; of bytes, if its type is not known."""
        mangled, type = (
            self._source.variable(name)
            if self._source
            else (names.find_variable(self.binary, name).name, None)
        )
        data = self.variable(mangled).data
        if type is None:
            return data
        dtype = numpy_dtype(type)
        return data.view(dtype.base).reshape(dtype.shape or (1,))

    def variable(self, mangled: str) -> Allocation:
        return self._image.variables[mangled]

    def parameters(self, info: KernelInfo) -> tuple[Field, ...]:
        return self._source.parameters(info.name) if self._source else datatypes.from_signature(info)

    def source_text(self, file: str) -> str | None:
        if self._source:
            return self._source.text(file)
        path = Path(file)
        return path.read_text("utf-8-sig", errors="replace") if path.is_file() else None
