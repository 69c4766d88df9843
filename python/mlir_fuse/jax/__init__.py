"""Runs JAX functions with our kernels. JAX traces and differentiates them."""

from mlir_fuse.jax._jit import Jitted, jit

__all__ = ["Jitted", "jit"]
