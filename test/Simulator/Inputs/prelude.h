// What lets one OpenCL C source build both for an AMD GPU and for the host.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#ifdef __AMDGCN__

#define LOCAL_ID __builtin_amdgcn_workitem_id_x()
#define GROUP_ID __builtin_amdgcn_workgroup_id_x()
#define GROUP_SIZE __builtin_amdgcn_workgroup_size_x()
#define BARRIER()                                                              \
  (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"),                      \
   __builtin_amdgcn_s_barrier(),                                               \
   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#define FROM_LANE(value, lane) __builtin_amdgcn_ds_bpermute((lane) * 4, value)
// libclc's function.
#define MATH(function, ...) function(__VA_ARGS__)

#else

uint hostLocalId(void), hostGroupId(void), hostGroupSize(void);
void hostBarrier(void);
int hostFromThread(int value, uint thread);

#define LOCAL_ID hostLocalId()
#define GROUP_ID hostGroupId()
#define GROUP_SIZE hostGroupSize()
#define BARRIER() hostBarrier()
#define FROM_LANE(value, lane)                                                 \
  hostFromThread(value, LOCAL_ID / WAVE * WAVE + (lane) % WAVE)
// The C library's function, in long double.
#define MATH(function, ...) __builtin_##function(__VA_ARGS__)

#endif

#define GLOBAL_ID (GROUP_ID * GROUP_SIZE + LOCAL_ID)
#define LANE (LOCAL_ID % WAVE)
