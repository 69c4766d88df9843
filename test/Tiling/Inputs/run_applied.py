"""Runs applied schedules with upstream's tools, on whole numbers.

The results must equal NumPy's, op by op, and the elements that the code copies
between slow and fast memory must equal the evaluator's count.

usage: run_applied.py LLVM_LIB_DIR SCRATCH_DIR (CASES_DIR | RANDOM_COUNT)
"""

import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

LOWERING = [
    "--one-shot-bufferize=bufferize-function-boundaries"
    " function-boundary-type-conversion=identity-layout-map",
    "--convert-linalg-to-loops",
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]
COPY = re.compile(r"linalg\.copy ins\((\S+) : (.+)\) outs\(\S+ : (.+)\)")


def run(*command, text=""):
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}: {done.stderr[:2000]}"
    return done.stdout


def compute(problem, random):
    """Return the arguments and the results of the imported function."""
    produced = [output for (output,) in problem["outputs"]]
    shapes = zip(problem["heights"], problem["widths"], strict=True)
    # Sparse enough that every sum stays exact in f32.
    values = {
        tensor: random.choice([-1, 0, 0, 0, 1], shape).astype(np.float32)
        for tensor, shape in enumerate(shapes)
        if tensor not in produced
    }
    arguments = list(values.values())
    for kind, inputs, output in zip(
        problem["op_types"], problem["inputs"], produced, strict=True
    ):
        operands = [values[tensor] for tensor in inputs]
        if kind == "MatMul":
            values[output] = operands[0] @ operands[1]
        else:
            values[output] = sum(operands) if operands[1:] else operands[0].clip(0)
    read = set(itertools.chain(*problem["inputs"]))
    return arguments, [values[tensor] for tensor in sorted(set(produced) - read)]


def count_copies(module):
    """Make each copy add its run-time size to a global."""
    numbers = itertools.count()

    def count(copy):
        source, source_type, target_type = copy.groups()
        assert source_type.endswith(", 1>") != target_type.endswith(", 1>"), copy
        n = next(numbers)
        return f"""{copy[0]}
          %first{n} = arith.constant 0 : index
          %second{n} = arith.constant 1 : index
          %rows{n} = memref.dim {source}, %first{n} : {source_type}
          %columns{n} = memref.dim {source}, %second{n} : {source_type}
          %size{n} = arith.muli %rows{n}, %columns{n} : index
          func.call @count(%size{n}) : (index) -> ()"""

    return COPY.sub(count, module)


def type_of(array):
    return "tensor<{}x{}xf32>".format(*array.shape)


def make_driver(arguments, results):
    """Return code that prints the results, and last the elements copied."""
    lines = [
        f'%x{index} = arith.constant dense<"0x{array.tobytes().hex()}">'
        f" : {type_of(array)}"
        for index, array in enumerate(arguments)
    ]
    lines.append(
        f"%y:{len(results)} = func.call @tiled"
        f"({', '.join(f'%x{index}' for index in range(len(arguments)))})"
        f" : ({', '.join(map(type_of, arguments))})"
        f" -> ({', '.join(map(type_of, results))})"
    )
    for index, array in enumerate(results):
        lines.append(
            f"%any{index} = tensor.cast %y#{index} : {type_of(array)}"
            f" to tensor<*xf32>\n"
            f"func.call @printMemrefF32(%any{index}) : (tensor<*xf32>) -> ()"
        )
    body = "\n".join(lines)
    return f"""
      memref.global "private" @copied : memref<index> = dense<0>
      func.func private @printMemrefF32(
          tensor<*xf32> {{bufferization.access = "read"}})
      func.func @count(%size: index) {{
        %copied = memref.get_global @copied : memref<index>
        %old = memref.load %copied[] : memref<index>
        %new = arith.addi %old, %size : index
        memref.store %new, %copied[] : memref<index>
        return
      }}
      func.func @main() {{
        {body}
        %copied = memref.get_global @copied : memref<index>
        %total = memref.load %copied[] : memref<index>
        vector.print %total : index
        return
      }}"""


