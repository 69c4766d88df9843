"""Expressions over `a`, `b` and `c` of type `T`, to reach many instructions.

`T` is a vector of `WIDTH` elements of type `S`, and `MACROS` defines the rest.
"""

import random

import ml_dtypes
import numpy as np

MACROS = """
#if WIDTH == 1
#define V(type) type
#define AS(type, x) ((type)(x))
#else
#define V(type) type __attribute__((ext_vector_type(WIDTH)))
#define AS(type, x) __builtin_convertvector(x, V(type))
#endif
typedef V(S) T;
#define KAS(type, x) ((V(type))(type)(x))
#define K(x) KAS(S, x)
#define IF(condition, yes, no) ((T)((condition) ? (yes) : (no)))
#define E(name, ...) __builtin_elementwise_##name(__VA_ARGS__)
"""

INTEGERS = {
    "char": np.int8,
    "uchar": np.uint8,
    "short": np.int16,
    "ushort": np.uint16,
    "int": np.int32,
    "uint": np.uint32,
    "long": np.int64,
    "ulong": np.uint64,
}
FLOATS = {
    "half": np.float16,
    "__bf16": ml_dtypes.bfloat16,
    "float": np.float32,
    "double": np.float64,
}
TYPES = INTEGERS | FLOATS

_RELATIONS = ["<", "<=", "==", "!=", ">=", ">"]
_COMMON = [
    *("{0} + {1}", "{0} - {1}", "{0} * {1}", "-{0}"),
    *(f"IF({{0}} {op} {{1}}, {{2}}, {{0}})" for op in _RELATIONS),
    "IF(({0} < {1}) & ({1} != {2}), {2}, K(1))",
    "IF(({0} > {1}) ^ !({1} >= {2}), K(2), {0})",
]
_INTEGER = [
    *("{0} & {1}", "{0} | {1}", "{0} ^ {1}", "~{0}", "{0} << {1}", "{0} >> {1}"),
    *(f"E({name}, {{0}}, {{1}})" for name in ("min", "max", "add_sat", "sub_sat")),
]
_FLOAT = [
    *(f"E({name}, {{0}})" for name in ["abs", "floor", "ceil", "trunc", "roundeven"]),
    *(f"E({name}, {{0}}, {{1}})" for name in ("minimum", "maximum")),
    # Which zero these two give is not defined; adding 0 hides it.
    *(f"E({name}, {{0}}, {{1}}) + K(0)" for name in ("minnum", "maxnum")),
    *("E(fma, {0}, {1}, {2})", "IF({0} != {0}, {1}, {2})"),
]

_INTEGER_PATTERNS = """
    a / IF((b == K(0)) | (b == K(-1)), K(3), b); a / K(7); a % K(10)
    a % IF((b == K(0)) | (b == K(-1)), K(3), b)
    a * b + c; a + b + c; a | b | c; a ^ b ^ c; (a & b) | c; (a ^ b) + c; K(77) - a
    ~(a ^ b); ~(a & b); ~(a | b); a & ~b; a | ~b; (a & b) | (~a & c)
    (a << b) + c; (a << b) | c; (a + b) << c; a * K(-3000); a + K(-3000)
    (a << K(1)) + b; (a << K(2)) + b; (a << K(3)) + b; (a << K(4)) + b
    (a >> K(3)) & K(15); (a << K(2)) >> K(5); a | (K(1) << b); a & ~(K(1) << b)
    ((K(1) << (a & K(7))) - K(1)) << (b & K(7)); IF((a & K(16)) == K(0), b, c)
    IF((a & K(16)) != K(0), b, c); IF(a < K(-1000), b, K(999)); IF(a > K(1000), b, c)
    IF(a < K(0), -a, a); IF(a - b < K(0), b - a, a - b); IF(a > b, a - b, b - a) + c
    E(min, E(min, a, b), c); E(max, E(max, a, b), c); E(min, E(max, a, b), c)
    E(max, E(min, a, b), c); E(min, E(max, a, K(3)), K(40))
    E(sub_sat, a, K(-256)); E(popcount, a) + b; E(popcount, (T)~a)
    E(bitreverse, a); E(fshl, a, b, c)
    E(ctzg, a, K(-1)); E(clzg, a, K(9)); E(fshr, a, b, c)
    ((a << K(8)) >> K(8)) * ((b << K(8)) >> K(8))
    ((a << K(8)) >> K(8)) * ((b << K(8)) >> K(8)) + c
    AS(S, AS(int, a)) * AS(S, AS(int, b)) + c; AS(S, AS(uint, a)) * AS(S, AS(uint, b))
    AS(S, AS(short, a)) * AS(S, AS(short, b)) + c
    (a & K(0xffff)) * (b & K(0xffff)) + c; (a & K(0xffff)) | (b << K(16))
    (a & K(0xff00ff00)) | ((b >> K(8)) & K(0xff)) | ((b & K(0xff)) << K(16))
    AS(S, AS(char, E(min, E(max, (T)(a >> (b & K(7))), K(-128)), K(127))))
    AS(S, AS(uchar, E(min, E(max, (T)(a >> (b & K(7))), K(0)), K(255))))
    AS(S, AS(short, E(min, E(max, a, K(-32768)), K(32767))))
    AS(S, AS(ushort, E(min, a, K(65535))))
"""
# On 16 bits LLVM 22 miscompiles the first for AMD and the others for x86.
_WIDE_PATTERNS = """
    E(clzg, a, K(-1))
    AS(S, AS(long, a) * AS(long, b) >> 32); AS(S, AS(ulong, a) * AS(ulong, b) >> 32)
    AS(S, AS(long, (a << K(8)) >> K(8)) * AS(long, (b << K(8)) >> K(8)) >> 32)
"""
_FLOAT_PATTERNS = """
    a / b; K(1) / a; E(sqrt, a); E(round, a); E(copysign, a, IF(b == b, b, K(1)))
    a * b + c; K(3) - a; E(fma, a, K(1.7), b); E(fma, a, b, K(1.7)); E(fma, -a, b, -c)
    E(minnum, E(minnum, a, b), c) + K(0); E(maxnum, E(maxnum, a, b), c) + K(0)
    E(minnum, E(maxnum, a, b), c) + K(0); E(maxnum, E(minnum, a, b), c) + K(0)
    E(minimum, E(minimum, a, b), c); E(maximum, E(maximum, a, b), c)
    E(minimum, E(maximum, a, b), c); E(maximum, E(minimum, a, b), c)
    E(minnum, E(maxnum, (T)(a + b), K(0)), K(1)) + K(0)
    E(minnum, E(maxnum, (T)(a + b), K(2)), K(4))
    IF(E(abs, a) == K(INFINITY), b, c); IF((a < b) | (a > b), b, c)
    IF(!((a < b) | (a > b)), b, c); IF((a == a) & (b == b), c, K(2))
    AS(S, E(fma, AS(float, a), AS(float, b), AS(float, c)))
"""


