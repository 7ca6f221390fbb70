"""The compiled code that is recorded, and the hashes that tell when it or its inputs have changed."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from warpglass.isa.sass.listing import parse_listing
from warpglass.recording import results
from warpglass.recording.bugs import Specimen
from warpglass.recording.instructions import FAMILIES, ONLY_TARGETS, Form
from warpglass.recording.instructions.form import OWN_LINE, module_text
from warpglass.records.binary import Binary
from warpglass.toolchain import cubin, kernels, ptx, targets
from warpglass.workloads import Workload

_FAMILY_OF = {form.name: family for family, forms in FAMILIES.items() for form in forms}


@dataclass(frozen=True)
class Code:
    """One kernel."""

    file: str  # What a kit calls the cubin.
    binary: Binary
    kernel: str
    recipe: str

    @property
    def sass(self) -> str:
        """A hash of the encodings of the kernel and of any function that it may call, and of nothing else."""
        listings = self.binary.listings
        names = [self.kernel, *sorted(listings.keys() - self.binary.kernels.keys())]
        return results.digest(*(_encodings(listings[name]) for name in names))

    def mnemonics(self, line: int | None = None) -> set[str]:
        """The kernel's opcodes with their modifiers; with `line`, those that come from that source line."""
        listed = parse_listing(self.binary.listings[self.kernel]).lines
        parts = (each.parts() for each in listed if line in (None, each.line))
        return {".".join([opcode, *modifiers]) for _, opcode, modifiers, _ in parts}


@cache
def _encodings(listing: str) -> str:
    return results.digest(*(f"{line.encoding:x}" for line in parse_listing(listing).lines))


def compiler() -> str:
    return f"NVRTC {version('nvidia-cuda-nvrtc')}, ptxas {version('nvidia-cuda-nvcc')}"


def _number(target: str) -> int:
    major, minor, _ = targets.parse(target)
    return 10 * major + minor


def has_workload(target: str, workload: Workload) -> bool:
    return workload.exists_on(_number(target))


def has_specimen(target: str, specimen: Specimen) -> bool:
    return specimen.minimum_sm <= _number(target)


def has_form(target: str, form: Form) -> bool:
    only = ONLY_TARGETS.get(_FAMILY_OF[form.name], target)
    return form.minimum_sm <= _number(target) and targets.runs(target, only)


@cache
def compiled(source: Path, target: str, options: tuple[str, ...] = ()) -> Binary:
    return kernels.build(source, target, options=options)


@cache
def _assembled(family: str, target: str) -> Binary:
    forms = [form for form in FAMILIES[family] if has_form(target, form)]
    text = module_text(forms, ONLY_TARGETS.get(family, target))
    return cubin.read(ptx.assemble(text, target, name=f"{family}.ptx"))


@cache
def of_workload(target: str, workload: Workload) -> Code:
    binary = compiled(workload.source, target, workload.options)
    recipe = results.inputs_digest(workload.prepare(workload.test_size))
    return Code(f"workloads-{workload.source.stem}.cubin", binary, workload.kernel, recipe)


def of_form(target: str, form: Form) -> Code:
    family = _FAMILY_OF[form.name]
    recipe = results.digest(form.inputs())
    return Code(f"instructions-{family}.cubin", _assembled(family, target), form.kernel, recipe)


def is_kept(form: Form, code: Code) -> bool:
    """Whether the compiler made of a form what it is there for."""
    return form.is_among(code.mnemonics(OWN_LINE))


def of_specimen(target: str, specimen: Specimen) -> Code:
    binary = compiled(specimen.source, target, specimen.options)
    launch = f"{specimen.tool} {specimen.threads} {specimen.n}" + f" {specimen.blocks}" * (
        specimen.blocks > 1
    )
    recipe = results.digest(launch, specimen.known_inputs())
    return Code(f"{specimen.source.stem}{''.join(specimen.options)}.cubin", binary, specimen.kernel, recipe)
