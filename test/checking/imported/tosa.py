"""Random functions of TOSA ops."""

import math

from .function import SIZES, Function, join, require

ANY_NUMBER = ("add", "sub", "maximum", "minimum", "greater", "greater_equal", "equal")
BINARY_OPS = {
    "f32": ANY_NUMBER,
    "i32": (*ANY_NUMBER, "bitwise_and", "bitwise_xor"),
    "i8": ("bitwise_and", "bitwise_or", "bitwise_xor"),
    "i16": ("bitwise_and", "bitwise_or", "bitwise_xor"),
    "i1": ("logical_and", "logical_or", "logical_xor"),
}
UNARY_OPS = {
    "f32": ("abs", "ceil", "floor"),
    "i32": ("abs", "clz", "bitwise_not"),
    "i8": ("bitwise_not",),
    "i16": ("bitwise_not",),
    "i1": ("logical_not",),
}
INTEGERS = ("i8", "i16", "i32")


class TosaFunction(Function):
    TYPES = ("f32", "f32", "f32", "i32", "i32", "i16", "i8", "i1")
    # Upstream starts a maximum from the lowest finite number.
    SPECIAL = (math.nan,)

    def op(
        self, name, operands, attributes="", *, dtype=None, shape=None, dynamic=None
    ):
        """The result is like the first operand unless the keywords say otherwise."""
        x = operands[0]
        pairs = [y if isinstance(y, tuple) else (y.name, y.type) for y in operands]
        names, types = map(join, zip(*pairs, strict=True))
        return self.tensor(
            f"tosa.{name} {names} {{{attributes}}} : ({types}) -> TYPE",
            dtype or x.dtype,
            x.shape if shape is None else shape,
            x.dynamic if dynamic is None else dynamic,
        )

    def constant(self, value, dtype):
        value = (
            float(value) if dtype == "f32" else bool(value) if dtype == "i1" else value
        )
        values = f"values = dense<{str(value).lower()}> : TYPE"
        text = f'"tosa.const"() <{{{values}}}> : () -> TYPE'
        return self.tensor(text, dtype, [1], [False])

    def extents(self, values):
        type, count = f"!tosa.shape<{len(values)}>", len(values)
        attribute = f"values = dense<{list(values)}> : tensor<{count}xindex>"
        return self.emit(f"tosa.const_shape {{{attribute}}} : () -> {type}"), type

    def nan_mode(self):
        return f"nan_mode = {self.choice(['PROPAGATE', 'IGNORE'])}"

    def broadcasting(self, name, operands, attributes="", dtype=None, more=()):
        """A `?` may be 1, and stretch, at run time."""
        shape = [max(x.shape[i] for x in operands) for i in range(operands[0].rank)]
        dynamic = [
            any(x.dynamic[i] for x in operands)
            and all(x.dynamic[i] or x.shape[i] == 1 for x in operands)
            for i in range(len(shape))
        ]
        operands = [*operands, *more]
        return self.op(
            name, operands, attributes, dtype=dtype, shape=shape, dynamic=dynamic
        )

    def partner(self, x, dtype=None):
        shape = [1 if self.chance(0.2) else n for n in x.shape]
        return self.like(shape, dtype or x.dtype)

    def binary(self, x):
        name = self.choice(BINARY_OPS[x.dtype])
        mode = self.nan_mode() if name in ("maximum", "minimum") else ""
        dtype = "i1" if name in ANY_NUMBER[4:] else None
        return self.broadcasting(name, self.shuffled([x, self.partner(x)]), mode, dtype)

    def unary(self, x):
        return self.op(self.choice(UNARY_OPS[x.dtype]), [x])

    def select(self, x):
        operands = [self.partner(x, "i1"), x, self.partner(x)]
        return self.broadcasting("select", operands, dtype=x.dtype)

    def multiply(self, x):
        require(x.dtype != "i1")
        shift = self.constant(self.choice([0, 1, 3]) if x.dtype == "i32" else 0, "i8")
        dtype = "i32" if x.dtype in INTEGERS else None
        return self.broadcasting("mul", [x, self.partner(x)], "", dtype, [shift])

    def shift(self, x):
        require(x.dtype in INTEGERS)
        operands = [x, self.fresh(x.shape, x.dtype, 0, 7)]
        name = self.choice(["logical_left", "logical_right", "arithmetic_right"])
        rounds = f"round = {self.choice(['true', 'false'])}" if "arith" in name else ""
        return self.broadcasting(f"{name}_shift", operands, rounds)

    def zero_point(self, dtype):
        return self.constant(self.randint(-100, 100) if dtype == "i8" else 0, dtype)

    def negate(self, x):
        require(x.dtype != "i1")
        return self.op(
            "negate", [x, self.zero_point(x.dtype), self.zero_point(x.dtype)]
        )

    def clamp(self, x, mode=None):
        require(x.dtype in ("f32", "i8", "i16"))
        number = float if x.dtype == "f32" else int
        low, high = (f"{number(n)} : {x.dtype}" for n in (self.randint(-4, 0), 3))
        bounds = f"min_val = {low}, max_val = {high}, {mode or self.nan_mode()}"
        return self.op("clamp", [x], bounds)

    def small(self, x):
        return self.clamp(x) if x.dtype == "f32" else x

    def cast(self, x):
        dtype = self.choice(self.TYPES)
        require(dtype != x.dtype and {dtype, x.dtype} != {"f32", "i1"})
        numbers = self.clamp(x, "nan_mode = IGNORE") if x.dtype == "f32" else x
        return self.op("cast", [numbers], dtype=dtype)

    def rescale(self, x):
        require(x.dtype in INTEGERS)
        dtype = self.choice(INTEGERS)
        multiplier = self.constant(self.randint(2**29, 2**31 - 1), "i32")
        # The specification wants the result to fit 32 bits before it saturates.
        shift = self.constant(self.randint(32 if x.dtype == "i32" else 24, 36), "i8")
        attributes = (
            f"rounding_mode = {self.choice(['SINGLE_ROUND', 'DOUBLE_ROUND'])}, "
            "scale32 = true, per_channel = false, "
            "input_unsigned = false, output_unsigned = false"
        )
        points = self.zero_point(x.dtype), self.zero_point(dtype)
        return self.op(
            "rescale", [x, multiplier, shift, *points], attributes, dtype=dtype
        )

    def table(self, x):
        require(x.dtype in ("i8", "i16"))
        count, dtype = (256, "i8") if x.dtype == "i8" else (513, "i32")
        entries = self.fresh([count], x.dtype, -128, 127, [False])
        return self.op("table", [x, entries], dtype=dtype)

    def reduce(self, x):
        require(x.dtype in ("f32", "i32", "i1"))
        axis = self.axis(x)
        name = self.choice(["all", "any"] if x.dtype == "i1" else ["sum", "max", "min"])
        mode = f", {self.nan_mode()}" if name in ("max", "min") else ""
        return self.op(
            f"reduce_{name}",
            [self.small(x)],
            f"axis = {axis} : i32{mode}",
            shape=[1 if i == axis else n for i, n in enumerate(x.shape)],
            dynamic=[i != axis and hidden for i, hidden in enumerate(x.dynamic)],
        )

    def picked(self, name, x, axes, attributes, dtype=None):
        shape, dynamic = [x.shape[i] for i in axes], [x.dynamic[i] for i in axes]
        return self.op(name, [x], attributes, dtype=dtype, shape=shape, dynamic=dynamic)

    def argmax(self, x):
        require(x.rank > 1 and x.dtype in ("f32", "i8", "i16"))
        axis = self.axis(x)
        others = [i for i in range(x.rank) if i != axis]
        attributes = f"axis = {axis} : i32, {self.nan_mode()}"
        return self.picked("argmax", x, others, attributes, "i32")

    def transpose(self, x):
        order = self.shuffled(range(x.rank))
        return self.picked("transpose", x, order, f"perms = array<i32: {join(order)}>")

    def reverse(self, x):
        return self.op("reverse", [x], f"axis = {self.axis(x)} : i32")

    def reshape(self, x):
        count, shape = math.prod(x.shape), []
        for _ in range(self.randint(0, 2)):
            shape.append(self.choice([n for n in range(1, 20) if count % n == 0]))
            count //= shape[-1]
        axis = self.randint(0, len(shape))
        asked = [*shape[:axis], -1, *shape[axis:]]
        shape.insert(axis, count)
        dynamic = [n < 0 and any(x.dynamic) for n in asked]
        return self.op(
            "reshape", [x, self.extents(asked)], shape=shape, dynamic=dynamic
        )

    def slice(self, x):
        shape = [self.randint(1, n) for n in x.shape]
        starts = [self.randint(0, n - k) for n, k in zip(x.shape, shape, strict=True)]
        operands = [x, self.extents(starts), self.extents(shape)]
        return self.op("slice", operands, shape=shape, dynamic=[False] * x.rank)

    def tile(self, x):
        # Upstream lowers it through a reshape, which has room for one `?`.
        require(sum(x.dynamic) <= 1)
        times = [self.choice([1, 1, 2, 3]) for _ in x.shape]
        shape = list(map(math.prod, zip(x.shape, times, strict=True)))
        return self.op("tile", [x, self.extents(times)], shape=shape)

    def pad(self, x):
        amounts = [self.choice([0, 0, 1, 3]) for _ in range(2 * x.rank)]
        shape = [n + sum(amounts[2 * i : 2 * i + 2]) for i, n in enumerate(x.shape)]
        operands = [x, self.extents(amounts), self.constant(1, x.dtype)]
        return self.op("pad", operands, shape=shape)

    def concat(self, x):
        axis, shape = self.axis(x), list(x.shape)
        shape[axis] = self.choice(SIZES)
        parts = self.shuffled([x, self.fresh(shape, x.dtype, dynamic=x.dynamic)])
        shape[axis] += x.shape[axis]
        return self.op("concat", parts, f"axis = {axis} : i32", shape=shape)

    def gather(self, x):
        require(x.rank == 3 and x.dtype != "i1")
        shape = [x.shape[0], self.choice(SIZES), x.shape[2]]
        indices = self.fresh(shape[:2], "i32", 0, x.shape[1] - 1, x.dynamic[:2])
        return self.op("gather", [x, indices], shape=shape)

    def matmul(self, x):
        require(x.rank == 3 and x.dtype in ("f32", "i8"))
        batch, rows, depth = x.shape
        y = self.fresh([batch, depth, self.choice(SIZES)], x.dtype, dynamic=x.dynamic)
        return self.op(
            "matmul",
            [self.small(x), y, self.zero_point(x.dtype), self.zero_point(x.dtype)],
            dtype="i32" if x.dtype == "i8" else None,
            shape=[batch, rows, y.shape[2]],
        )

    def windows(self, x, dilates):
        """The sizes of windows on an image, how many fit, and the attributes."""
        sizes, counts, pad, strides, dilations = [], [], [], [], []
        for n in x.shape[1:-1]:
            sizes.append(self.randint(1, 3))
            pad += [self.randint(0, sizes[-1] - 1) for _ in range(2)]
            dilations.append(self.randint(1, 1 + dilates))
            room = n + sum(pad[-2:]) - 1 - (sizes[-1] - 1) * dilations[-1]
            require(room >= 0)
            strides.append(self.choice([k for k in (1, 2, 3) if room % k == 0]))
            counts.append(room // strides[-1] + 1)
        lists = {"pad": pad, "stride": strides}
        lists |= {"dilation": dilations} if dilates else {"kernel": sizes}
        text = join(f"{key} = array<i64: {join(v)}>" for key, v in lists.items())
        return sizes, counts, text

    def image(self, x, ranks=(4,)):
        """Upstream lowers windows for sure only if the image's size is static."""
        require(x.dtype in ("f32", "i8"))
        if x.rank in ranks and not any(x.dynamic[1:]):
            return self.small(x)
        shape = [self.choice(SIZES[:10]) for _ in range(self.choice(ranks))]
        dynamic = [*self.hidden(1), *[False] * (len(shape) - 1)]
        return self.fresh(shape, x.dtype, dynamic=dynamic)

    def convolve(self, x):
        x = self.image(x, (4, 4, 5))
        sizes, counts, attributes = self.windows(x, dilates=True)
        channels, filters = x.shape[-1], self.choice([1, 2, 5])
        name, shape = f"conv{len(sizes)}d", [filters, *sizes, channels]
        if x.rank == 4 and self.chance(0.4):
            name, shape = "depthwise_conv2d", [*sizes, channels, filters]
            filters *= channels
        dtype = "i32" if x.dtype == "i8" else "f32"
        weights = self.fresh(shape, x.dtype, dynamic=[False] * x.rank)
        bias = self.fresh([filters], dtype, dynamic=[False])
        return self.op(
            name,
            [x, weights, bias, self.zero_point(x.dtype), self.zero_point(x.dtype)],
            f"{attributes}, acc_type = {dtype}",
            dtype=dtype,
            shape=[x.shape[0], *counts, filters],
        )

    def pool(self, x):
        x = self.image(x)
        _, counts, attributes = self.windows(x, dilates=False)
        shape = [x.shape[0], *counts, x.shape[3]]
        if self.chance(0.5):
            return self.op("max_pool2d", [x], attributes, shape=shape)
        operands = [x, self.zero_point(x.dtype), self.zero_point(x.dtype)]
        attributes += f", acc_type = {'i32' if x.dtype == 'i8' else 'f32'}"
        means = self.op("avg_pool2d", operands, attributes, shape=shape)
        return self.op("floor", [means]) if x.dtype == "f32" else means

    def resize(self, x):
        """By powers of two, which keep floats exact."""
        x = self.image(x)
        scale, offset, border, shape = [], [], [], list(x.shape)
        for axis in (1, 2):
            require(x.shape[axis] > 1)
            up, down = self.choice([1, 2, 4]), self.choice([1, 2, 3])
            scale += [up, down]
            # Upstream extrapolates integers before the first pixel.
            offset.append(self.randint(-up if x.dtype == "f32" else 0, up - 1))
            span = (x.shape[axis] - 1) * up - offset[-1]
            border.append(-(span % down))
            shape[axis] = span // down + 1
        mode = self.choice(["NEAREST_NEIGHBOR", "BILINEAR"])
        resized = self.op(
            "resize",
            [x, *map(self.extents, (scale, offset, border))],
            f"mode = {mode}",
            dtype="i32" if (mode, x.dtype) == ("BILINEAR", "i8") else None,
            shape=shape,
        )
        return self.op("floor", [resized]) if x.dtype == "f32" else resized

    MOVES = (
        *[convolve, convolve, pool, pool, resize],
        *[binary, reduce] * 4,
        *[multiply, cast, reshape, matmul, gather, argmax] * 2,
        *[unary, select, shift, negate, clamp, rescale, table],
        *[transpose, reverse, slice, tile, pad, concat],
    )
