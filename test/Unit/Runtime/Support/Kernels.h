// The interface of Kernels.c.

#ifndef MLIR_FUSE_TEST_RUNTIME_KERNELS_H
#define MLIR_FUSE_TEST_RUNTIME_KERNELS_H

#include <stdint.h>

enum { kBlockElements = 64, kNanFault = 77 };

/// Its fields are in an order that needs padding, inside and at the end.
struct ScaleArguments {
  const float *in;
  float *out;
  int32_t count;
  int64_t stride;
  uint32_t *fault;
  float scale;
};

#endif // MLIR_FUSE_TEST_RUNTIME_KERNELS_H
