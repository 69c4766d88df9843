"""Random scalar code for the body of a linalg or tensor op."""

from dataclasses import dataclass

from harness.dtypes import DTYPES, FLOATS

from .function import join

FLOAT_OPS = ("addf", "subf", "mulf", "maximumf", "minimumf", "maxnumf", "minnumf")
BIT_OPS = ("andi", "ori", "xori")
INTEGER_OPS = ("addi", "subi", "muli", "maxsi", "minsi", "maxui", "minui", *BIT_OPS)
DIVISIONS = ("divsi", "divui", "remsi", "remui")
ROUNDED_DIVISIONS = ("floordivsi", "ceildivsi", "ceildivui")
FLOAT_TESTS = ("ogt", "oge", "olt", "ole", "ugt", "uge", "ult", "ule", "oeq", "une")
INTEGER_TESTS = ("sgt", "sge", "slt", "sle", "ugt", "uge", "ult", "ule", "eq", "ne")


@dataclass(frozen=True)
class Scalar:
    name: str
    dtype: str

    def __str__(self):
        return self.name


def binary_ops(dtype):
    return FLOAT_OPS if dtype in FLOATS else BIT_OPS if dtype == "i1" else INTEGER_OPS


class Body:
    """`leaves` and `positions` are the scalars that its expressions start from."""

    def __init__(self, function, leaves=(), positions=()):
        self.f, self.choice = function, function.choice
        self.leaves, self.positions = list(leaves), list(positions)

    def emit(self, text, dtype):
        return Scalar(self.f.emit(text), dtype)

    def constant(self, value, dtype):
        number = (
            float(value) if dtype in FLOATS else value & 1 if dtype == "i1" else value
        )
        return self.emit(f"arith.constant {number} : {dtype}", dtype)

    def op(self, name, x, y):
        y = y if isinstance(y, Scalar) else self.constant(y, x.dtype)
        return self.emit(f"arith.{name} {x}, {y} : {x.dtype}", x.dtype)

    def compare(self, test, x, y):
        y = y if isinstance(y, Scalar) else self.constant(y, x.dtype)
        op = "cmpf" if x.dtype in FLOATS else "cmpi"
        return self.emit(f"arith.{op} {test}, {x}, {y} : {x.dtype}", "i1")

    def any_comparison(self, x, y):
        tests = FLOAT_TESTS if x.dtype in FLOATS else INTEGER_TESTS
        return self.compare(self.choice(tests), x, y)

    def select(self, condition, x, y):
        return self.emit(f"arith.select {condition}, {x}, {y} : {x.dtype}", x.dtype)

    def convert(self, x, dtype):
        def cast(name, x, to):
            return self.emit(f"arith.{name} {x} : {x.dtype} to {to}", to)

        if x.dtype == dtype:
            return x
        if dtype == "i1":
            return self.any_comparison(x, 1)
        if x.dtype in FLOATS and dtype in FLOATS:
            return cast("extf" if dtype == "f64" else "truncf", x, dtype)
        if x.dtype in FLOATS:
            number = self.op("minnumf", self.op("maxnumf", x, -99), 99)
            return self.convert(cast("fptosi", number, "i32"), dtype)
        if x.dtype == "index" and dtype in FLOATS:
            return self.convert(self.convert(x, "i64"), dtype)
        if dtype in FLOATS:
            return cast("uitofp" if x.dtype == "i1" else "sitofp", x, dtype)
        if "index" in (x.dtype, dtype):
            return cast(self.choice(["index_cast", "index_castui"]), x, dtype)
        if x.dtype != "i1" and DTYPES[x.dtype].itemsize > DTYPES[dtype].itemsize:
            return cast("trunci", x, dtype)
        return cast(self.choice(["extsi", "extui"]), x, dtype)

    def expression(self, dtype, depth=2):
        kind = self.choice(
            ["leaf"] * 2 + ["op"] * 3 + ["select", "read", "divide", "convert"]
        )
        if depth == 0 or kind == "leaf":
            pool = self.leaves * 4 + self.positions
            if not pool or self.f.chance(0.1):
                return self.constant(self.f.randint(-3, 3), dtype)
            return self.convert(self.choice(pool), dtype)
        if kind == "read":
            return self.convert(self.read(self.choice(self.f.tensors)), dtype)
        x = self.expression(dtype, depth - 1)
        if kind == "divide" and dtype not in (*FLOATS, "i1"):
            divisor = self.op("maxsi", self.expression(dtype, 0), self.f.randint(1, 5))
            return self.op(self.choice([*DIVISIONS, *ROUNDED_DIVISIONS]), x, divisor)
        if kind == "convert":
            other = self.choice([*self.f.TYPES, "index", "index"])
            return self.convert(self.expression(other, depth), dtype)
        y = self.expression(dtype, depth - 1)
        if kind == "select":
            return self.select(self.expression("i1", depth - 1), x, y)
        return self.op(self.choice(binary_ops(dtype)), x, y)

    def index(self, extent):
        """One that follows the position, or else data. It may be out of range."""
        if not self.positions or self.f.chance(0.2):
            return self.convert(self.expression(self.choice(["i8", "i32"]), 0), "index")
        index = self.choice(self.positions)
        if self.f.chance(0.3):
            index = self.convert(index, self.choice(["i8", "i32", "i64"]))
        for _ in range(self.f.randint(0, 2)):
            name = self.choice(["addi", "subi", "muli", "maxsi", "minsi", *DIVISIONS])
            index = self.op(name, index, self.f.randint(1, 3))
        index = self.convert(index, "index")
        if self.f.chance(0.2):
            index = self.op("addi", index, self.choice(self.positions))
        if self.f.chance(0.2):
            index = self.op("subi", self.op("subi", extent, 1), index)
        return index

    def read(self, table):
        """Each index is wrapped, clamped, or guarded by a branch."""
        indices, guard = [], None
        # Outside an op's body, a branch would be the host's.
        ways = ["wrap", "clamp", "guard"] if self.positions else ["wrap", "clamp"]
        for axis in range(table.rank):
            extent = Scalar(self.f.extent(table, axis), "index")
            index, way = self.index(extent), self.choice(ways)
            if way == "wrap":
                index = self.op("remui", index, extent)
            elif way == "clamp":
                last = self.op("subi", extent, 1)
                index = self.op("minsi", self.op("maxsi", index, 0), last)
            else:
                inside = self.compare("ult", index, extent)
                guard = self.op("andi", guard, inside) if guard else inside
            indices.append(index)
        text = f"tensor.extract {table}[{join(indices)}] : {table.type}"
        if not guard:
            return self.emit(text, table.dtype)
        otherwise = self.constant(2, table.dtype)
        result = self.emit(f"scf.if {guard} -> {table.dtype} {{", table.dtype)
        taken = self.emit(text, table.dtype)
        self.f.lines.append(f"scf.yield {taken} : {table.dtype} }} else {{")
        self.f.lines.append(f"scf.yield {otherwise} : {table.dtype} }}")
        return result

    def term(self, dtype):
        """A float is clamped, so that many add up exactly."""
        x = self.expression(dtype, self.choice([0, 1, 2]))
        if dtype not in FLOATS:
            return x
        return self.op("minimumf", self.op("maximumf", x, -4), 4)

    def fold(self, kept):
        """One step of a reduction: a known one, one that compares, or any other."""
        dtype = kept.dtype
        kind = self.choice(["op"] * 4 + ["compare"] * 2 + ["masked", "twice", "other"])
        if kind == "compare":
            pair = [kept, self.expression(dtype, 1)]
            condition = self.any_comparison(*self.f.shuffled(pair))
            return self.select(condition, *self.f.shuffled(pair))
        name = self.choice([name for name in binary_ops(dtype) if name != "mulf"])
        step = self.op(name, *self.f.shuffled([kept, self.term(dtype)]))
        if kind == "masked":
            mask = self.expression("i1", 1)
            return self.select(mask, *self.f.shuffled([step, kept]))
        if kind == "op":
            return step
        second = name if kind == "twice" else self.choice(binary_ops(dtype))
        return self.op(second, step, self.term(dtype))

    def pick(self, best, where, position):
        """A step that is, or looks like, one of an argmax or an argmin."""
        key = self.expression(best.dtype, 1)
        offered = position if self.f.chance(0.8) else self.expression("i32", 1)
        offered = self.convert(offered, where.dtype)
        takes = takes_index = self.any_comparison(key, best)
        is_float = best.dtype in FLOATS
        if is_float and self.f.chance(0.4):
            takes = takes_index = self.op("ori", takes, self.compare("une", key, key))
        if self.f.chance(0.4):
            tie = self.compare("oeq" if is_float else "eq", key, best)
            wins = self.op("andi", tie, self.any_comparison(offered, where))
            takes_index = self.op("ori", takes, wins)
        if self.f.chance(0.4):
            extremes = FLOAT_OPS[3:] if is_float else INTEGER_OPS[3:7]
            following = self.op(self.choice(extremes), key, best)
        else:
            following = self.select(takes, key, best)
        return [following, self.select(takes_index, offered, where)]
