"""Arithmetic on widened bytes and shorts, which back ends turn into dot products,
byte permutations and packed instructions."""

import os

import numpy as np
import pytest

from checking.compare import run

SIZE = 64
WIDE = f"tensor<{SIZE}xi32>"
SEEDS = range(int(os.environ.get("FUSE_NARROW_SEEDS", "3")))
OPS = {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "minsi": np.minimum,
    "maxsi": np.maximum,
    "shli": np.left_shift,
    "shrsi": np.right_shift,
    "shrui": lambda x, n: (x.view(np.uint32) >> n.view(np.uint32)).view(np.int32),
}

pytestmark = pytest.mark.devices("all")


class Expressions:
    """Random i32 expressions, each as the name of its IR value and its elements."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.lines = []
        self.inputs = [
            np.frombuffer(self.rng.bytes(SIZE * size), f"i{size}").copy()
            for size in (1, 1, 1, 1, 2, 2, 4, 4)
        ]
        self.mask = self.rng.random(SIZE) < 0.5

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def emit(self, text, elements):
        self.lines.append(f"%v{len(self.lines)} = arith.{text}")
        return f"%v{len(self.lines) - 1}", elements

    def constant(self, n):
        return self.emit(f"constant dense<{n}> : {WIDE}", np.full(SIZE, n, np.int32))

    def apply(self, op, a, b):
        return self.emit(f"{op} {a[0]}, {b[0]} : {WIDE}", OPS[op](a[1], b[1]))

    def field(self, bits, signed):
        """A narrow argument, or some bits of a wide one."""
        index = self.pick([i for i, x in enumerate(self.inputs) if self.fits(x, bits)])
        x = self.inputs[index]
        if x.itemsize == 4:
            above = self.constant(bits * self.rng.integers(32 // bits))
            top = self.apply("shli", (f"%x{index}", x), above)
            op = "shrsi" if signed else "shrui"
            return self.apply(op, top, self.constant(32 - bits))
        text = f"ext{'s' if signed else 'u'}i %x{index} : {type_of(x)} to {WIDE}"
        return self.emit(text, x.view(f"{'ui'[signed]}{x.itemsize}").astype(np.int32))

    @staticmethod
    def fits(x, bits):
        return 8 * x.itemsize in (bits, 32)

    def term(self, bits, signed):
        signed ^= self.rng.random() < 0.1
        x = self.field(bits, signed)
        kind = self.rng.random()
        if kind < 0.7:
            return self.apply("muli", x, self.field(bits, signed))
        if kind < 0.85:
            return self.apply("shli", x, self.constant(8 * self.rng.integers(4)))
        return self.apply("andi", x, self.constant(self.pick([0xFF, 0xFF00, -256])))

    def chain(self):
        """Mostly a dot product, with other ops among its additions."""
        bits, signed = self.pick([4, 8, 8, 8, 16]), self.pick([False, True])
        total = self.term(bits, signed)
        for _ in range(self.rng.integers(1, 6)):
            term = self.term(bits, signed)
            if self.rng.random() < 0.25:
                zero, _ = self.constant(0)
                text = f"select %mask, {term[0]}, {zero} : {type_of(self.mask)}, {WIDE}"
                term = self.emit(text, term[1] * self.mask)
            op = "addi" if self.rng.random() < 0.6 else self.pick(list(OPS)[:8])
            total = self.apply(op, *self.pick([(total, term), (term, total)]))
        return total

    def source(self, names):
        arguments = [f"%x{i}: {type_of(x)}" for i, x in enumerate(self.inputs)]
        types = ", ".join([WIDE] * len(names))
        return "\n".join(
            [
                f"func.func @main(%mask: {type_of(self.mask)}, {', '.join(arguments)})",
                f"-> ({types}) {{",
                *self.lines,
                f"return {', '.join(names)} : {types} }}",
            ]
        )


def type_of(x):
    return f"tensor<{SIZE}xi{1 if x.dtype == bool else 8 * x.itemsize}>"


@pytest.mark.parametrize("seed", SEEDS)
def test_random_chains_of_products(machine, seed):
    expressions = Expressions(seed)
    names, expected = zip(*(expressions.chain() for _ in range(12)), strict=True)
    source = expressions.source(names)
    outcome = machine.run(source, expressions.mask, *expressions.inputs)
    for name, result, wanted in zip(names, outcome.results, expected, strict=True):
        np.testing.assert_array_equal(result, wanted, f"{name} of\n{source}")


def test_product_of_bytes_plus_a_selected_one(machine, random):
    def function(xp, a, b, mask):
        x, y = xp.cast(a, "i32"), xp.cast(b, "i32")
        return x * x + xp.select(mask, x * y, 0)

    a, b, mask = random((SIZE,), "i8"), random((SIZE,), "i8"), random((SIZE,), "i1")
    x = a.astype(np.int32)
    (result,) = run(machine, function, a, b, mask).results
    np.testing.assert_array_equal(result, x * x + mask * x * b)


@pytest.mark.parametrize(
    ("sizes", "dtype", "shapes"),
    [((3, 27, 3), "i32", "static"), ((4, 3, 16), "i8", "dynamic")],
)
def test_matrix_product_of_bytes_with_a_partial_last_step(
    machine, random, sizes, dtype, shapes
):
    def function(xp, a, b):
        return xp.matmul(xp.cast(a, dtype), xp.cast(b, dtype))

    a, b = random(sizes[:2], "i8"), random(sizes[1:], "i8")
    (result,) = run(machine, function, a, b, shapes=shapes).results
    np.testing.assert_array_equal(result, (a.astype(int) @ b).astype(result.dtype))
