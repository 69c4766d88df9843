"""Tensors whose operations fuse by themselves."""

from mlir_fuse._session import stats, sync

__all__ = ["stats", "sync"]
