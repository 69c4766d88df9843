"""What every test of the PyTorch back end starts from."""

import logging
import warnings

import pytest
import torch

import mlir_fuse.torch

# Else pytest gives this logger a handler, and PyTorch prints every graph for it.
logging.getLogger("torch.__trace").propagate = True


@pytest.fixture(autouse=True)
def fresh_compiler():
    """A region that the compiler refuses fails the test, and hides in no fallback."""
    torch._dynamo.reset()
    torch.manual_seed(0)
    mlir_fuse.torch.explain(reset=True)
    # A test may change the back end, which the key of a cached graph cannot know.
    uncached = torch._functorch.config.patch(enable_autograd_cache=False)
    with uncached, warnings.catch_warnings():
        warnings.simplefilter("error", mlir_fuse.torch.CompileWarning)
        yield