def check(problem_file, solution_file, libraries):
    module = run(
        "fuse-opt",
        f"--fuse-import-tiling-problem=problem={problem_file} name=tiled",
        f"--fuse-apply-tile-schedule=solution={solution_file}",
        "--mlir-print-local-scope",
    )
    functions = count_copies(module).strip().removeprefix("module {")[:-1]
    problem = json.loads(problem_file.read_text())
    arguments, results = compute(problem, np.random.default_rng(0))
    # mlir-opt knows no fuse op, so none can be left.
    lowered = run(
        "mlir-opt", *LOWERING, text=functions + make_driver(arguments, results)
    )
    printed = run(
        "mlir-runner",
        "--entry-point-result=void",
        "-O1",
        f"--shared-libs={libraries}/libmlir_runner_utils.so",
        f"--shared-libs={libraries}/libmlir_c_runner_utils.so",
        text=lowered,
    )
    matrices = re.findall(r"\[\[.*?\]\]", printed, re.DOTALL)
    for matrix, expected in zip(matrices, results, strict=True):
        assert np.abs(expected).max() < 1e6, "too many digits to print"
        np.testing.assert_array_equal(json.loads(matrix), expected, problem_file.name)
    score = run("fuse-schedule", "score", problem_file, solution_file)
    assert f"elements moved {printed.split()[-1]}\n" in score, (printed[-20:], score)


def generate(random):
    """Return a problem, and a schedule for it that may be invalid."""
    sizes = [int(size) for size in random.integers(2, [5, 10])]
    shapes, ops = [tuple(random.choice(sizes, 2))], []

    def find_or_add(shape):
        if shape not in shapes or random.random() < 0.5:
            shapes.append(shape)
        return len(shapes) - 1 - shapes[::-1].index(shape)

    for _ in range(random.integers(3, 7)):
        first = max(0, len(shapes) - int(random.choice([1, 1, 1, 2, 3])))
        (rows, columns), other = shapes[first], random.choice(sizes)
        form = random.integers(4)
        if form == 0:
            inputs, shape = [first, find_or_add((columns, other))], (rows, other)
        elif form == 1:
            inputs, shape = [find_or_add((other, rows)), first], (other, columns)
        else:
            shape = (rows, columns)
            inputs = [first] + [find_or_add(shape) for _ in range(random.integers(3))]
        ops.append(("MatMul" if form < 2 else "Pointwise", inputs, [len(shapes)]))
        shapes.append(shape)

    kinds, inputs, outputs = zip(*ops, strict=True)
    problem = {
        "heights": [int(rows) for rows, _ in shapes],
        "widths": [int(columns) for _, columns in shapes],
        "op_types": kinds,
        "inputs": inputs,
        "outputs": outputs,
        "base_costs": [1] * len(ops),
        "fast_memory_capacity": 10000,
        "slow_memory_bandwidth": 1,
        "native_granularity": [4, 4],
    }
    # The first subgraph takes all ops and retains some of what it reads, and
    # the second takes the last ops again.
    read = set(itertools.chain(*inputs))
    retained = [tensor for (tensor,) in outputs if tensor in read]
    subgraphs = [
        list(range(len(ops))),
        list(range(random.integers(len(ops)), len(ops))),
    ]
    kept = [[tensor for tensor in retained if random.random() < 0.5], []]
    granularities = random.integers(1, 5, (2, 3)).tolist()
    orders = []
    for members, (width, height, _), stay in zip(
        subgraphs, granularities, kept, strict=True
    ):
        inner = set(itertools.chain(*(inputs[op] for op in members))) - set(stay)
        ends = [shapes[outputs[op][0]] for op in members if outputs[op][0] not in inner]
        grid = np.ceil(np.max(ends, axis=0) / [height, width]).astype(int)
        order = random.permutation(grid.prod()).tolist()
        orders.append(order if random.random() < 0.5 else None)
    return problem, {
        "subgraphs": subgraphs,
        "granularities": granularities,
        "tensors_to_retain": kept,
        "traversal_orders": orders,
        "subgraph_latencies": [0, 0],
    }


def list_random_cases(scratch):
    random = np.random.default_rng(0)
    files = scratch / "problem.json", scratch / "solution.json"
    while True:
        for file, contents in zip(files, generate(random), strict=True):
            file.write_text(json.dumps(contents))
        score = subprocess.run(["fuse-schedule", "score", *files], capture_output=True)
        if score.returncode == 0:
            yield files


def list_valid_cases(folder):
    for case in json.loads((folder / "expected.json").read_text()):
        if case["valid"]:
            yield folder / case["problem"], folder / case["solution"]


def main(libraries, scratch, source):
    Path(scratch).mkdir(exist_ok=True)
    if source.isdigit():
        cases = itertools.islice(list_random_cases(Path(scratch)), int(source))
    else:
        cases = list_valid_cases(Path(source))
    count = 0
    for problem, solution in cases:
        check(problem, solution, libraries)
        count += 1
    print(count, "cases")


if __name__ == "__main__":
    main(*sys.argv[1:])
