import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from warpglass.checks.bits import Bits

SIZE = 70
SPANS = st.tuples(st.integers(0, SIZE), st.integers(0, SIZE)).map(sorted)


@given(st.lists(st.tuples(SPANS, st.booleans()), max_size=5), SPANS)
def test_bits_agree_with_an_array_of_flags(fills, span):
    bits, flags = Bits(SIZE, True), np.ones(SIZE, bool)
    for (start, stop), value in fills:
        bits.fill(start, stop, value)
        flags[start:stop] = value
    start, stop = span
    assert bits.read(start, stop).tolist() == flags[start:stop].tolist()
    assert bits.first_clear(start, stop) == next((at for at in range(start, stop) if not flags[at]), None)
