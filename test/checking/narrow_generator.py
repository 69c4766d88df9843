"""Random programs that are mostly of 8-bit floats and packed 4-bit integers.

Odd extents and offsets put the two halves of a byte into different rows,
vectors and threads.
"""

from dataclasses import replace

import numpy as np

from checking.arrays import Layout
from checking.cases import Input
from checking.generator import Generator
from checking.typed_generator import TypedGenerator
from harness.dtypes import FLOAT8S, PACKED, PLAIN, WIDER, name_of


class NarrowGenerator(TypedGenerator):
    SIZES = (*range(1, 20), 32, 33, 64, 64, 128, 130, 256, 1024, 1027)

    def any_type(self):
        return self.choice([*FLOAT8S * 3, *PACKED * 6, *PLAIN])

    def input(self, data):
        if name_of(data.dtype) not in PACKED:
            return super().input(data)
        dynamic = self.subset(data.ndim, self.dynamic_rate)
        node = Input(data, Layout(), dynamic, self.chance(self.donated_rate))
        return self.add(node, self.xp.exact(data))

    def bitcast(self, x):
        for dtypes in (PACKED, (*FLOAT8S, "i8", "ui8")):
            if self[x].dtype in dtypes:
                self.step("bitcast", x, self.choice(dtypes))

    def narrow_matmul(self, x):
        x = self.converted(x, list(WIDER))
        *_, _rows, inner = self[x].shape
        dtype = self[x].dtype
        y = self.fresh((inner, self.choice(self.SHORT_SIZES)), dtype)
        wider = ["i8", "i32"] if dtype in PACKED else ["f16", "bf16", "f32"]
        self.step("matmul", x, y, self.choice([dtype, *wider]))

    def dequantized_matmul(self, x):
        x = self.converted(x, ["f16", "bf16", "f32"])
        *_, _rows, inner = self[x].shape
        dtype, columns = self[x].dtype, self.choice(self.SHORT_SIZES)
        weights = self.fresh((columns, inner), self.choice(list(WIDER)))
        scale = self.fresh((columns, 1), dtype)
        weights = self.step("mul", self.step("cast", weights, dtype), scale)
        self.step("matmul", x, self.step("transpose", weights, (1, 0)))

    def narrow_statistic(self, x):
        name = self.choice(["softmax", "log_softmax", "var"])
        x = self.converted(x, FLOAT8S)
        self.step(name, x, self.axes(x) if name == "var" else self.axis(x))

    MOVES = (
        *[TypedGenerator.elementwise, Generator.cast] * 6,
        *[TypedGenerator.reduce, Generator.transpose, Generator.slice] * 3,
        *[Generator.select, Generator.flip, Generator.reshape, Generator.update] * 2,
        *[Generator.concat, Generator.pad, Generator.broadcast, Generator.take],
        *[bitcast, narrow_matmul, dequantized_matmul, narrow_statistic],
    )

    def case(self):
        case = super().case()
        if any(self.values[node].dtype in PACKED for node in case.outputs):
            return replace(case, column_major_results=False)
        return case


def generate_narrow(seed, max_elements):
    with np.errstate(all="ignore"):
        return NarrowGenerator(seed, max_elements).case()
