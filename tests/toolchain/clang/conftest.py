import pytest


@pytest.fixture(params=["gtx480", "mi210", "hd5650m"])
def board(request, gpu_named):
    """One for each of clang's back ends."""
    return gpu_named(request.param)


@pytest.fixture
def terascale(gpu_named):
    """For code that is the same on every target. This one has the fewest instructions to build it from."""
    return gpu_named("hd5650m")
