"""`torch.compile(model, backend="fuse")`. Importing this module registers it."""

from torch._dynamo.backends import registry

from mlir_fuse.torch._backend import (
    CompileWarning,
    Explanation,
    FallbackError,
    backend,
    explain,
)

__all__ = ["CompileWarning", "Explanation", "FallbackError", "backend", "explain"]

# Dynamo registers the entry point itself once it has imported this module, and
# would refuse the name if it were taken.
if registry._BACKENDS.get("fuse") is None:
    registry.register_backend(backend, name="fuse")
