"""Device code inside a program that clang built: an Assembly, in the frame of a fat binary."""

import msgspec

from warpglass.errors import CompileError
from warpglass.records.assembly import Assembly
from warpglass.toolchain import fatbin

_VERSION = 0x5701  # NVIDIA's fat binaries have 1.


def pack(assembly: Assembly) -> bytes:
    return fatbin.framed(_VERSION, msgspec.msgpack.encode(assembly))


def is_one(image: bytes) -> bool:
    return (
        image[: fatbin.HEADER_BYTES]
        == fatbin.framed(_VERSION, image[fatbin.HEADER_BYTES :])[: fatbin.HEADER_BYTES]
    )


def unpack(image: bytes) -> Assembly:
    try:
        return msgspec.msgpack.decode(image[fatbin.HEADER_BYTES :], type=Assembly)
    except msgspec.DecodeError as error:
        raise CompileError(f"the program's device code is damaged: {error}") from None
