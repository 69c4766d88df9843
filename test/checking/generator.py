"""Seeded random programs. The reference runs as they grow, and vetoes bad steps."""

import math
import random

import numpy as np

from checking import arrays
from checking.cases import Case, Input, Ref, Step
from checking.reference import Reference
from checking.semantics import ELEMENTWISE, REDUCTION_TYPES
from harness.dtypes import DTYPES, FLOATS, INTEGERS, PLAIN

# The ops that the reference takes by name. Those that stand twice are drawn more.
DISTRIBUTIONS = ["uniform", "normal", "bernoulli", "integers"]
SCANS = ["cumsum", "cumsum", "cumprod", "cummin", "cummax", "logcumsumexp"]
SORTS = ["sort", "argsort"]
SCATTERS = [f"scatter{x}" for x in ("", "", "_add", "_add", "_mul", "_min", "_max")]

MAX_RANK = 5
COMMON_OPS = ("add", "sub", "mul", "maximum", "lt", "neg", "exp", "tanh", "div")
SCHEDULE_FIELDS = {
    "vector_axis": (0, 1),
    "width": (1, 2, 4, 8, 16),
    "row_threads": (1, 2, 4, 16, 32, 64, 256),
    "inner_threads": (1, 2, 8, 32, 64, 128, 256),
    "row_unroll": (1, 2, 3, 4),
    "inner_unroll": (1, 2, 3, 4),
    "row_tiles": (1, 2, 5),
    "split": (0, 1, 2, 7),
    "groups": (1, 3, 64),
    "hold": (0, 1, 2),
    "peel": (0, 1),
    "index_bits": (64,),
    "streaming": (0, 1),
    "chunk": (0, 1, 3),
    "prefetch": (0, 1),
    "cluster": (2, 8),
    "look_back": (1,),
}


