"""Arithmetic on widened bytes and shorts, which back ends turn into dot products,
byte permutations and packed instructions."""

import os

import numpy as np
import pytest

from checking.compare import run

SIZE = 64
WIDE = f"tensor<{SIZE}xi32>"
SEEDS = range(int(os.environ.get("FUSE_NARROW_SEEDS", "2")))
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
        return self.widen(f"%x{index}", x, signed)

    def narrow(self, x):
        elements = x[1].astype(self.pick([np.int8, np.int16]))
        return self.emit(f"trunci {x[0]} : {WIDE} to {type_of(elements)}", elements)

    def widen(self, name, x, signed):
        text = f"ext{'s' if signed else 'u'}i {name} : {type_of(x)} to {WIDE}"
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

    def moved(self):
        """An argument, after shifts by whole bytes and changes of width."""
        x = self.field(self.pick([8, 16, 32]), self.pick([False, True]))
        for _ in range(self.rng.integers(3)):
            if self.rng.random() < 0.7:
                op = self.pick(["shli", "shrsi", "shrui"])
                x = self.apply(op, x, self.constant(8 * self.rng.integers(1, 4)))
                continue
            x = self.widen(*self.narrow(x), self.pick([False, True]))
        return x

    def permutation(self):
        """A word of which each byte comes from one of two values."""
        sources, word = [self.moved(), self.moved()], self.constant(0)
        join = self.pick(["ori", "addi", "xori"])
        for byte in self.rng.permutation(4):
            x, distance = self.pick(sources), 8 * (byte - self.rng.integers(4))
            op = "shli" if distance > 0 else self.pick(["shrsi", "shrui"])
            x = self.apply(op, x, self.constant(abs(distance)))
            mask = self.constant(np.uint32(0xFF << 8 * byte).view(np.int32))
            word = self.apply(join, word, self.apply("andi", x, mask))
        return word

    def packed(self):
        """A narrow result, of which several share a register when it is stored."""
        if self.rng.random() < 0.5:
            return self.narrow(self.moved())
        op = self.pick(list(OPS)[:8])
        return self.narrow(self.apply(op, self.moved(), self.moved()))

    def source(self, names, results):
        arguments = [f"%x{i}: {type_of(x)}" for i, x in enumerate(self.inputs)]
        types = ", ".join(map(type_of, results))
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


def check(machine, expressions, values):
    names, expected = zip(*values, strict=True)
    source = expressions.source(names, expected)
    outcome = machine.run(source, expressions.mask, *expressions.inputs)
    triples = zip(names, outcome.results, expected, strict=True)
    assert not [name for name, result, wanted in triples if (result != wanted).any()]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "draw", [Expressions.chain, Expressions.permutation, Expressions.packed]
)
def test_random_expressions(machine, draw, seed):
    expressions = Expressions(seed)
    check(machine, expressions, [draw(expressions) for _ in range(16)])


def test_sign_bytes_of_a_shift_in_a_permutation(machine):
    e = Expressions(0)
    x, n = ("%x7", e.inputs[7]), e.constant(24)
    sign = e.apply("andi", e.apply("shrsi", x, n), e.constant(0xFF00))
    top = e.apply("andi", e.apply("shrui", x, e.constant(8)), e.constant(0xFF0000))
    ends = e.apply("ori", e.apply("shrui", x, n), e.apply("shli", x, n))
    check(machine, e, [e.apply("ori", e.apply("ori", sign, top), ends)])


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
