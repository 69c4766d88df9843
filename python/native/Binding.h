// What the files of the native module share.

#ifndef MLIR_FUSE_PYTHON_NATIVE_BINDING_H
#define MLIR_FUSE_PYTHON_NATIVE_BINDING_H

#include "mlir-fuse/Runtime/Device.h"

#include <nanobind/nanobind.h>

namespace mlir_fuse::python {

namespace nb = nanobind;

/// Raises the Python exception that fits the error's code. It needs the GIL.
[[noreturn]] void raise(const Error &error);

inline void check(const Status &status) {
  if (status.failed())
    raise(status.getError());
}

template <typename T>
T unwrap(Expected<T> expected) {
  if (expected.failed())
    raise(expected.getError());
  return std::move(*expected);
}

/// Opens a device for good, so that `stats()` counts its work.
Device openDevice(std::string_view name);

void bindControl(nb::module_ &module);
void bindExchange(nb::module_ &module);
void bindTensors(nb::module_ &module);
void bindTorch(nb::module_ &module);

} // namespace mlir_fuse::python

#endif // MLIR_FUSE_PYTHON_NATIVE_BINDING_H
