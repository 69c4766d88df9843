// Kernels that must do on every chip what they do on the host. Each runs in
// workgroups of 256 threads, and has 16 words a thread in each of two arrays.

#define KERNEL(name)                                                           \
  kernel __attribute__((reqd_work_group_size(256, 1, 1))) void name(           \
      global uint *restrict out, global const uint *restrict in)

#define COPY(type, to, from)                                                   \
  ((global type *)out)[to] = ((global const type *)in)[from]

KERNEL(global_widths) {
  uint i = GLOBAL_ID;
  COPY(uchar, i * 64 + 1, i * 3);
  COPY(ushort, i * 32 + 1, i * 5);
  COPY(uint2, i * 8 + 1, i * 7);
  COPY(uint4, i * 4 + 1, i ^ 5);
  *(global uint3 *)(out + i * 16 + 8) = *(global const uint3 *)(in + i * 4) + 1;
  out[i * 16 + 11] = 0;
  out[i * 16 + 12] = ((global const char *)in)[i + 9];
  out[i * 16 + 13] = ((global const short *)in)[i + 9];
  out[i * 16 + 14] = (in + i + 100)[-77];
}

KERNEL(scalar_loads) {
  uint g = GROUP_ID;
  global uint *to = out + GLOBAL_ID * 16;
  uint16 wide = ((global const uint16 *)in)[g];
  uint8 eight = ((global const uint8 *)in)[g + 9];
  *(global uint8 *)to = wide.lo * wide.hi + eight;
  to[8] = ((global const char *)in)[g] + ((global const uchar *)in)[g + 7];
  to[9] = ((global const short *)in)[g] + ((global const ushort *)in)[g + 7];
}

#define HALVES(space, from, to)                                                \
  do {                                                                         \
    short2 shorts = {((space short *)from)[i], ((space short *)from)[i + 9]};  \
    short2 bytes = {((space char *)from)[i], ((space uchar *)from)[i + 9]};    \
    short2 sum = shorts * bytes;                                               \
    ((space short *)to)[i * 4] = sum.y;                                        \
    ((space char *)to)[i * 8 + 4] = sum.y;                                     \
    ((space short *)to)[i * 4 + 3] = sum.x;                                    \
  } while (0)

KERNEL(global_halves) {
  uint i = GLOBAL_ID;
  HALVES(global, in, out);
}

KERNEL(local_widths) {
  local uint4 first[256], second[256];
  uint i = LOCAL_ID;
  first[i] = second[i] = ((global const uint4 *)in)[GLOBAL_ID];
  BARRIER();
  HALVES(local, first, second);
  ((local uint2 *)second)[256 + i] = ((local uint2 *)first)[511 - i];
  BARRIER();
  ((global uint4 *)out)[GLOBAL_ID] = second[255 - i];
}

KERNEL(local_pairs) {
  local ulong words[1024];
  local uint *halves = (local uint *)words;
  uint i = LOCAL_ID, x = in[GLOBAL_ID];
  words[i] = x;
  words[i + 256] = (ulong)x * x;
  halves[1024 + 3 * i] = x + 1;
  halves[1026 + 3 * i] = x + 2;
  BARRIER();
  i = 255 - i;
  ((global ulong *)out)[GLOBAL_ID] =
      words[i / 2] - words[i / 2 + 3] + halves[i] * halves[i + 512] +
      (halves[1024 + 3 * i] ^ halves[1026 + 3 * i]);
}

KERNEL(tree_reduction) {
  local uint sums[256];
  sums[LOCAL_ID] = in[GLOBAL_ID];
  for (uint half_size = 128; half_size > 0; half_size /= 2) {
    BARRIER();
    if (LOCAL_ID < half_size)
      sums[LOCAL_ID] += sums[LOCAL_ID + half_size];
  }
  if (LOCAL_ID == 0)
    out[GROUP_ID] = sums[0];
}

KERNEL(transpose) {
  local ushort tile[16][17];
  uint row = LOCAL_ID / 16, column = LOCAL_ID % 16;
  tile[row][column] = in[GLOBAL_ID];
  BARRIER();
  out[GLOBAL_ID] = tile[column][row];
}

KERNEL(divergence) {
  uint x = in[GLOBAL_ID] % 1000 + 1, steps = 0;
  for (; x != 1 && steps < in[GROUP_ID] % 50 + 20; ++steps) {
    if (x % 2 == 0) {
      x /= 2;
      continue;
    }
    for (uint j = 0; j < x % 4; ++j)
      steps += in[j + x % 64] & 1;
    if (x % 37 == 0)
      return;
    x = 3 * x + 1;
  }
  out[GLOBAL_ID] = steps * 1000 + x;
}

constant uint primes[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37};

KERNEL(constant_table) {
  out[GLOBAL_ID] = primes[in[GLOBAL_ID] % 12] * primes[GROUP_ID];
}

KERNEL(register_indexing) {
  typedef uint Table __attribute__((ext_vector_type(32)));
  Table table;
  for (uint j = 0; j < 32; ++j)
    table[j] = in[GLOBAL_ID + j];
  table[in[GROUP_ID] % 32] = 7;
  out[GLOBAL_ID] = table[in[GLOBAL_ID] % 32];
}

