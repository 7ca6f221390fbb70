"""AMD's words for what NVIDIA calls warps, blocks and SMs."""

from collections.abc import Iterable

from warpglass.records.vocabulary import AMD


def terms(isa: str) -> dict[str, str]:
    """The words to replace for a board with this instruction set."""
    return AMD.words if isa in ("gcn", "r600") else {}


def common_isa(isas: Iterable[str]) -> str:
    """Whose words to use for several boards at once: AMD's only if all are AMD's."""
    return min(isas, key=lambda isa: bool(terms(isa)))


def translate(text: str, isa: str) -> str:
    """Our own prose in the board's words. It is not for source text or kernel names."""
    return AMD(text) if terms(isa) else text
