import pytest

from kernel_client import started


@pytest.fixture(scope="session")
def shared_kernel():
    with started("ukernel") as kernel:
        yield kernel


@pytest.fixture
def kernel(shared_kernel):
    """A running kernel that remembers no program."""
    shared_kernel.run("%reset -f\nget_ipython().ukernel.session.__init__(get_ipython().user_ns)")
    return shared_kernel
