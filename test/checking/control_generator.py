"""Random nests of loops, branches and calls around updates, with their meaning.

They hold what decides whose memory a tensor may take: values that are carried
twice, used again later, or given back from outside a region.
"""

import random

import numpy as np

ROWS, COLUMNS = 6, 4
MOST_DEPTH = 3

# Gives `x` back `n` times negated. It calls itself, so it is not inlined.
HELPER = """
func.func private @negate(%x: !t, %n: index) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %done = arith.cmpi eq, %n, %c0 : index
  %r = scf.if %done -> !t {
    scf.yield %x : !t
  } else {
    %m = arith.subi %n, %c1 : index
    %y = fuse.neg %x : !t
    %z = func.call @negate(%y, %m) : (!t, index) -> !t
    scf.yield %z : !t
  }
  return %r : !t
}
"""


class ControlProgram:
    """Each statement adds lines of MLIR, and returns a function that runs it on a
    dictionary from the names of values to arrays and integers."""

    def __init__(self, seed):
        self.rng, self.lines, self.count = random.Random(seed), [], 0
        self.rows = self.rng.choice([str(ROWS), "?"])
        tensors = ["%x", "%y", "%zeros"]
        self.steps = self.block(tensors, ["%c0", "%c1", "%n"], 0, 6)
        self.results = [tensors[-1], *self.pick(tensors, 2)]

    def source(self):
        sizes = "(%rows)" if self.rows == "?" else "()"
        constants = [f"%c{i} = arith.constant {i} : index" for i in range(4)]
        head, body = "\n".join(constants), "\n".join(self.lines)
        return f"""!t = tensor<{self.rows}x{COLUMNS}xi32>
!row = tensor<{COLUMNS}xi32>
{HELPER}
func.func @main(%x: !t, %y: !t, %n: index) -> ({self.types(self.results)}) {{
{head}
%zero = arith.constant 0 : i32
%rows = tensor.dim %x, %c0 : !t
%empty = tensor.empty{sizes} : !t
%zeros = linalg.fill ins(%zero : i32) outs(%empty : !t) -> !t
{body}
return {", ".join(self.results)} : {self.types(self.results)}
}}"""

    def evaluate(self, x, y, n):
        values = {"%x": x, "%y": y, "%n": int(n), "%zeros": np.zeros_like(x)}
        values |= {f"%c{i}": i for i in range(4)}
        return self.run(self.steps, values, self.results)

    @staticmethod
    def run(steps, values, wanted):
        for step in steps:
            step(values)
        return [values[name] for name in wanted]

    @staticmethod
    def types(tensors):
        return ", ".join(["!t"] * len(tensors))

    def names(self, count):
        self.count += count
        return [f"%v{self.count - i}" for i in range(count)]

    def pick(self, tensors, count):
        """Mostly the latest, which are the likeliest to be dead afterwards."""
        return self.rng.choices(tensors, [1.7**i for i in range(len(tensors))], k=count)

    def block(self, tensors, indices, depth, length):
        kinds = [self.add, self.update, self.update, self.update, self.call]
        if depth < MOST_DEPTH:
            kinds += [self.branch, self.counted_loop, self.while_loop]
        return [self.rng.choice(kinds)(tensors, indices, depth) for _ in range(length)]

    def region(self, tensors, indices, depth, count):
        """Its statements, and the tensors that it gives."""
        tensors = list(tensors)
        steps = self.block(tensors, indices, depth + 1, self.rng.randrange(3))
        return steps, self.pick(tensors, count)

    def define(self, tensors, text, meaning):
        (name,) = self.names(1)
        self.lines.append(f"{name} = {text}")
        tensors.append(name)
        return lambda values: values.update({name: meaning(values)})

    def add(self, tensors, indices, depth):
        a, b = self.pick(tensors, 2)
        return self.define(tensors, f"arith.addi {a}, {b} : !t", lambda v: v[a] + v[b])

    def call(self, tensors, indices, depth):
        (a,), n = self.pick(tensors, 1), self.rng.choice(indices)
        text = f"func.call @negate({a}, {n}) : (!t, index) -> !t"
        return self.define(tensors, text, lambda v: -v[a] if v[n] % 2 else v[a])

    def update(self, tensors, indices, depth):
        base, source = *self.pick(tensors, 1), self.rng.choice(tensors)
        to, start = self.rng.choices(indices, k=2)
        (row,), rest = self.names(1), f"[1, {COLUMNS}] [1, 1]"
        self.lines.append(
            f"{row} = tensor.extract_slice {source}[{start}, 0] {rest} : !t to !row"
        )

        def meaning(values):
            result = values[base].copy()
            result[values[to]] = values[source][values[start]]
            return result

        text = f"tensor.insert_slice {row} into {base}[{to}, 0] {rest} : !row into !t"
        return self.define(tensors, text, meaning)

    def branch(self, tensors, indices, depth):
        results = self.names(self.rng.randint(1, 2))
        (tested,), i = self.pick(tensors, 1), self.rng.choice(indices)
        element, bit = self.names(2)
        self.lines += [
            f"{element} = tensor.extract {tested}[{i}, %c1] : !t",
            f"{bit} = arith.trunci {element} : i32 to i1",
            f"{', '.join(results)} = scf.if {bit} -> ({self.types(results)}) {{",
        ]
        regions = []
        for end in ("} else {", "}"):
            regions.append(self.region(tensors, indices, depth, len(results)))
            self.lines += [self.give("scf.yield", regions[-1][1]), end]
        tensors += results

        def step(values):
            steps, given = regions[1 - values[tested][values[i], 1] % 2]
            values.update(zip(results, self.run(steps, values, given), strict=True))

        return step

    def give(self, op, tensors):
        return f"{op} {', '.join(tensors)} : {self.types(tensors)}"

    def start_loop(self, tensors, indices):
        count = self.rng.randint(1, 3)
        inits, carried = self.pick(tensors, count), self.names(count)
        pairs = ", ".join(map(" = ".join, zip(carried, inits, strict=True)))
        return inits, carried, pairs, self.rng.choice([*indices, "%c2", "%c3"])

    def counted_loop(self, tensors, indices, depth):
        inits, carried, pairs, end = self.start_loop(tensors, indices)
        i, *results = self.names(len(inits) + 1)
        self.lines.append(
            f"{', '.join(results)} = scf.for {i} = %c0 to {end} step %c1 "
            f"iter_args({pairs}) -> ({self.types(inits)}) {{"
        )
        steps, given = self.region(tensors + carried, [*indices, i], depth, len(inits))
        self.lines += [self.give("scf.yield", given), "}"]
        tensors += results

        def step(values):
            state = [values[name] for name in inits]
            for trip in range(values[end]):
                values.update([(i, trip), *zip(carried, state, strict=True)])
                state = self.run(steps, values, given)
            values.update(zip(results, state, strict=True))

        return step

    def while_loop(self, tensors, indices, depth):
        inits, carried, pairs, end = self.start_loop(tensors, indices)
        count = self.rng.randint(1, 2)
        passed, results = self.names(count), self.names(count)
        i, j, last, goes_on, following = self.names(5)
        self.lines.append(
            f"{last}, {', '.join(results)} = scf.while ({i} = %c0, {pairs}) : "
            f"(index, {self.types(inits)}) -> (index, {self.types(results)}) {{"
        )
        before, tested = self.region(tensors + carried, [*indices, i], depth, count)
        self.lines += [
            f"{goes_on} = arith.cmpi slt, {i}, {end} : index",
            f"scf.condition({goes_on}) {i}, {', '.join(tested)} : "
            f"index, {self.types(tested)}",
            "} do {",
            f"^bb0({j}: index, {', '.join(f'{name}: !t' for name in passed)}):",
        ]
        after, given = self.region(tensors + passed, [*indices, j], depth, len(inits))
        self.lines += [
            f"{following} = arith.addi {j}, %c1 : index",
            f"scf.yield {following}, {', '.join(given)} : index, {self.types(given)}",
            "}",
        ]
        tensors += results

        def step(values):
            state = [values[name] for name in inits]
            for trip in range(values[end] + 1):
                values.update([(i, trip), (j, trip), *zip(carried, state, strict=True)])
                state = self.run(before, values, tested)
                if trip < values[end]:
                    values.update(zip(passed, state, strict=True))
                    state = self.run(after, values, given)
            values.update(zip(results, state, strict=True))

        return step
