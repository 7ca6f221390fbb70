import pytest

# One board for each of clang's back ends, and for each generation that our headers treat apart.
BOARDS = ["h100", "hd5650m"]


@pytest.fixture(params=BOARDS)
def board(request, gpu_named):
    return gpu_named(request.param)
