"""AMD's words for what NVIDIA calls warps, blocks and SMs."""

import re
from collections.abc import Iterable

_AMD_WORDS = {
    "shared memory": "LDS",
    "local memory": "scratch memory",
    "an SM": "a CU",
    "SM": "CU",
    "warp": "wavefront",
    "block": "work-group",
    "thread": "work-item",
    "wave": "round",  # Of blocks. To AMD a wave is a wavefront.
}
_AMD = _AMD_WORDS | {
    word[0].upper() + word[1:]: theirs[0].upper() + theirs[1:] for word, theirs in _AMD_WORDS.items()
}
# Not in a file's name, an option or an identifier.
_WORD = re.compile(rf"(?<![\w./\\-])({'|'.join(_AMD)})(s?)(?![\w(<]|[\w-]*\.\w)")


def terms(isa: str) -> dict[str, str]:
    """The words to replace for a board with this instruction set."""
    return _AMD if isa in ("gcn", "r600") else {}


def common_isa(isas: Iterable[str]) -> str:
    """Whose words to use for several boards at once: AMD's only if all are AMD's."""
    return min(isas, key=lambda isa: bool(terms(isa)))


def translate(text: str, isa: str) -> str:
    """Our own prose in the board's words. It is not for source text or kernel names."""
    return _WORD.sub(lambda found: _AMD[found[1]] + found[2], text) if terms(isa) else text