KERNEL(private_memory) {
  uint counts[300];
  for (uint j = 0; j < 300; ++j)
    counts[j] = j;
  for (uint j = 0; j < 16; ++j)
    ((uchar *)counts)[in[GLOBAL_ID + j] % 1200] += j;
  out[GLOBAL_ID] = counts[in[GLOBAL_ID] % 1200 / 4];
}

/// A generic pointer needs flat instructions, and a call needs a stack.
__attribute__((noinline)) static void mix_into(uint *to, const uint *from) {
  volatile uint kept[2] = {*to, *from};
  *to = kept[0] * 31 + kept[1];
}

KERNEL(calls) {
  local uint shared[256];
  uint own = 5;
  shared[LOCAL_ID] = 9;
  mix_into(&own, in + GLOBAL_ID);
  mix_into(shared + LOCAL_ID, &own);
  mix_into(out + GLOBAL_ID, shared + LOCAL_ID);
}

KERNEL(dot_products) {
  uint i = GLOBAL_ID * 3;
  int4 s = __builtin_convertvector(as_char4(in[i]), int4) *
           __builtin_convertvector(as_char4(in[i + 1]), int4);
  uint4 u = __builtin_convertvector(as_uchar4(in[i + 2]), uint4) *
            __builtin_convertvector(as_uchar4(in[i + 3]), uint4);
  out[i] = in[i + 4] + s.x + s.y + s.z + s.w;
  out[i + 1] = in[i + 5] + u.x + u.y + u.z + u.w;
}

/// gfx12 computes these on the scalar unit, given values that it has made.
KERNEL(uniform_halves) {
  uint bits = in[GROUP_ID];
  half a = (half)(bits % 999) * 0.37h, b = as_half2(bits & 0x3fff3fff).y;
  global half *to = (global half *)out + GLOBAL_ID * 8;
  *to++ = a + b;
  *to++ = __builtin_floorf16(a) - __builtin_ceilf16(b);
  *to++ = __builtin_fmaf16(a, b, __builtin_truncf16(a));
  *to++ = __builtin_fminf16(a, b) * __builtin_fmaxf16(b, 0.1h);
  *to++ = a * b < 1 ? a : b;
  *to++ = (float)b * 3;
}

#define EXPONENTS(type, suffix, to)                                            \
  do {                                                                         \
    type x = ((global const type *)in)[GLOBAL_ID];                             \
    int exponent = 0;                                                          \
    x = __builtin_isfinite(x) ? __builtin_frexp##suffix(x, &exponent) : 3;     \
    *(global type *)(to) = __builtin_ldexp##suffix(x, exponent / 2 - 9);       \
  } while (0)

KERNEL(exponents) {
  EXPONENTS(half, f16, out + GLOBAL_ID * 4);
  EXPONENTS(float, f, out + GLOBAL_ID * 4 + 1);
  EXPONENTS(double, , out + GLOBAL_ID * 4 + 2);
}

// The device side of each of these is a builtin, and the host side says what it
// is documented to do.
#ifdef __AMDGCN__
#define EITHER(device, host) device
#else
#define EITHER(device, host) host
#endif

#define DPP(control, lane)                                                     \
  EITHER(__builtin_amdgcn_update_dpp(0, x, control, 15, 15, true),             \
         FROM_LANE(x, lane))

KERNEL(lane_exchanges) {
  int x = in[GLOBAL_ID];
  uint lane = LANE;
  global uint *to = out + GLOBAL_ID * 16;
  *to++ = FROM_LANE(x, x & (WAVE - 1));
  *to++ = x + DPP(0xb1, lane ^ 1);
  *to++ = x - DPP(0x4e, lane ^ 2);
  *to++ = DPP(0x141, lane ^ 7);
  *to++ = DPP(0x140, lane ^ 15);
  *to++ = DPP(0x123, (lane & ~15) | ((lane - 3) & 15));
  *to++ = EITHER(__builtin_amdgcn_ds_swizzle(x, 0x401f), FROM_LANE(x, lane ^ 16));
  *to++ = EITHER(__builtin_amdgcn_ds_swizzle(x, 0x801b), FROM_LANE(x, lane ^ 3));
  *to++ = EITHER(__builtin_amdgcn_readlane(x, 21), FROM_LANE(x, 21));
  *to++ = EITHER(__builtin_amdgcn_readfirstlane(x), FROM_LANE(x, 0));
  *to++ = EITHER(__builtin_amdgcn_mbcnt_hi(-1, __builtin_amdgcn_mbcnt_lo(-1, 0)),
                 lane);
#if WAVE == 32
  *to++ = DPP(0x16d, lane ^ 13);
  *to++ = DPP(0x155, (lane & 16) | 5);
  *to++ = EITHER(__builtin_amdgcn_mov_dpp8(x, 001234567), FROM_LANE(x, lane ^ 7));
  *to++ = EITHER(
      __builtin_amdgcn_permlanex16(0, x, 0x76543210, 0xfedcba98, false, false),
      FROM_LANE(x, lane ^ 16));
#elif defined(__gfx950__)
  uint2 rows = __builtin_amdgcn_permlane16_swap(x, x, false, false);
  uint2 halves = __builtin_amdgcn_permlane32_swap(x, x, false, false);
  *to++ = lane & 16 ? rows.x : rows.y;
  *to++ = lane & 32 ? halves.x : halves.y;
#else
  *to++ = FROM_LANE(x, lane ^ 16);
  *to++ = FROM_LANE(x, lane ^ 32);
#endif
}
