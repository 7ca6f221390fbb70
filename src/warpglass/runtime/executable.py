"""Checks that an executable built elsewhere can be given the stand-in runtime."""

import os
import re
from pathlib import Path

from warpglass.errors import Error, Unsupported
from warpglass.runtime import libraries, standin
from warpglass.runtime.process import Program

_RELINK = (
    "Link it again with nvcc's `-cudart shared` (in CMake, set CMAKE_CUDA_RUNTIME_LIBRARY to Shared), "
    "or give warpglass its source files."
)


def load(file: Path) -> Program:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        with file.open("rb") as stream:
            elf = ELFFile(stream)
            needed = [
                tag.needed for each in elf.iter_segments("PT_DYNAMIC") for tag in each.iter_tags("DT_NEEDED")
            ]
            imported = (
                [
                    each.name
                    for table in elf.iter_sections("SHT_DYNSYM")
                    for each in table.iter_symbols()
                    if each["st_shndx"] == "SHN_UNDEF"
                ]
                if any(libraries.title(each.removeprefix("lib")) for each in needed)
                else []
            )
            has_kernels = elf.has_section(".nv_fatbin")
            is_library = elf["e_type"] != "ET_EXEC" and not any(elf.iter_segments("PT_INTERP"))
    except OSError as error:
        raise Error(f"cannot read {file}: {error.strerror}") from None
    except (ELFError, ValueError, OverflowError) as error:
        raise Error(f"{file} is neither CUDA source (.cu) nor a whole Linux executable ({error})") from None
    if is_library:
        raise Error(f"{file} is a library or an object file, not an executable")

    ours = standin.RUNTIME
    imports = {}
    for library in needed:
        name = re.sub(r"^lib|\.so.*", "", library)
        if title := libraries.title(name):
            imports[library] = tuple(each for each in imported if libraries.title(each) == title)
        if name == "cudart" and library != ours:
            raise Unsupported(
                f"{file} is linked with {library}, and warpglass stands in for {ours}. "
                "Build it with CUDA 13 and `-cudart shared`, or give warpglass its source files."
            )
    if has_kernels and ours not in needed:
        raise Unsupported(f"{file} holds NVIDIA's static CUDA runtime, which needs a real driver. {_RELINK}")
    if not os.access(file, os.X_OK):
        raise Error(f"{file} may not be executed; allow it with chmod +x")
    return Program(str(file), file, imports)
