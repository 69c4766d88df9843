"""`torch.compile(model, backend="fuse")`. Importing this module registers it."""

import torch

if torch.__version__ < (2, 10):
    raise ImportError(
        f"the fuse back end needs PyTorch 2.10 or later, found {torch.__version__}"
    )

from torch._dynamo.backends import registry

from mlir_fuse.torch._backend import backend
from mlir_fuse.torch._compile import CompileWarning, FallbackError
from mlir_fuse.torch._explanation import Explanation, explain

__all__ = ["CompileWarning", "Explanation", "FallbackError", "backend", "explain"]

# Dynamo registers the entry point itself once it has imported this module, and
# would refuse the name if it were taken.
if registry._BACKENDS.get("fuse") is None:
    registry.register_backend(backend, name="fuse")
