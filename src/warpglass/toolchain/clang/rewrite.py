"""Edits to LLVM IR that give every target one way to call a kernel."""

import re
from collections.abc import Mapping
from dataclasses import replace

from warpglass.records.assembly import Signature
from warpglass.toolchain.clang import ir

HIDDEN = ("global_offset_x", "global_offset_y", "global_offset_z", "work_dim", "printf")
_MARKER = re.compile(r'= (?:tail )?call (?:noundef )?(.+?) asm "hidden (\w+)", "=r"\(\)(?: #\d+)?')
_LINKAGE = re.compile(
    r"^(?:(?:available_externally|linkonce_odr|linkonce|weak_odr|weak|internal|private|dso_local|hidden"
    r"|protected) )*"
)
_LOCAL_MEMORY = "@__wg_local_memory"


def without_variables(module: str) -> str:
    """Keeps only the lines of the debug information."""
    module = re.sub(r"^ +#dbg_.*\n", "", module, flags=re.MULTILINE)
    return module.replace("emissionKind: FullDebug", "emissionKind: DebugDirectivesOnly")


def closed(module: str, inlines_all: bool) -> str:
    """Only kernels are called from outside, so that other functions go once they are inlined."""

    def edit(function: ir.Function) -> ir.Function:
        if function.is_kernel:
            return function
        tail = re.sub(r" comdat(\([^)]*\))?", "", function.tail)
        if inlines_all:
            tail = re.sub(r"#\d+", r"alwaysinline \g<0>", tail, count=1)
        return replace(function, head=_LINKAGE.sub("internal ", function.head), tail=tail)

    if inlines_all:
        module = re.sub(r"^(attributes #.*?) noinline( optnone)?", r"\1", module, flags=re.MULTILINE)
    return ir.edited(module, edit)


def with_only(module: str, kernel: str) -> str:
    """The other kernels do nothing."""
    return ir.edited(
        module,
        lambda each: replace(each, body="  ret void\n") if each.is_kernel and each.name != kernel else each,
    )


def hidden_parameters(function: ir.Function) -> dict[str, str]:
    """The IR type of each value that the function takes from the launch, in the order of their parameters."""
    types = {name: type for type, name in _MARKER.findall(function.body)}
    return {name: types[name] for name in HIDDEN if name in types}


def with_hidden_parameters(module: str) -> str:
    """Turns the markers of WG_HIDDEN into parameters."""

    def edit(function: ir.Function) -> ir.Function:
        added = (f"{type} %hidden.{name}" for name, type in hidden_parameters(function).items())
        body = _MARKER.sub(r"= bitcast \1 %hidden.\2 to \1", function.body)
        return replace(function, parameters=(*function.parameters, *added), body=body)

    return ir.edited(module, edit)


def as_cuda(module: str, kernels: Mapping[str, Signature]) -> str:
    """Makes OpenCL's __local and __constant arguments of what a CUDA launch can pass."""

    def edit(function: ir.Function) -> ir.Function:
        parameters = list(function.parameters)
        for index, parameter in enumerate(parameters):
            if function.is_kernel and parameter.startswith("ptr addrspace(3)"):
                name = parameter.rpartition(" ")[2]
                parameters[index] = f"i64 %offset.{index}"
                function = function.starting_with(
                    f"{name} = getelementptr i8, ptr addrspace(3) {_LOCAL_MEMORY}, {parameters[index]}"
                )
        return replace(function, parameters=tuple(parameters))

    spaces = {field.type.space for kernel in kernels.values() for field in kernel.parameters}
    if "constant" in spaces:  # Only a driver can map a buffer into a constant bank.
        module = module.replace("addrspace(4)", "addrspace(1)")
    if "local" in spaces:
        module = (
            f"{ir.edited(module, edit)}{_LOCAL_MEMORY} = external addrspace(3) global [0 x i8], align 128\n"
        )
    return module


def with_volatile_as_atomic(module: str) -> str:
    """LLVM finds the address space of an atomic access, but leaves a volatile one generic."""
    access = r"(load|store) volatile ((?:i\d+|float|double)\b.*?)(, align \d+)"
    return re.sub(access, r'\1 atomic \2 syncscope("agent") monotonic\3', module)
