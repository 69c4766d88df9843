"""An update of a dead tensor writes only what it changes."""

import os

import numpy as np
import pytest

from checking.compare import check
from harness.runtime import FuseError

DONATED = {"arguments": [{"donated": True}]}
INTO = {"arguments": [{"strided": True}], "results": [{"into": 0}]}


def tensor(shape):
    return f"tensor<{'x'.join(map(str, shape))}xi32>"


def updated(base, update, offsets, steps):
    result = base.copy()
    for position in np.ndindex(update.shape):
        target = np.add(offsets, np.multiply(position, steps))
        if ((target >= 0) & (target < base.shape)).all():
            result[tuple(target)] = update[position]
    return result


class Updates:
    """A random chain of updates of the first argument, and readers of them."""

    def __init__(self, seed, shape, indirect):
        """With `indirect`, offsets may be data, and updates go through reshapes."""
        self.indirect = indirect
        self.rng, self.type = np.random.default_rng(seed), tensor(shape)
        self.arguments, self.parameters, self.lines = [], [], []
        self.base = self.value = self.data(shape)
        self.name, self.others = self.argument(self.base), []
        for _ in range(self.rng.integers(1, 4)):
            if indirect and self.rng.random() < 0.5:
                rows = (
                    shape[0]
                    * int(self.rng.choice([2, 4]))
                    // int(self.rng.choice([1, 13]))
                )
                self.reshape((rows, self.base.size // rows))
                self.update()
                self.reshape(shape)
            else:
                self.update()
            if self.rng.random() < 0.3:
                self.read()

    def data(self, shape):
        return self.rng.integers(-99, 99, shape, np.int32)

    def argument(self, value):
        name = f"%arg{len(self.arguments)}"
        kind = "index" if isinstance(value, int) else tensor(value.shape)
        self.arguments.append(value)
        self.parameters.append(f"{name}: {kind}")
        return name

    def emit(self, text):
        self.lines.append(f"%{len(self.lines)} = {text}")
        return f"%{len(self.lines) - 1}"

    def reshape(self, shape):
        self.name = self.emit(
            f"fuse.reshape {self.name} : {self.type} to {tensor(shape)}"
        )
        self.type, self.value = tensor(shape), self.value.reshape(shape)

    def offset(self, at):
        if self.indirect and self.rng.random() < 0.4:
            data = self.argument(np.array([0, at], np.int32))
            one = self.emit("arith.constant 1 : index")
            element = self.emit(f"tensor.extract {data}[{one}] : tensor<2xi32>")
            return self.emit(f"arith.index_cast {element} : i32 to index")
        if self.rng.random() < 0.5:
            return self.argument(at)
        return self.emit(f"arith.constant {at} : index")

    def source_of(self, shape):
        """A new argument, its sums, or a corner of what is being updated."""
        kind = self.rng.integers(3)
        if kind == 0:
            corner = self.emit(
                f"fuse.view {self.name} at affine_map<(i, j) -> (i, j)> "
                f": {self.type} to {tensor(shape)}"
            )
            return corner, self.value[: shape[0], : shape[1]]
        x = self.data(shape if kind == 1 else (*shape, 5))
        name = self.argument(x)
        if kind == 1:
            return name, x
        sums = f"fuse.sum {name} axes [2] : ({tensor(x.shape)}) -> {tensor(shape)}"
        return self.emit(sums), x.sum(2, np.int32)

    def update(self):
        rng, whole = self.rng, self.value.shape
        shape = [min(int(rng.choice([1, 2, 3, n])), n) for n in whole]
        shape[rng.integers(2)] = int(rng.integers(1, 3))
        steps = [int(rng.choice([1, 1, 2])) for _ in whole]
        offsets = [int(rng.choice([0, rng.integers(-2, n + 2)])) for n in whole]
        names = [self.offset(at) for at in offsets]
        name, update = self.source_of(shape)
        self.name = self.emit(
            f"fuse.update_slice {name} into {self.name} offsets [{', '.join(names)}] "
            f"steps {steps} : {tensor(shape)} into {self.type}"
        )
        self.value = updated(self.value, update, offsets, steps)

    def read(self):
        kind = tensor(self.base.shape[:1])
        name = self.emit(f"fuse.sum {self.name} axes [1] : ({self.type}) -> {kind}")
        self.others.append((name, kind, self.value.sum(1, np.int32)))

    def source(self):
        names, types, _ = zip((self.name, self.type, None), *self.others, strict=True)
        head = f"func.func @main({', '.join(self.parameters)}) -> ({', '.join(types)})"
        last = f"return {', '.join(names)} : {', '.join(types)}"
        return "\n".join([head, "{", *self.lines, last, "}"])


def check_updates(machine, seed, shape, indirect=False):
    case = Updates(seed, shape, indirect)
    options = (DONATED, INTO, {})[seed % 3]
    arguments = [case.base.copy("F" if options is INTO else "C"), *case.arguments[1:]]
    outcome = machine.run(case.source(), *arguments, fusion=seed % 4 > 0, **options)
    expected = [case.value, *(value for _, _, value in case.others)]
    for result, wanted in zip(outcome.results, expected, strict=True):
        np.testing.assert_array_equal(result, wanted, case.source())


@pytest.mark.parametrize("seed", range(12))
def test_random_updates_of_small_tensors(machine, seed):
    check_updates(machine, seed, (13, 24))


@pytest.mark.devices("real")
@pytest.mark.parametrize("seed", range(100, 124))
def test_random_updates_that_are_worth_more_launches(machine, seed):
    check_updates(machine, seed, (520, 516))


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUSE_TEST_SEEDS", 12))))
def test_random_updates_through_reshapes_and_at_data(machine, seed):
    is_large = seed % 5 == 0 and not machine.is_simulated
    check_updates(machine, seed, (520, 516) if is_large else (13, 24), indirect=True)


ROW = """func.func @main(%cache: tensor<512x64xi32>, %row: tensor<1x64xi32>, %at: index)
    -> tensor<512x64xi32> {
  %r = tensor.insert_slice %row into %cache[%at, 0] [1, 64] [1, 1]
      : tensor<1x64xi32> into tensor<512x64xi32>
  return %r : tensor<512x64xi32>
}"""


@pytest.mark.devices("simulated")
@pytest.mark.parametrize(
    "options", [DONATED, INTO, {}], ids=["donated", "into", "live"]
)
def test_a_row_costs_its_own_bytes(machine, random, options):
    cache, row = random((512, 64), "i32"), random((1, 64), "i32")
    expected = updated(cache, row, (7, 0), (1, 1))
    machine.take_simulated_launches()
    outcome = machine.run(ROW, cache, row, 7, **options)
    np.testing.assert_array_equal(outcome.results[0], expected)
    [launch] = machine.take_simulated_launches()
    assert launch["bytes_written"] == (row.nbytes if options else cache.nbytes)


INDIRECT = {
    "at data": """
  %p = tensor.extract %position[] : tensor<i64>
  %i = arith.index_cast %p : i64 to index
  %r = tensor.insert_slice %row into %cache[0, %i] [1, 64] [1, 1]
      : tensor<1x64xi32> into !c""",
    "fewer axes": """
  %flat = fuse.reshape %cache : !c to tensor<1x32768xi32>
  %u = tensor.insert_slice %row into %flat[0, %at] [1, 64] [1, 1]
      : tensor<1x64xi32> into tensor<1x32768xi32>
  %r = fuse.reshape %u : tensor<1x32768xi32> to !c""",
    "more axes": """
  %cube = fuse.reshape %cache : !c to tensor<64x8x64xi32>
  %u = tensor.insert_slice %row into %cube[0, 0, %at] [64, 1, 1] [1, 1, 1]
      : tensor<64xi32> into tensor<64x8x64xi32>
  %r = fuse.reshape %u : tensor<64x8x64xi32> to !c""",
}


@pytest.mark.devices("simulated")
@pytest.mark.parametrize("name", INDIRECT)
def test_an_indirect_update_costs_its_own_bytes(machine, random, name):
    cache, row = random((64, 512), "i32"), random((1, 64), "i32")
    expected = cache.copy()
    if name == "more axes":
        row = expected[:, 7] = row[0]
    else:
        expected[0, 7:71] = row
    source = f"""!c = tensor<64x512xi32>
      func.func @main(%cache: !c, %row: {tensor(row.shape)}, %at: index,
                      %position: tensor<i64>) -> !c {{{INDIRECT[name]}
        return %r : !c
      }}"""
    machine.take_simulated_launches()
    outcome = machine.run(source, cache, row, 7, np.array(7), **DONATED)
    np.testing.assert_array_equal(outcome.results[0], expected)
    [launch] = machine.take_simulated_launches()
    assert (launch["bytes_written"], outcome.counters["readbacks"]) == (row.nbytes, 0)


# How a scatter's base of 128 rows comes from `%cache`, and how it goes back.
SCATTERED = {
    "whole": ((128, 32), lambda x: x, "%r = OP %cache, %ids, %rows axis 0 : TYPES"),
    "reshaped": (
        (16, 256),
        lambda x: x.reshape(128, 32),
        """%base = fuse.reshape %cache : !c to !b
        %s = OP %base, %ids, %rows axis 0 : TYPES
        %r = fuse.reshape %s : !b to !c""",
    ),
    "transposed": (
        (32, 128),
        np.transpose,
        """%base = fuse.view %cache at affine_map<(i, j) -> (j, i)> : !c to !b
        %s = OP %base, %ids, %rows axis 0 : TYPES
        %r = fuse.view %s at affine_map<(i, j) -> (j, i)> : !b to !c""",
    ),
    "sliced": (
        (3, 128, 40),
        lambda x: x[1, :, 8:],
        """%base = tensor.extract_slice %cache[%at, 0, 8] [1, 128, 32] [1, 1, 1]
            : !c to !b
        %s = OP %base, %ids, %rows axis 0 : TYPES
        %r = tensor.insert_slice %s into %cache[%at, 0, 8] [1, 128, 32] [1, 1, 1]
            : !b into !c""",
    ),
}


def scatter_source(name, op, count):
    shape, _, body = SCATTERED[name]
    ids, rows = tensor((count, 1)), tensor((count, 32))
    body = body.replace("OP", op).replace("TYPES", f"(!b, {ids}, {rows}) -> !b")
    return f"""!c = {tensor(shape)}
      !b = tensor<128x32xi32>
      func.func @main(%cache: !c, %ids: {ids}, %rows: {rows}, %at: index) -> !c {{
        {body}
        return %r : !c
      }}"""


@pytest.mark.parametrize("options", [DONATED, INTO], ids=["donated", "into"])
@pytest.mark.parametrize(
    ("name", "op", "ids"),
    [
        ("whole", "scatter", [7]),
        ("whole", "scatter_add", [7, 127, 7, 0] * 10),
        ("reshaped", "scatter", [9, 7, 9]),
        ("transposed", "scatter_add", [-1]),
        ("sliced", "scatter_add", [9, 7, 9]),
    ],
)
def test_a_scatter_costs_its_own_bytes(machine, random, name, op, ids, options):
    shape, view, _ = SCATTERED[name]
    cache, rows = random(shape, "i32"), random((len(ids), 32), "i32")
    expected = cache.copy()
    for index, row in zip(ids, rows, strict=True):
        view(expected)[index] = row + view(expected)[index] * (op == "scatter_add")
    if machine.is_simulated:
        machine.take_simulated_launches()
    source = scatter_source(name, f"fuse.{op}", len(ids))
    outcome = machine.run(source, cache, np.int32(ids)[:, None], rows, 1, **options)
    np.testing.assert_array_equal(outcome.results[0], expected)
    # On a GPU, all but a single index are sorted first.
    is_sorted = len(ids) > 1 and machine.name != "cpu"
    assert outcome.counters["launches"] == 1 + is_sorted
    if machine.is_simulated:
        *sort, put = machine.take_simulated_launches()
        assert put["bytes_written"] == len(set(ids)) * rows[0].nbytes
        assert all(launch["bytes_written"] <= 8 * len(ids) for launch in sort)


@pytest.mark.parametrize("ids", [[128], [3, 2**31 - 1, -129]])
def test_a_bad_index_changes_nothing_in_place(machine, random, ids):
    source = scatter_source("sliced", "fuse.scatter", len(ids))
    whole = random((5, 128, 40), "i32")
    expected, rows = whole.copy(), np.stack([whole[2, 3, 8:]] * len(ids))
    with pytest.raises(FuseError, match="scatter index out of range"):
        machine.run(source, whole[1:4], np.int32(ids)[:, None], rows, 1, **INTO)
    np.testing.assert_array_equal(whole, expected)


@pytest.mark.parametrize("schedule", ["", "width=4,row_unroll=2,inner_unroll=4"])
@pytest.mark.parametrize(
    ("indices", "result"), [("%ids", "%mixed"), ("%zeros", "%mixed"), ("%ids", "%new")]
)
@pytest.mark.parametrize("axis", [0, 1])
def test_a_put_in_order_applies_colliding_updates_in_turn(
    machine, random, axis, indices, result, schedule
):
    position = ["(k, j)", "(i, k)"][axis]
    source = f"""!t = tensor<37x70xi32>
      func.func @main(%x: !t, %u: !t, %ids: !t) -> !t {{
        %n = arith.constant 5 : index
        %zeros = arith.constant dense<0> : !t
        %r = fuse.put %u into %x at affine_map<(k, i, j) -> {position}>
            with {indices} below %n in_order {axis} : !t, !t into !t {{
        ^bb0(%old: i32, %new: i32):
          %twice = arith.addi %old, %old : i32
          %mixed = arith.xori %twice, %new : i32
          fuse.yield {result} : i32
        }}
        return %r : !t
      }}"""
    x, updates = random((2, 37, 70), "i32")
    ids = np.random.default_rng(0).integers(-1, 7, x.shape, np.int32)
    ids *= indices == "%ids"
    expected = x.copy()
    for i, j in zip(*np.nonzero((ids >= 0) & (ids < 5)), strict=True):
        place = (i, ids[i, j]) if axis else (ids[i, j], j)
        kept = expected[place] << 1 if result == "%mixed" else 0
        expected[place] = kept ^ updates[i, j]
    outcome = machine.run(source, x, updates, ids, schedule=schedule)
    np.testing.assert_array_equal(outcome.results[0], expected)


def test_a_scatter_may_move_rows_of_its_own_base(machine, random):
    def swap(xp, x, ids):
        rows = xp.lookup(x, xp.reshape(ids, (2,)))
        return xp.scatter("scatter", x, 8 - ids, rows, 0)

    check(machine, swap, random((40, 32)), np.int64([[3], [5]]), **DONATED)
