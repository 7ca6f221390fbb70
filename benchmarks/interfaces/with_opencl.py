import sys

import numpy as np
import pyopencl as cl
from pyopencl.array import to_device

SOURCE = """
__kernel void scale(__global float *values, int n) {
    const int i = get_global_id(0);
    if (i < n) values[i] *= 2;
}"""

n = int(sys.argv[1])
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
values = to_device(queue, np.arange(n, dtype=np.float32))
kernel = cl.Kernel(cl.Program(queue.context, SOURCE).build(), "scale")
kernel(queue, (-(-n // 256),), (256,), values.data, np.int32(n), g_times_l=True)
assert (values.get() == 2 * np.arange(n)).all()
