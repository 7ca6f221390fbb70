import codecs
import struct
from pathlib import Path

import pytest

from warpglass.errors import CompileError, Error, Unsupported
from warpglass.toolchain import names
from warpglass.toolchain.kernels import TEXT_FILE, Source, build

TARGET = "sm_90"
NAMED = """
extern "C" __global__ void plain(int *x) {}
namespace a { __global__ void inner(float *x) {} __global__ void twin() {} __device__ short grid[2][3]; }
namespace b { __global__ void twin() {} }
namespace { __global__ void hidden(int count) {} }
__global__ void overloaded(int) {}
__global__ void overloaded(const float *) {}
template <class T, unsigned N> __global__ void reduce(T *data) { static_assert(N > 1, "too few"); }
template __global__ void reduce<float, 256>(float *);
__device__ void helper() {}
"""
PTX = ".version 8.0\n.target sm_80\n.address_size 64\n.entry k(.param .u64 p, .param .f32 x) {ret;}\n"


@pytest.fixture(scope="module")
def named():
    return Source(NAMED, TARGET)


def value(binary):
    return struct.unpack("i", binary.variables["value"].contents.data)[0]


@pytest.mark.parametrize(
    ("name", "mangled"),
    [
        ("plain", "plain"),
        ("a::inner", "_ZN1a5innerEPf"),
        ("inner", "_ZN1a5innerEPf"),
        ("_ZN1a5innerEPf", "_ZN1a5innerEPf"),
        ("::b::twin", "_ZN1b4twinEv"),
        ("overloaded(int)", "_Z10overloadedi"),
        ("reduce< float,256 >", "_Z6reduceIfLj256EEvPT_"),
        ("reduce<float, 16 * 16>", "_Z6reduceIfLj256EEvPT_"),
    ],
)
def test_names_as_written(named, name, mangled):
    binary, kernel = named.find(name)
    assert binary is named.binary
    assert kernel.name == mangled


def test_an_anonymous_namespace(named):
    assert names.find_kernel(named.binary, "hidden").readable_name == "hidden"
    assert named.parameters("hidden")[0].name == "count"


def test_a_template_is_instantiated_on_demand(named):
    binary, kernel = named.find("reduce<double, 8>")
    assert kernel.name == "_Z6reduceIdLj8EEvPT_"
    assert kernel.name in binary.listings and kernel.name not in named.binary.kernels
    assert named.find("reduce<double,8>")[0] is named.find(kernel.name)[0] is binary
    assert named.parameters(kernel.name)[0].type.spelling == "double *"
    assert kernel.name in build(NAMED, TARGET, names=["reduce<double, 8>"]).kernels


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("overloaded", r"(?s)fits 2 kernels.*overloaded\(float const\*\).*overloaded\(int\)"),
        ("twin", r"(?s)a::twin.*b::twin"),
        ("missing", r"no kernel is named 'missing'.*a::inner.*plain"),
        ("missing<3>", "no kernel is named"),
        ("helper", "no kernel is named"),
        ("", "no kernel is named"),
        ("reduce", "named with its arguments"),
        ("reduce<int, 1>", "too few"),
    ],
)
def test_names_that_mean_no_one_kernel(named, name, message):
    with pytest.raises(Error, match=message):
        named.find(name)


def test_variables(named):
    mangled, type = named.variable("a::grid")
    assert (mangled, type.spelling, type.size, type.element.size) == ("_ZN1a4gridE", "short[2][3]", 12, 6)
    with pytest.raises(Error, match="the variables are: a::grid"):
        named.variable("missing")


def test_text_for_reports(named, tmp_path):
    assert named.text(str(TEXT_FILE)) == NAMED
    assert named.text(str(tmp_path / "gone.h")) is None


def test_an_error_carries_the_compilers_message():
    with pytest.raises(CompileError, match=r'source\.cu\(2\): error: identifier "y" is undefined'):
        build("__global__ void k(int *x) {\n *x = y; }", TARGET)
    with pytest.raises(CompileError, match=r'cannot open source file "absent\.h"'):
        build("#include <absent.h>\n__global__ void k() {}", TARGET)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
