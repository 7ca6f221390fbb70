"""Timed loops in PTX, with the parameters and the stamps of kernels/harness.cuh."""

from collections import Counter

from warpglass.isa.sass.listing import Listing
from warpglass.probes import sass
from warpglass.probes.probe import Check, Data, Inconclusive, Unit
from warpglass.probes.rig import LONG, SHORT

_HEADER = ".version 8.0\n.target sm_50\n.address_size 64\n"
# A first round of `warm` trips is not timed. `first` and `second` are the probe's own.
_KERNEL = """
.visible .entry {name}(
  .param .u64 stamps, .param .u64 trips, .param .u64 warm, .param .u64 first, .param .u64 second
) {{
  .reg .pred %again, %timed, %p;
  .reg .b32 %left, %start, %end, %thread, %trips, %number, %r<16>;
  .reg .b64 %stamp, %first, %second, %wide, %d<16>;
  ld.param.u32 %trips, [trips];
  ld.param.u32 %left, [warm];
  ld.param.u64 %first, [first];
  ld.param.u64 %second, [second];
  cvt.u32.u64 %number, %first;
  mov.u32 %thread, %tid.x;
  {before}
  mov.u32 %end, 0;
ROUND:
  setp.ne.u32 %timed, %end, 0;
  bar.sync 0;
  mov.u32 %start, %clock;
TRIP:
  sub.u32 %left, %left, 1;
  setp.ne.u32 %again, %left, 0;
  {body}
  @%again bra TRIP;
DONE:
  mov.u32 %end, %clock;
  mov.u32 %left, %trips;
  @!%timed bra ROUND;
  ld.param.u64 %stamp, [stamps];
  cvta.to.global.u64 %stamp, %stamp;
  shr.u32 %thread, %thread, 5;
  mad.wide.u32 %stamp, %thread, 24, %stamp;
  st.global.u32 [%stamp], %start;
  st.global.u32 [%stamp + 8], %end;
  setp.eq.u32 %p, %trips, 0;
  {keep}
  ret;
}}
"""


def kernel(name: str, before: str, body: str, results: list[str]) -> str:
    """`results` are stored if there are no trips, which never happens, so that the work is needed."""
    keep = (f"@%p st.volatile.global.b{64 if '%d' in each else 32} [%stamp], {each};" for each in results)
    return _KERNEL.format(name=name, before=before, body=body, keep="\n".join(keep))


def unit(*parts: str) -> Unit:
    return Unit(_HEADER + "".join(parts))


def holding(name: str, opcode: str, count: int) -> Check:
    def inspect(listing: Listing) -> Data:
        found = len(sass.matching(listing.lines, opcode))
        if found < count:
            raise Inconclusive(f"there should be {count} of {opcode}, and there are {found}")
        return {}

    return Check.of(name, inspect)


def two_lengths(name: str) -> Check:
    """Finds `mix`: the instructions of one step."""

    def inspect(short: Listing, long: Listing) -> Data:
        added = Counter(map(sass.mnemonic, long.lines)) - Counter(map(sass.mnemonic, short.lines))
        if added.total() < LONG - SHORT:
            raise Inconclusive("the longer loop has fewer added instructions than added steps")
        return {"mix": {each: count / (LONG - SHORT) for each, count in added.most_common() if count > 2}}

    return Check(name, (f"{name}_{SHORT}", f"{name}_{LONG}"), inspect)