def _split(patterns: str) -> list[str]:
    return [text.strip() for text in patterns.replace("\n", ";").split(";") if text]


def _conversions(name: str) -> list[str]:
    """To every type and back. A float is first brought into the integer's range."""

    def convert(text: str, source: str, target: str) -> str:
        if "__bf16" in (source, target):
            # The host has no other way to or from bf16.
            text = f"AS(float, {text})"
            source = "float"
        if source in FLOATS and target in INTEGERS:
            info = np.iinfo(TYPES[target])
            limit = min(info.max // 2, 60000 if source == "half" else info.max)
            low, high = (f"KAS({source}, {x}.0)" for x in (info.min and -limit, limit))
            text = f"E(minnum, E(maxnum, {text}, {low}), {high})"
        return f"AS({target}, {text})"

    # LLVM 22 cannot select a vector conversion between the two 16-bit floats.
    others = [other for other in TYPES if {name, other} != {"half", "__bf16"}]
    return [convert(convert("a", name, other), other, name) for other in others]


def _random_tree(rng: random.Random, name: str, depth: int) -> str:
    if depth == 0:
        constants = (
            [0, 1, -1, 2, 7, 8, 16, 24, 255, -256, 0xFFFF, 0x12345678, -(2**40)]
            if name in INTEGERS
            else [1, -1, 0.5, -2, 4, 3.25, -0.1, 0.15915494309189532]
        )
        return rng.choice([*"abc", f"K({rng.choice(constants)})"])
    operands = [_random_tree(rng, name, rng.randrange(depth)) for _ in range(3)]
    form = rng.choice(_COMMON + (_INTEGER if name in INTEGERS else _FLOAT))
    return f"(T)({form.format(*operands)})"


def expressions(name: str, *, seed: int, count: int) -> list[str]:
    """Each operation, patterns that LLVM has instructions for, and random trees."""
    forms, patterns = (
        (_INTEGER, _INTEGER_PATTERNS) if name in INTEGERS else (_FLOAT, _FLOAT_PATTERNS)
    )
    if name in INTEGERS and np.iinfo(TYPES[name]).bits >= 32:
        patterns += _WIDE_PATTERNS
    if name == "float":
        patterns += "E(fma, AS(S, AS(half, a)), b, -AS(S, AS(half, c)))"
    rng = random.Random(f"{name} {seed}")
    return [
        *(form.format(*"abc") for form in _COMMON + forms),
        *_split(patterns),
        *_conversions(name),
        *(_random_tree(rng, name, 4) for _ in range(count)),
    ]


def values(name: str, shape: tuple[int, ...], seed: int) -> np.ndarray:
    """A mix of any bits, small numbers and edge cases. No NaN signals."""
    rng = np.random.default_rng(seed)
    dtype = np.dtype(TYPES[name])
    anything = rng.integers(0, 256, (*shape, dtype.itemsize), np.uint8)
    anything = anything.view(dtype)[..., 0]
    if name in INTEGERS:
        info = np.iinfo(dtype)
        edges = [0, 1, info.min, info.min + 1, info.max, info.max - 1, info.max // 2]
        small = anything >> rng.integers(0, info.bits, shape).astype(dtype)
    else:
        info = ml_dtypes.finfo(dtype)
        edges = [0, 1, 0.5, 2.5, np.inf, np.nan, info.max, info.smallest_subnormal]
        edges = [sign * float(x) for x in [*edges, info.tiny] for sign in (1, -1)]
        small = (rng.normal(size=shape) * 4.0 ** rng.integers(-2, 4, shape)).astype(
            dtype
        )
        with np.errstate(invalid="ignore"):
            anything[np.isnan(anything)] = np.nan
    kind = rng.integers(0, 4, shape)
    edges = rng.choice(np.array(edges, dtype), shape)
    return np.where(kind == 0, anything, np.where(kind == 1, edges, small))
