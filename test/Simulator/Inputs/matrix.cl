// One wave computes d = a * b + d on a 16x16 tile, with b stored transposed.
// The layouts are spelled out for each generation, apart from the simulator's.

#define VECTOR(type, n) type __attribute__((ext_vector_type(n)))
#define BUILTIN(name) __builtin_amdgcn_##name

#if defined(__GFX11__)
#define RUN(depth) depth
#define FIRST_K(depth) (LOCAL_ID == ODD_LANE)
#define ROW(i) (2 * (i) + LOCAL_ID / 16)
#define F16 BUILTIN(wmma_f32_16x16x16_f16_w32)
#define BF16 BUILTIN(wmma_f32_16x16x16_bf16_w32)
#define I8(a, b, c)                                                            \
  BUILTIN(wmma_i32_16x16x16_iu8_w32)(1, as_int4(a), 1, as_int4(b), c, 0)
#elif defined(__GFX12__)
#define RUN(depth) 8
#define FIRST_K(depth) (LOCAL_ID / 16 * 8)
#define ROW(i) (LOCAL_ID / 16 * 8 + (i))
#define F16 BUILTIN(wmma_f32_16x16x16_f16_w32_gfx12)
#define BF16 BUILTIN(wmma_f32_16x16x16_bf16_w32_gfx12)
#define I8(a, b, c)                                                            \
  BUILTIN(wmma_i32_16x16x16_iu8_w32_gfx12)(1, as_int2(a), 1, as_int2(b), c, 0)
#else
#define RUN(depth) depth / 4
#define FIRST_K(depth) (LOCAL_ID / 16 * (depth / 4))
#define ROW(i) (LOCAL_ID / 16 * 4 + (i))
#define F16(a, b, c) BUILTIN(mfma_f32_16x16x16f16)(a, b, c, 0, 0, 0)
#define BF16(a, b, c) BUILTIN(mfma_f32_16x16x16bf16_1k)(a, b, c, 0, 0, 0)
#ifdef __gfx90a__
#define I8(a, b, c)                                                            \
  BUILTIN(mfma_i32_16x16x16i8)(as_int(a), as_int(b), c, 0, 0, 0)
#else
#define I8_DEPTH 32
#define I8(a, b, c)                                                            \
  BUILTIN(mfma_i32_16x16x32_i8)(as_long(a), as_long(b), c, 0, 0, 0)
#endif
#endif

#ifndef I8_DEPTH
#define I8_DEPTH 16
#endif
// A planted fault: this lane loads its factors one element late.
#ifndef ODD_LANE
#define ODD_LANE 99
#endif

#define PRODUCT(name, In, Out, depth, multiply)                                \
  kernel void name(global Out *d, global const In *a, global const In *b) {    \
    VECTOR(Out, 256 / WAVE) sums = 0;                                          \
    _Pragma("unroll") for (int base = 0; base < 64; base += depth) {           \
      VECTOR(In, RUN(depth)) x, y;                                             \
      for (int k = 0; k < RUN(depth); ++k) {                                   \
        x[k] = a[LOCAL_ID % 16 * 64 + base + FIRST_K(depth) + k];              \
        y[k] = b[LOCAL_ID % 16 * 64 + base + FIRST_K(depth) + k];              \
      }                                                                        \
      sums = multiply(x, y, sums);                                             \
    }                                                                          \
    for (int i = 0; i < 256 / WAVE; ++i)                                       \
      d[ROW(i) * 16 + LOCAL_ID % 16] += sums[i];                               \
  }

PRODUCT(f16, half, float, 16, F16)
PRODUCT(bf16, short, float, 16, BF16)
PRODUCT(i8, char, int, I8_DEPTH, I8)

// Of 8-bit floats, the first kind that the chip has.
#if defined(__GFX12__)
#define F8(a, b, c)                                                            \
  BUILTIN(wmma_f32_16x16x16_fp8_fp8_w32_gfx12)(as_int2(a), as_int2(b), c)
PRODUCT(f8, char, float, 16, F8)
#elif defined(__gfx942__) || defined(__gfx950__)
#define F8(a, b, c)                                                            \
  BUILTIN(mfma_f32_16x16x32_fp8_fp8)(as_long(a), as_long(b), c, 0, 0, 0)
PRODUCT(f8, char, float, 32, F8)
#endif

#ifdef __gfx950__
#define WIDE_F16(a, b, c) BUILTIN(mfma_f32_16x16x32_f16)(a, b, c, 0, 0, 0)
#define WIDE_I8(a, b, c)                                                       \
  BUILTIN(mfma_i32_16x16x64_i8)(as_int4(a), as_int4(b), c, 0, 0, 0)
PRODUCT(wide_f16, half, float, 32, WIDE_F16)
PRODUCT(wide_i8, char, int, 64, WIDE_I8)
#endif

#ifdef __GFX9__
#define F32(a, b, c) BUILTIN(mfma_f32_16x16x4f32)(a[0], b[0], c, 0, 0, 0)
PRODUCT(f32, float, float, 4, F32)
#undef ROW
#define ROW(i) (4 * (i) + LOCAL_ID / 16)
#define F64(a, b, c) BUILTIN(mfma_f64_16x16x4f64)(a[0], b[0], c, 0, 0, 0)
PRODUCT(f64, double, double, 4, F64)
#endif