class Generator:
    LENGTHS = (3, 5, 8, 12, 20)
    SHORT_SIZES = (
        *(0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 8, 12, 16, 16, 17, 24, 31, 32, 32),
    )
    SIZES = (
        *(*SHORT_SIZES, 33, 48, 63, 64, 64, 65, 96, 127, 128, 130, 256, 260),
        *(1023, 1024, 1025, 4096, 5001),
    )

    def __init__(self, seed, max_elements):
        self.random, self.rng = random.Random(seed), np.random.default_rng(seed)
        self.choice, self.randint = self.random.choice, self.random.randint
        self.max_elements = max_elements
        self.xp, self.nodes, self.values = Reference(), [], []
        self.special = self.choice([0, 0, 0.002, 0.05])
        self.dynamic_rate = self.choice([0, 0, 0.5, 1])
        self.donated_rate = self.choice([0, 0, 0.5, 1])
        self.strided_rate = self.choice([0, 0, 0.5])

    def chance(self, probability):
        return self.random.random() < probability

    def subset(self, count, probability):
        return tuple(i for i in range(count) if self.chance(probability))

    def __getitem__(self, ref):
        return self.values[ref.node]

    def add(self, node, value):
        self.nodes.append(node)
        self.values.append(value)
        return Ref(len(self.nodes) - 1)

    def step(self, method, *arguments):
        node = Step(method, arguments)
        if method == "select" or method in ELEMENTWISE:
            shapes = (self.values[operand].shape for operand in node.operands())
            if math.prod(np.broadcast_shapes(*shapes)) > 2 * self.max_elements:
                raise ValueError("too large to evaluate")
        value = node.apply(self.xp, self.values)
        size = math.prod(value.shape)
        if size > 2 * self.max_elements or len(value.shape) > MAX_RANK:
            raise ValueError("too large")
        low = value.wide()[0]
        if (value.unknown | (low != low)).sum() > 0.6 * size:
            raise ValueError("too little would be left to compare")
        return self.add(node, value)

    def layout(self, rank):
        if not self.chance(self.strided_rate):
            return arrays.Layout()
        return arrays.Layout(
            column_major=self.chance(0.3),
            steps=tuple(self.choice([1] * 7 + [2, -1, -3, 0]) for _ in range(rank)),
            padding=tuple(self.choice([0, 0, 0, 1, 8]) for _ in range(rank)),
            offset=self.choice([0, 0, 1, 2, 3, 5]),
        )

    def input(self, data):
        layout = self.layout(data.ndim)
        donated = layout == arrays.Layout() and self.chance(self.donated_rate)
        node = Input(data, layout, self.subset(data.ndim, self.dynamic_rate), donated)
        return self.add(node, self.xp.exact(node.argument()))

    def fresh(self, shape, dtype):
        return self.input(arrays.random(self.rng, shape, dtype, special=self.special))

    def indices(self, shape, extent):
        dtype = DTYPES[self.choice(["i32", "i64"])]
        return self.input(np.array(self.rng.integers(-extent, extent, shape), dtype))

    def large_shape(self, extents, most_axes):
        """One with at least a sixteenth of the elements that are allowed."""
        while True:
            rank = self.randint(2, most_axes)
            shape = tuple(self.choice(extents) for _ in range(rank))
            if self.max_elements // 16 <= math.prod(shape) <= self.max_elements:
                return shape

    def any_shape(self):
        while True:
            rank = self.choice([0, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4])
            shape = tuple(self.choice(self.SIZES) for _ in range(rank))
            if math.prod(n or 1 for n in shape) <= self.max_elements:
                return shape

    def any_type(self):
        return self.choice(["f32"] * 14 + [*FLOATS] * 3 + [*PLAIN])

    def axis(self, x):
        return self.random.randrange(len(self[x].shape))

    def axes(self, x):
        return self.subset(len(self[x].shape), 0.4) or (self.axis(x),)

    def tensors(self):
        return [
            Ref(i)
            for i, node in enumerate(self.nodes)
            if isinstance(node, Step) or isinstance(node.data, np.ndarray)
        ]

    def converted(self, x, dtypes):
        if self[x].dtype in dtypes:
            return x
        return self.step("cast", x, self.choice(dtypes))

    def partner(self, x, dtype):
        """A tensor that broadcasts with `x`: an earlier one makes a diamond."""
        shape = self[x].shape

        def fits(other):
            pairs = zip(reversed(shape), reversed(self[other].shape), strict=False)
            return other != x and all(a == b or 1 in (a, b) for a, b in pairs)

        earlier = list(filter(fits, self.tensors()))
        if earlier and self.chance(0.65):
            return self.converted(self.choice(earlier), [dtype])
        suffix = shape[self.choice([0, 0, self.randint(0, len(shape))]) :]
        return self.fresh(tuple(1 if self.chance(0.2) else n for n in suffix), dtype)

    def operand(self, x):
        dtype = self[x].dtype
        if self.chance(0.75) or dtype == "i1":
            return self.partner(x, dtype)
        if self.chance(0.7) or dtype.startswith("u"):
            return self.choice([0.1, -1.5, 2, 3] if dtype in FLOATS else [1, 2, 3, 7])
        scalar = arrays.random(self.rng, (), dtype)[()]
        return self.add(Input(scalar), self.xp.exact(np.array(scalar)))

    # Each move adds a few nodes on top of `x`, or raises if it does not apply.

    def elementwise(self, x):
        name = self.choice(COMMON_OPS if self.chance(0.55) else list(ELEMENTWISE))
        meaning = ELEMENTWISE[name]
        x = self.converted(x, meaning.types)
        operands = [x, *(self.operand(x) for _ in range(meaning.arity - 1))]
        self.random.shuffle(operands)
        self.step(name, *operands)

    def select(self, x):
        self.step("select", self.partner(x, "i1"), x, self.operand(x))

    def cast(self, x):
        self.converted(x, [self.any_type()])

    def bitcast(self, x):
        size = self[x].low.itemsize
        dtypes = [t for t in FLOATS + INTEGERS if DTYPES[t].itemsize == size]
        self.step("bitcast", self.converted(x, dtypes), self.choice(dtypes))

    def reduce(self, x):
        name = self.choice(["sum", "sum", "max", *REDUCTION_TYPES])
        x = self.converted(x, REDUCTION_TYPES[name])
        self.step(name, x, self.axes(x), self.chance(0.6))

    def reduce_and_use(self, x):
        x = self.converted(x, REDUCTION_TYPES["sum"])
        total = self.step(self.choice(["sum", "max", "min"]), x, self.axes(x), True)
        self.step(self.choice(["sub", "mul", "maximum"]), x, total)

    def normalize(self, x):
        x = self.converted(x, FLOATS)
        name = self.choice(["softmax", "log_softmax", "logsumexp", "var", "layer_norm"])
        if name == "layer_norm":
            row = (self[x].shape[-1],)
            self.step(name, x, *(self.fresh(row, self[x].dtype) for _ in range(2)))
        else:
            self.step(name, x, self.axes(x) if name == "var" else self.axis(x))

    def transpose(self, x):
        rank = len(self[x].shape)
        self.step("transpose", x, tuple(self.random.sample(range(rank), rank)))

    def flip(self, x):
        self.step("flip", x, self.axes(x))

    def merge(self, x):
        self.step("merge", x, self.axis(x))

    def reshape(self, x):
        """Splits a random run of axes afresh."""
        shape = self[x].shape
        begin, end = sorted(self.randint(0, len(shape)) for _ in range(2))
        count = math.prod(shape[begin:end])
        part = self.choice([n for n in range(1, 65) if count % n == 0])
        parts = self.random.sample([part, count // part], 2)
        self.step("reshape", x, (*shape[:begin], *parts, *shape[end:]))

    def broadcast(self, x):
        shape = (1,) * self.randint(0, 1) + self[x].shape
        shape = tuple(self.choice(self.SIZES) if n == 1 else n for n in shape)
        if math.prod(shape) > 2 * self.max_elements:
            raise ValueError("too large to evaluate")
        self.step("broadcast", x, shape)

    def slice(self, x):
        axis, step = self.axis(x), self.choice([1, 1, 1, 2, 3, -1, -2])
        extent = self[x].shape[axis]
        start = self.choice([0, 1, extent // 2, self.randint(0, extent - 1)])
        most = len(range(start, extent if step > 0 else -1, step))
        size = self.choice([most, most // 2, self.randint(0, most)])
        if size and start >= extent:
            raise IndexError("the slice would start outside its tensor")
        self.step("slice", x, axis, start, size, step)

    def concat(self, x):
        axis, shape, dtype = self.axis(x), self[x].shape, self[x].dtype

        def rest(shape):
            return len(shape), shape[:axis], shape[axis + 1 :]

        fitting = [y for y in self.tensors() if rest(self[y].shape) == rest(shape)]
        parts = [x, self.converted(self.choice(fitting), [dtype])]
        if self.chance(0.5):
            extent = self.choice(self.SHORT_SIZES)
            parts.append(self.fresh((*shape[:axis], extent, *shape[axis + 1 :]), dtype))
        self.step("concat", tuple(self.random.sample(parts, len(parts))), axis)

    def pad(self, x):
        low, high = (
            tuple(self.choice([0, 0, 0, 1, 2, 4, -1]) for _ in self[x].shape)
            for _ in range(2)
        )
        self.step("pad", x, self.choice([0, 1]), low, high)

    def update(self, x):
        shape = self[x].shape
        part = tuple(self.choice([n, n, self.randint(0, n)]) for n in shape)
        offsets = tuple(
            self.randint(0, n - k) for n, k in zip(shape, part, strict=True)
        )
        steps = tuple(self.choice([1, 1, 1, 2]) for _ in shape)
        self.step("update", x, self.fresh(part, self[x].dtype), offsets, steps)

    def iota(self, x):
        self.step("iota", x, self.axis(x), self.choice(["i32", "i64", "ui8"]))

    def draw(self, x):
        """Random numbers in the shape of `x`, which are then combined with it."""
        name = self.choice(DISTRIBUTIONS)
        seed, offset = (self.randint(-(2**63), 2**63 - 1) for _ in range(2))
        if self.chance(0.5):
            seed = self.input(np.array(seed))
        if name == "bernoulli":
            p = self.partner(x, self.choice(FLOATS)) if self.chance(0.3) else 0.7
            mask = self.step("random", name, x, "i1", seed, offset, p)
            return self.step("select", mask, x, 0)
        x = self.converted(x, INTEGERS if name == "integers" else FLOATS)
        bounds = ()
        if name == "integers":
            extremes = arrays.special_values(self[x].dtype).tolist()
            bounds = sorted(self.choice(extremes) for _ in range(2))
        noise = self.step("random", name, x, self[x].dtype, seed, offset, *bounds)
        return self.step("add", x, noise)

    def take(self, x):
        axis = self.axis(x)
        shape = tuple(self.choice(self.SHORT_SIZES) for _ in range(self.randint(0, 2)))
        self.step("take", x, self.indices(shape, self[x].shape[axis]), axis)

    def pick(self, x):
        axis, shape = self.axis(x), self[x].shape
        index = self.indices(shape[:axis] + shape[axis + 1 :], shape[axis])
        self.step("pick", x, index, axis)

    def scan(self, x):
        name = self.choice(SCANS)
        x = self.converted(x, REDUCTION_TYPES.get(name.replace("cum", ""), FLOATS))
        self.step("scan", name, x, self.axis(x), self.chance(0.25))

    def sort(self, x):
        axis = self.axis(x)
        length = self[x].shape[axis]
        first = self.choice([None, None, min(length, 3), self.randint(0, length)])
        longest = self.choice([None, length, length, 2 * length + 1])
        name = self.choice(SORTS)
        self.step("sort", name, x, axis, self.chance(0.5), first, longest)

    def scatter(self, x):
        name = self.choice(SCATTERS)
        if name in ("scatter_add", "scatter_mul"):
            x = self.converted(x, REDUCTION_TYPES["sum"])
        axis, shape = self.axis(x), list(self[x].shape)
        extent, shape[axis] = shape[axis], self.choice((*self.SHORT_SIZES, 1, 70, 600))
        if math.prod(shape) > self.max_elements:
            raise ValueError("too large to evaluate")
        updates = self.fresh(tuple(shape), self[x].dtype)
        shape = [n if i == axis else self.choice([1, n]) for i, n in enumerate(shape)]
        at = np.array(self.rng.integers(-extent, extent, shape))
        # Only a static extent of 1 stands for a whole axis.
        self.step(
            "scatter",
            name,
            x,
            self.add(Input(at), self.xp.exact(at)),
            updates,
            axis,
        )

    def matmul(self, x):
        x = self.converted(x, ["f32", "f16", "bf16", "i32"])
        *_, _rows, inner = self[x].shape
        self.step(
            "matmul",
            x,
            self.fresh((inner, self.choice(self.SHORT_SIZES)), self[x].dtype),
        )

    def unrelated(self, x):
        self.elementwise(self.fresh(self.any_shape(), self.any_type()))

    MOVES = (
        *[elementwise] * 16,
        *[reduce] * 7,
        *[reduce_and_use, transpose, slice] * 3,
        *[select, cast, normalize, reshape, merge, concat] * 2,
        *[bitcast, flip, broadcast, pad, update, iota, take, pick, matmul, unrelated],
        *[draw, scan, scan, sort, scatter],
    )

    def next_move(self):
        tensors = self.tensors()
        x = tensors[-1] if self.chance(0.6) else self.choice(tensors)
        return x, self.choice(self.MOVES)

    def is_output(self, is_used):
        return self.chance(0.1 if is_used else 0.85)

    def grow(self):
        mark, (x, move) = len(self.nodes), self.next_move()
        try:
            move(self, x)
        except (ValueError, IndexError):
            del self.nodes[mark:], self.values[mark:]

    def case(self):
        self.fresh(self.any_shape(), self.any_type())
        count = self.choice(self.LENGTHS)
        while len(self.nodes) < count or isinstance(self.nodes[-1], Input):
            self.grow()
        steps = [node for node in self.nodes if isinstance(node, Step)]
        used = {node for step in steps for node in step.operands()}
        outputs = [
            ref.node for ref in self.tensors()[:-1] if self.is_output(ref.node in used)
        ]
        keys = self.random.sample(
            list(SCHEDULE_FIELDS), self.choice([0, 0, 1, 2, 4, 6])
        )
        return Case(
            tuple(self.nodes),
            (*outputs, len(self.nodes) - 1),
            tuple(f"{key}={self.choice(SCHEDULE_FIELDS[key])}" for key in keys),
            specialize=self.chance(0.8),
            column_major_results=self.chance(0.1),
        )


def generate(seed, max_elements):
    with np.errstate(all="ignore"):
        return Generator(seed, max_elements).case()
