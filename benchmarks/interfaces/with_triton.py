import sys

import torch
import triton
import triton.language as tl


@triton.jit
def scale(values, n):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(values + at, 2 * tl.load(values + at, at < n), at < n)


n = int(sys.argv[1])
values = torch.arange(float(n)).to("cuda")
scale[(triton.cdiv(n, 256),)](values, n, num_warps=8)
assert torch.equal(values.cpu(), 2 * torch.arange(float(n)))
