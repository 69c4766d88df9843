// Kernels with a planted fault, and the same kernels without it.

kernel void scale(float factor, global float *data) { data[GLOBAL_ID] *= factor; }

kernel void copy_wide(global uint4 *out, global const uint4 *in) {
  out[GLOBAL_ID] = in[GLOBAL_ID];
}

/// Each bit of `barriers` keeps one of the two that are needed.
kernel void rotate(global uint *data, uint barriers, uint distance) {
  local volatile uint shared[256];
  shared[LOCAL_ID] = data[LOCAL_ID];
  for (int round = 0; round < 2; ++round) {
    if (barriers & 1)
      BARRIER();
    uint next = shared[(LOCAL_ID + distance) % 256];
    if (barriers & 2)
      BARRIER();
    data[LOCAL_ID] = shared[LOCAL_ID] = next;
  }
}

kernel void all_write_one_word(global uint *data) {
  local volatile uint shared;
  shared = data[LOCAL_ID];
}

/// Only the workgroup that `writer` names fills what all of them read.
kernel void read_shared(global uint *data, uint writer, uint byte) {
  local uint shared[64];
  if (GROUP_ID == writer)
    shared[LOCAL_ID] = data[LOCAL_ID];
  BARRIER();
  data[LOCAL_ID] = *(local volatile uint *)(byte + (uint)shared);
}

kernel void read_private(global uint *data) {
  volatile uint own[8] = {0};
  data[0] = own[data[0]];
}

/// Sums each wave, if `lanes` is its size.
kernel void wave_sum(global uint *data, uint lanes) {
  uint sum = data[LOCAL_ID];
  for (uint distance = 1; distance < lanes; distance *= 2)
    sum += FROM_LANE(sum, LANE ^ distance);
  data[LOCAL_ID] = sum;
}

kernel void unknown_opcode(global uint *data) {
  data[0] = __builtin_amdgcn_lerp(data[1], data[2], data[3]);
}

kernel void unknown_modifier(global float *data) {
  __asm__("v_add_f32_e64 %0, %1, %1 mul:2" : "=v"(data[0]) : "v"(data[1]));
}

kernel void hangs(global uint *data) { __asm__ volatile("s_branch -1"); }

kernel void uses_undeclared_register(global uint *data) {
  __asm__ volatile("v_mov_b32 v200, 0");
}

kernel void traps(global uint *data) { __builtin_trap(); }

kernel __attribute__((reqd_work_group_size(64, 1, 1))) void
needs_64(global uint *data) {}
