import sys

import numpy as np
from numba import cuda


@cuda.jit
def scale(values, n):
    i = cuda.grid(1)
    if i < n:
        values[i] *= np.float32(2)


n = int(sys.argv[1])
values = cuda.to_device(np.arange(n, dtype=np.float32))
scale[-(-n // 256), 256](values, n)
assert (values.copy_to_host() == 2 * np.arange(n)).all()
