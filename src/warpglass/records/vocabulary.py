"""What AMD and OpenCL call the things that CUDA calls threads, warps, blocks and SMs."""

import re


class Vocabulary:
    """Replaces CUDA's words in our own prose. It is not for source text or kernel names."""

    def __init__(self, words: dict[str, str]) -> None:
        self.words = words | {_capital(ours): _capital(theirs) for ours, theirs in words.items()}
        # Not in a file's name, an option or an identifier.
        self._word = re.compile(rf"(?<![\w./\\-])({'|'.join(self.words)})(s?)(?![\w(<]|[\w-]*\.\w)")

    def __call__(self, text: str) -> str:
        return self._word.sub(lambda found: self.words[found[1]] + found[2], text) if self.words else text


def _capital(word: str) -> str:
    return word[0].upper() + word[1:]


_WORK_ITEMS = {"block": "work-group", "thread": "work-item"}
_OPENCL = _WORK_ITEMS | {"shared memory": "local memory", "local memory": "private memory"}
_AMD = _WORK_ITEMS | {
    "shared memory": "LDS",
    "local memory": "scratch memory",
    "an SM": "a CU",
    "SM": "CU",
    "warp": "wavefront",
    "wave": "round",  # Of blocks. To AMD a wave is a wavefront.
}
CUDA, AMD = Vocabulary({}), Vocabulary(_AMD)
OPENCL, OPENCL_ON_AMD = Vocabulary(_OPENCL), Vocabulary(_AMD | _OPENCL)
