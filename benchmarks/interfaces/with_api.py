import sys
from pathlib import Path

import numpy as np

import warpglass as wg

n = int(sys.argv[1])
values = np.arange(n, dtype=np.float32)
kernel = wg.GPU(sys.argv[2]).compile(Path(__file__).with_name("scale.cu")).kernel("scale")
getattr(kernel, sys.argv[3])(-(-n // 256), 256, (values, n))
assert (values == 2 * np.arange(n)).all()
