// The kernel of the runtime's tests, for the CPU and for AMD GPUs:
// out[i] = in[i * stride] * scale, which faults on a NaN.

#include "Kernels.h"

static void scaleOne(struct ScaleArguments arguments, int64_t i) {
  if (i >= arguments.count)
    return;
  float value = arguments.in[i * arguments.stride];
  if (value != value)
    *arguments.fault = kNanFault;
  arguments.out[i] = value * arguments.scale;
}

#ifdef __AMDGCN__

#define GLOBAL __attribute__((address_space(1)))

__attribute__((amdgpu_kernel)) void scale(GLOBAL const float *in,
                                          GLOBAL float *out, int32_t count,
                                          int64_t stride,
                                          GLOBAL uint32_t *fault, float scale) {
  struct ScaleArguments arguments = {
      (const float *)in, (float *)out, count, stride, (uint32_t *)fault, scale};
  scaleOne(arguments, __builtin_amdgcn_workgroup_id_x() * kBlockElements +
                          __builtin_amdgcn_workitem_id_x());
}

#else

#include <stdlib.h>

void scale(const void *arguments, int64_t beginBlock, int64_t endBlock) {
  for (int64_t i = beginBlock * kBlockElements; i < endBlock * kBlockElements;
       ++i)
    scaleOne(*(const struct ScaleArguments *)arguments, i);
}

/// The same as a whole program, whose result lies backwards in its memory.
int32_t scaleWhole(const int64_t *in, int64_t *out) {
  int64_t count = in[1];
  if (count == 0)
    return kNanFault;
  union {
    int64_t bits;
    float value;
  } factor = {in[2]};
  float *memory = malloc(count * sizeof(float));
  for (int64_t i = 0; i < count; ++i)
    memory[count - 1 - i] = ((const float *)in[0])[i] * factor.value;
  out[0] = (int64_t)memory;
  out[1] = (int64_t)(memory + count - 1);
  out[2] = count;
  out[3] = -1;
  return 0;
}

#endif
