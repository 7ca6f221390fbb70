"""The runtime API, through programs that check themselves, and against the wheel's headers and library."""

import ctypes
import re
import subprocess

import pytest
from commands import PROGRAMS, behaviour, warpglass
from headers import layout_claims

from warpglass.devices import catalogue
from warpglass.runtime import standin, trampolines
from warpglass.runtime.cudart import calls, enums, properties, status, structs, texture_structs
from warpglass.toolchain import wheels

CASES = re.findall(r"^CASE\((\w+)\)", (PROGRAMS / "api.cu").read_text(), re.MULTILINE)
STRUCTS = {
    "cudaDeviceProp": structs.DeviceProp,
    "cudaFuncAttributes": structs.FuncAttributes,
    "cudaPointerAttributes": structs.PointerAttributes,
    "cudaLaunchConfig_t": structs.LaunchConfig,
    "cudaLaunchAttribute": structs.LaunchAttribute,
    "cudaChannelFormatDesc": texture_structs.ChannelFormatDesc,
    "cudaResourceDesc": texture_structs.ResourceDesc,
    "cudaResourceViewDesc": texture_structs.ResourceViewDesc,
    "cudaTextureDesc": texture_structs.TextureDesc,
    "cudaKernelNodeParams": structs.KernelNodeParams,
    "cudaMemsetParams": structs.MemsetParams,
    "cudaMemcpy3DParms": structs.Memcpy3DParms,
    "cudaMemPoolProps": structs.MemPoolProps,
    "cudaMemAllocNodeParams": structs.MemAllocNodeParams,
}


@pytest.mark.parametrize("case", CASES)
def test_case(case):
    result = warpglass("run", "api.cu", "--", case)
    assert (result.stdout, result.returncode) == ("passed\n", 0), result.stderr


def test_reset_frees_memory_and_restores_variables():
    assert behaviour("run", "reset").stdout == "passed\n"


def test_struct_layouts_and_enumerations_match_the_header():
    claims = layout_claims(STRUCTS)
    for enumeration in (
        "cudaError",
        "cudaDeviceAttr",
        "cudaLimit",
        "cudaFuncAttribute",
        "cudaLaunchAttributeID",
    ):
        assert len(enums.names(enumeration)) > 5
        claims += [f"{member} == {value}" for value, member in enums.names(enumeration).items()]
    source = "#include <cuda_runtime_api.h>\n" + "".join(f'static_assert({c}, "{c}");\n' for c in claims)
    command = ["g++", "-fsyntax-only", "-w", f"-I{wheels.include_folders()[0]}", "-xc++", "-"]
    result = subprocess.run(command, input=source, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_error_names_and_texts_are_nvidias():
    real = ctypes.CDLL(str(wheels.library("cudart")))
    real.cudaGetErrorName.restype = real.cudaGetErrorString.restype = ctypes.c_char_p
    for code in (*status.Status, 12345):
        assert status.name(code) == real.cudaGetErrorName(code).decode()
        assert status.describe(code) == real.cudaGetErrorString(code).decode()


def test_the_stand_in_exports_what_the_real_library_does(tmp_path):
    real = wheels.library("cudart")
    (tmp_path / real.name).write_bytes(standin.libraries()[0].image)
    exported = trampolines.exported_functions(real)
    assert len(exported) > 400
    assert set(trampolines.exported_functions(tmp_path / real.name)) >= set(exported) >= set(calls.declared())


@pytest.mark.parametrize("board", [board.name for board in catalogue.boards("sass", "ptx")])
def test_every_attribute_up_to_cuda_12_has_a_value_that_fits_an_int(board):
    known = properties.attributes(catalogue.load(board))
    for number, name in enums.names("cudaDeviceAttr").items():
        if number <= 125 and not re.search(r"Reserved\d", name):
            assert -1 <= known[name.removeprefix("cudaDevAttr").lower()] < 2**31


def test_the_manual_lists_every_call():
    manual = (PROGRAMS.parents[2] / "docs" / "cuda-runtime.md").read_text()
    listed = set()
    for name, has_async in re.findall(r"`(cuda\w+)(\[Async\])?`", manual):
        listed |= {name, f"{name}Async"} if has_async else {name}
    assert {name for name in calls.declared() if not name.startswith("__")} - listed == set()
