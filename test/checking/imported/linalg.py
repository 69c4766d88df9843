"""Random functions of linalg and tensor ops."""

import math

from harness.dtypes import FLOATS

from .bodies import Body, Scalar, binary_ops
from .function import SIZES, Function, Tensor, join, require, type_of


class LinalgFunction(Function):
    TYPES = ("f32", "f32", "f32", "f64", "i1", "i8", "i32", "i32", "i64")
    SPECIAL = (math.nan, math.inf, -math.inf)

    def index(self, value):
        return self.emit(f"arith.constant {value} : index")

    def extent(self, x, axis):
        return self.emit(f"tensor.dim {x}, {self.index(axis)} : {x.type}")

    def size(self, value, dynamic):
        """A literal, or an argument that holds it."""
        return (
            self.parameter("index", self.rng.integers(value, value + 1))
            if dynamic
            else value
        )

    def offset(self, most):
        """One from 0 to `most`: a literal, an argument, or an element of a tensor."""
        if self.chance(0.85):
            return self.size(self.randint(0, most), self.chance(self.dynamic_rate))
        body = Body(self)
        index = body.convert(body.read(self.choice(self.tensors)), "index")
        return body.op("remui", index, most + 1)

    def empty(self, dtype, axes):
        """Each of `axes` is a tensor and one of its own."""
        dynamic = [x.dynamic[axis] for x, axis in axes]
        sizes = [self.extent(x, axis) for x, axis in axes if x.dynamic[axis]]
        shape = [x.shape[axis] for x, axis in axes]
        return self.tensor(f"tensor.empty({join(sizes)}) : TYPE", dtype, shape, dynamic)

    def into(self, init, text):
        return self.tensor(text, init.dtype, init.shape, init.dynamic)

    def init(self, dtype, axes):
        if self.chance(0.3):
            return self.like([x.shape[axis] for x, axis in axes], dtype)
        body, empty = Body(self), self.empty(dtype, axes)
        value = (
            body.expression(dtype, 1) if self.chance(0.3) else body.constant(0, dtype)
        )
        text = f"linalg.fill ins({value} : {dtype}) outs({empty} : TYPE) -> TYPE"
        return self.into(empty, text)

    def small(self, x):
        """`x`, or a tensor like it whose floats add up exactly."""
        is_argument = x.name.startswith("%arg")
        return (
            x if is_argument or x.dtype not in FLOATS else self.fresh(x.shape, x.dtype)
        )

    def operand(self, loops):
        """A tensor, and its index along each axis as a function of the loops."""
        x = self.choice(self.tensors)
        if self.chance(0.4):
            some = self.shuffled(loops)[: self.randint(0, len(loops))]
            shape = [n * self.choice([1, 1, 1, 2]) for n in some]
            x = self.fresh(shape, self.choice(self.TYPES))
        indices = []
        for n in x.shape:
            forms = [f"d{i}" for i, m in enumerate(loops) if m == n] * 6
            forms += [f"{n - 1} - d{i}" for i, m in enumerate(loops) if m <= n]
            forms += [f"d{i} * 2 + 1" for i, m in enumerate(loops) if 2 * m <= n]
            forms += [f"d{i} floordiv 3" for i, m in enumerate(loops) if m <= 3 * n]
            indices.append(self.choice([*forms, self.randint(0, n - 1)]))
        return x, indices

    def generic(self, x):
        order = self.shuffled(range(x.rank))
        axes = [(x, order.index(loop)) for loop in range(x.rank)]
        loops = [x.shape[axis] for _, axis in axes]
        rate = self.choice([0, 0.5])
        reduced = [loop for loop in range(x.rank) if self.chance(rate)]
        kept = [loop for loop in range(x.rank) if loop not in reduced]
        picks = reduced and self.chance(0.3)
        dtypes = [self.choice(self.TYPES) for _ in range(self.choice([1, 1, 2]))]
        if picks:
            dtypes = [self.choice(["f32", "f32", "i32"]), self.choice(["i32", "i64"])]

        inputs = [(x, [f"d{loop}" for loop in order])]
        inputs += [self.operand(loops) for _ in range(self.randint(0, 2))]
        outputs = []
        for dtype in dtypes:
            own = self.shuffled(kept) if self.chance(0.3) else kept
            init = self.init(dtype, [axes[loop] for loop in own])
            outputs.append((self.small(init), [f"d{loop}" for loop in own]))
        outside = (
            [Body(self).read(self.choice(self.tensors))] if self.chance(0.15) else []
        )

        name, arguments = self.open_generic(inputs, outputs, x.rank, reduced)
        positions = [
            Scalar(self.emit(f"linalg.index {i} : index"), "index") for i in order
        ]
        accumulators = arguments[len(inputs) :]
        body = Body(
            self,
            outside + (arguments[: len(inputs)] if reduced else arguments),
            positions,
        )
        if picks:
            values = body.pick(*accumulators, positions[order.index(reduced[0])])
        elif reduced:
            values = [body.fold(kept) for kept in accumulators]
        else:
            values = [body.expression(dtype, 3) for dtype in dtypes]
        types = join(init.type for init, _ in outputs)
        self.lines.append(
            f"linalg.yield {join(values)} : {join(dtypes)} }} -> ({types})"
        )
        return [
            Tensor(f"{name}#{i}", init.dtype, init.shape, init.dynamic)
            for i, (init, _) in enumerate(outputs)
        ]

    def open_generic(self, inputs, outputs, rank, reduced):
        def listed(operands):
            return (
                f"{join(x for x, _ in operands)} : {join(x.type for x, _ in operands)}"
            )

        dims = join(f"d{loop}" for loop in range(rank))
        maps = join(
            f"affine_map<({dims}) -> ({join(at)})>" for _, at in inputs + outputs
        )
        kinds = join(
            '"reduction"' if i in reduced else '"parallel"' for i in range(rank)
        )
        name = f"%generic{len(self.lines)}"
        arguments = [
            Scalar(f"{name}_{i}", x.dtype) for i, (x, _) in enumerate(inputs + outputs)
        ]
        self.lines += [
            f"{name}:{len(outputs)} = linalg.generic {{indexing_maps = [{maps}], "
            f"iterator_types = [{kinds}]}}",
            f"ins({listed(inputs)}) outs({listed(outputs)}) {{",
            f"^bb0({join(f'{x}: {x.dtype}' for x in arguments)}):",
        ]
        return name, arguments

    def arithmetic(self, x):
        # Upstream would fold `x - x` to a constant, even of a dynamic shape.
        y = self.cast_like(self.fresh(x.shape, x.dtype), x.dynamic)
        return self.into(x, f"arith.{self.choice(binary_ops(x.dtype))} {x}, {y} : TYPE")

    def cast_like(self, x, dynamic):
        return self.tensor(
            f"tensor.cast {x} : {x.type} to TYPE", x.dtype, x.shape, dynamic
        )

    def cast(self, x):
        return self.cast_like(x, self.hidden(x.rank))

    def transpose(self, x):
        require(x.rank > 1)
        order = self.shuffled(range(x.rank))
        init = self.empty(x.dtype, [(x, axis) for axis in order])
        operands = f"ins({x} : {x.type}) outs({init} : TYPE)"
        return self.into(init, f"linalg.transpose {operands} permutation = {order}")

    def matmul(self, x):
        require(x.rank == 2 and x.dtype != "i1")
        x, y = self.small(x), self.fresh([x.shape[1], self.choice(SIZES)], x.dtype)
        init = self.small(self.init(x.dtype, [(x, 0), (y, 1)]))
        operands = f"ins({x}, {y} : {x.type}, {y.type}) outs({init} : TYPE)"
        return self.into(init, f"linalg.matmul {operands} -> TYPE")

    def slide(self, x):
        """A convolution or a pool, of an image with its channels first or last."""
        require(3 <= x.rank <= 5 and x.dtype in ("f32", "f64", "i32", "i64"))
        x, spatial = self.small(x), x.rank - 2
        is_first = self.chance(0.5)
        kinds = ["conv", "depthwise_conv", *["pooling"] * (spatial < 3 or not is_first)]
        kind = self.choice(kinds)
        batch, *extents = x.shape
        channels = extents.pop(0 if is_first else -1)
        strides, dilations = ([self.randint(1, 2) for _ in extents] for _ in range(2))
        sizes, counts = [], []
        for n, stride, dilation in zip(extents, strides, dilations, strict=True):
            sizes.append(self.randint(1, min(3, (n - 1) // dilation + 1)))
            counts.append((n - 1 - (sizes[-1] - 1) * dilation) // stride + 1)

        axes = "dhw"[-spatial:]
        layout = f"nc{axes}" if is_first else f"n{axes}c"
        name, filters = f"{kind}_{spatial}d_{layout}_", channels
        if kind == "conv":
            filters = self.choice([1, 3, 8])
            name += f"fc{axes}" if is_first else f"{axes}cf"
            ends = [filters, channels]
            sizes = ends + sizes if is_first else sizes + ends[::-1]
        elif kind == "depthwise_conv":
            name += f"c{axes}" if is_first else f"{axes}c"
            sizes = [channels, *sizes] if is_first else [*sizes, channels]
        else:
            name = f"pooling_{layout}_{self.choice(['sum', 'max'])}"
        shape = [batch, filters, *counts] if is_first else [batch, *counts, filters]
        window, init = self.fresh(sizes, x.dtype), self.fresh(shape, x.dtype)
        steps = join(
            f"{key} = dense<{values}> : tensor<{spatial}xi64>"
            for key, values in (("strides", strides), ("dilations", dilations))
        )
        operands = f"ins({x}, {window} : {x.type}, {window.type}) outs({init} : TYPE)"
        return self.into(init, f"linalg.{name} {{{steps}}} {operands} -> TYPE")

    def window(self, x):
        """A slice of `x`: as text, and its shape and dynamic axes."""
        offsets, sizes, steps, shape, dynamic = [], [], [], [], []
        drops = self.chance(0.5)
        for n, hidden in zip(x.shape, self.hidden(x.rank), strict=True):
            step = self.choice([1, 1, 1, 2, 3])
            size = self.randint(1, (n - 1) // step + 1)
            offsets.append(self.offset(n - 1 - (size - 1) * step))
            sizes.append(self.size(size, hidden))
            steps.append(step)
            if hidden or size > 1 or not drops:
                shape.append(size)
                dynamic.append(hidden)
        return f"{x}[{join(offsets)}] [{join(sizes)}] {steps}", shape, dynamic

    def extract_slice(self, x):
        text, shape, dynamic = self.window(x)
        text = f"tensor.extract_slice {text} : {x.type} to TYPE"
        return self.tensor(text, x.dtype, shape, dynamic)

    def insert_slice(self, x):
        text, shape, dynamic = self.window(x)
        part = self.cast_like(self.like(shape, x.dtype), dynamic)
        return self.into(
            x, f"tensor.insert_slice {part} into {text} : {part.type} into TYPE"
        )

    def pad(self, x):
        require(x.rank)
        hidden = self.hidden(x.rank)
        low, high = ([self.choice([0, 0, 1, 3]) for _ in x.shape] for _ in range(2))
        shape = list(map(sum, zip(x.shape, low, high, strict=True)))
        dynamic = list(map(any, zip(x.dynamic, hidden, strict=True)))
        type = type_of(x.dtype, shape, dynamic)
        text = f"tensor.pad {x} low[{join(map(self.size, low, hidden))}] high{high} {{"
        padded = self.tensor(text, x.dtype, shape, dynamic)
        positions = [
            Scalar(f"%at{padded.name[1:]}_{i}", "index") for i in range(x.rank)
        ]
        self.lines.append(f"^bb0({join(f'{at}: index' for at in positions)}):")
        value = Body(self, (), positions).expression(x.dtype, self.choice([0, 1]))
        self.lines.append(f"tensor.yield {value} : {x.dtype} }} : {x.type} to {type}")
        return padded

    def concat(self, x):
        axis, shape = self.axis(x), list(x.shape)
        shape[axis] = self.choice([x.shape[axis], self.choice(SIZES)])
        parts = self.shuffled([x, self.like(shape, x.dtype)])
        shape[axis] += x.shape[axis]
        dynamic = [parts[0].dynamic[i] or parts[1].dynamic[i] for i in range(x.rank)]
        types = join(part.type for part in parts)
        text = f"tensor.concat dim({axis}) {join(parts)} : ({types}) -> TYPE"
        return self.tensor(text, x.dtype, shape, dynamic)

    @staticmethod
    def groups(rank, axis):
        """Each of `rank` axes alone, but for `axis` and the next."""
        return [[i, i + 1] if i == axis else [i] for i in range(rank) if i != axis + 1]

    def collapse(self, x):
        require(x.rank > 1)
        groups = self.groups(x.rank, self.randint(0, x.rank - 2))
        shape = [math.prod(x.shape[i] for i in group) for group in groups]
        dynamic = [any(x.dynamic[i] for i in group) for group in groups]
        text = f"tensor.collapse_shape {x} {groups} : {x.type} into TYPE"
        return self.tensor(text, x.dtype, shape, dynamic)

    def expand(self, x):
        axis, shape, dynamic = self.axis(x), list(x.shape), list(x.dynamic)
        n = shape[axis]
        part = self.choice([k for k in range(1, n + 1) if n % k == 0])
        shape[axis : axis + 1] = part, n // part
        dynamic.insert(axis + self.randint(0, 1), False)
        groups, sizes = (
            self.groups(x.rank + 1, axis),
            join(map(self.size, shape, dynamic)),
        )
        text = f"tensor.expand_shape {x} {groups} output_shape [{sizes}]"
        return self.tensor(f"{text} : {x.type} into TYPE", x.dtype, shape, dynamic)

    MOVES = (
        *[generic] * 10,
        *[extract_slice, insert_slice, pad, concat, collapse, expand, matmul] * 2,
        *[slide] * 5,
        *[arithmetic, cast, transpose],
    )