def test_files_as_people_save_them(tmp_path, encoding):
    folder = tmp_path / "my kérnels"
    folder.mkdir()
    header = "// größe\n#define STEP \\\n 3\n"
    text = '// café\n#include "my step.h"\n__global__ void k(int *x) {\n*x += STEP; }\n'
    (folder / "my step.h").write_text(header, encoding, newline="\r\n")
    (folder / "a b.CU").write_text(text, encoding, newline="\r\n")
    source = Source(folder / "a b.CU", TARGET)
    (listing,) = source.binary.listings.values()
    (clean,) = build("__global__ void k(int *x) { *x += 3; }", TARGET).listings.values()
    assert [line for line in listing.splitlines() if "/*" in line] == [
        line for line in clean.splitlines() if "/*" in line
    ]
    assert f'File "{folder / "a b.CU"}", line 4' in listing
    assert source.text(str(folder / "a b.CU")).split("\n")[3] == "*x += STEP; }"
    assert source.text(str(folder / "my step.h")).split("\n")[2] == " 3"


def test_utf16_is_named_as_the_cause(tmp_path):
    (tmp_path / "a.cu").write_text("__global__ void k() {}", "utf-16")
    with pytest.raises(CompileError, match="UTF-16"):
        build(tmp_path / "a.cu", TARGET)


@pytest.mark.parametrize(
    "include",
    ['"../lib/outer.h"', "<outer.h>", "NAME", '"{lib}/outer.h"'],
    ids=["relative", "angle", "macro", "absolute"],
)
def test_an_edited_header_recompiles(tmp_path, include):
    lib, main = tmp_path / "lib", tmp_path / "src" / "main.cu"
    lib.mkdir()
    main.parent.mkdir()
    main.write_text(f"#include {include.format(lib=lib)}\n__device__ int value = VALUE;")
    (lib / "outer.h").write_text('#include "inner.h"')
    for number in (1, 2):
        (lib / "inner.h").write_bytes(codecs.BOM_UTF8 + b"#define VALUE %d" % number)
        assert value(build(main, TARGET, options=["-I", str(lib), '-DNAME="outer.h"'])) == number


def test_a_header_that_appears_earlier_on_the_path_recompiles(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lib").mkdir()
    for number, file in enumerate(["lib/value.h", "value.h"], 1):
        Path(file).write_text(f"__device__ int value = {number};")
        assert value(build('#include "value.h"', TARGET, options=["-Ilib"])) == number


def test_nvcc_options(tmp_path):
    (tmp_path / "first.h").write_text("#define B 20")
    options = ["-O3", "-D", "A=1", "-std", "c++20", "-Xcompiler", "-Wall", "-lineinfo", "-lm", "-arch=sm_75"]
    options += [
        "--use_fast_math",
        "-Xptxas",
        "-v,-O2",
        "-include",
        str(tmp_path / "first.h"),
        "-maxrregcount=32",
    ]
    binary = build("__device__ int value = A + B + (__cplusplus > 202000) * 300;", TARGET, options=options)
    assert (value(binary), binary.target) == (321, TARGET)
    with pytest.raises(CompileError, match="no-such-option"):
        build("", TARGET, options=["--no-such-option"])


def test_ptx(tmp_path):
    (tmp_path / "k.ptx").write_text("// café\n" + PTX, "utf-8-sig", newline="\r\n")
    for source in (Source(tmp_path / "k.ptx", TARGET), Source(PTX, TARGET, "ptx")):
        assert [(field.offset, field.type.size) for field in source.parameters("k")] == [(0, 8), (8, 4)]
    assert build(PTX.replace("sm_80", "sm_90a"), TARGET, "ptx").target == "sm_90a"
    with pytest.raises(CompileError, match=r"source\.ptx, line 4"):
        build(PTX.replace("ret", "frobnicate"), TARGET, "ptx")


def test_a_cubin_must_fit_the_target(tmp_path):
    file = tmp_path / "k.cubin"
    file.write_bytes(build(PTX, "sm_80", "ptx").image)
    assert build(file, "sm_86").target == "sm_80"
    with pytest.raises(Unsupported, match=r"no code for sm_90.*compute capability 8\.0 or a later 8\.x"):
        build(file, "sm_90")


@pytest.mark.parametrize(
    ("source", "language", "error", "message"),
    [
        ("", "fortran", CompileError, "unknown language"),
        (Path("absent.cu"), None, CompileError, "cannot read .*absent.cu"),
        (Path("absent.cubin"), None, CompileError, "cannot read .*absent.cubin"),
        ("add.cu", None, CompileError, "pass Path"),
        (b"", None, CompileError, "text or a Path"),
    ],
)
def test_sources_that_cannot_be_built(source, language, error, message):
    with pytest.raises(error, match=message):
        build(source, TARGET, language)
