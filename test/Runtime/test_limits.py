"""Past each stated limit comes one line, with little memory and time spent."""

import resource

import numpy as np
import pytest

MEMORY_BYTES, CPU_SECONDS = 2 << 30, 10


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def negation(shape):
    kind = f"tensor<{shape}xf32>"
    return f"""func.func @main(%x: {kind}) -> {kind} {{
      %y = fuse.neg %x : {kind}
      return %y : {kind} }}"""


def sum_through(shape):
    """It has `shape` only on the way."""
    extents, axes = ", ".join(map(str, shape)), list(range(len(shape)))
    kind = f"tensor<{'x'.join(map(str, shape))}xf32>"
    return f"""func.func @main(%x: tensor<f32>) -> tensor<f32> {{
      %y = fuse.broadcast %x to [{extents}] : (tensor<f32>) -> {kind}
      %s = fuse.sum %y axes {axes} : ({kind}) -> tensor<f32>
      return %s : tensor<f32> }}"""


def with_attribute(text):
    return f"module attributes {{test.big = {text}}} {{ {negation(4)} }}"


def chained_aliases(count):
    aliases = "".join(f"#a{i + 1} = [#a{i}]\n" for i in range(count))
    return f"#a0 = 1\n{aliases}{with_attribute(f'#a{count}')}"


PAST = {
    "rank": (negation("x".join("1" * 17)), "rank of at most 16"),
    "rank inside": (sum_through([1] * 33), "may have 32 axes"),
    "elements": (negation(2**60), "out of memory"),
    "elements inside": (sum_through([2**30, 2**30]), "elements"),
    "bytes": (negation(2**36), "out of memory"),
    "brackets": (with_attribute("[" * 10**6), "nest more than 200"),
    "regions": ("module {" * 10**5, "nest more than 200"),
    "signs": (with_attribute(f"affine_map<(i) -> ({'-' * 10**6}i)>"), "operators"),
    "terms": (
        with_attribute(f"affine_map<(i, j) -> ({'i + j + ' * 10**5}i)>"),
        "more than 1000 operators",
    ),
    "aliases": (chained_aliases(10**5), "aliases nest more than 2000"),
}


@pytest.mark.parametrize("name", PAST)
def test_a_program_past_a_limit(fuse_run, name):
    source, message = PAST[name]
    program = fuse_run.write("p.mlir", source)
    assert message in fuse_run.refuse(program, preexec_fn=capped)


@pytest.mark.parametrize(
    "source",
    [
        negation("x".join("2" * 16)),
        sum_through([1] * 32),
        with_attribute("[" * 198 + "]" * 198),
        with_attribute(f"affine_map<(i, j) -> ({'i + j + ' * 500}i)>"),
        chained_aliases(2000),
    ],
    ids=["rank", "rank inside", "brackets", "terms", "aliases"],
)
def test_a_program_at_a_limit_runs(fuse_run, source):
    _, report = fuse_run.get(fuse_run.write("p.mlir", source), preexec_fn=capped)
    assert report["launches"] == 1


def nested_calls(count):
    yield "func.func private @f0(%x: !t) -> !t { return %x : !t }"
    for i in range(1, count + 1):
        name = "@main" if i == count else f"private @f{i}"
        yield f"""func.func {name}(%x: !t) -> !t {{
          %a = func.call @f{i - 1}(%x) : (!t) -> !t
          %y = fuse.add %a, %x : !t
          return %y : !t }}"""


def public_functions(count):
    for name in ["main", *(f"f{i}" for i in range(count))]:
        yield f"""func.func @{name}(%x: !t) -> !t {{
          %y = fuse.neg %x : !t
          return %y : !t }}"""


def dynamic_arguments(count):
    yield f"func.func @main({', '.join(f'%a{i}: !t' for i in range(count))}) -> !t {{"
    yield "%v0 = fuse.neg %a0 : !t"
    yield from (f"%v{i} = fuse.add %v{i - 1}, %a{i} : !t" for i in range(1, count))
    yield f"return %v{count - 1} : !t }}"


def nested_gathers(count):
    yield "func.func @main(%v0: !t) -> !t {"
    yield from (f"%v{i + 1} = fuse.take %v0, %v{i} axis 0 : !t" for i in range(count))
    yield f"return %v{count} : !t }}"


@pytest.mark.parametrize(
    ("write", "count", "inputs", "expected"),
    [
        (nested_calls, 5000, 1, [5001, 10002, 0]),
        (public_functions, 5000, 1, [-1, -2, 0]),
        (dynamic_arguments, 1500, 1500, [1498, 2996, 0]),
        (nested_gathers, 1000, 1, [2, 0, 1]),
    ],
)
def test_a_large_program_compiles_within_the_cap(
    fuse_run, write, count, inputs, expected
):
    """Work that grew with the square of the size would be far past it."""
    source = "\n".join(["!t = tensor<?xi32>", *write(count)])
    words = ["--input", fuse_run.write("x.npy", np.int32([1, 2, 0]))] * inputs
    result, _ = fuse_run.get(
        fuse_run.write("p.mlir", source), *words, preexec_fn=capped
    )
    assert result.tolist() == expected


@pytest.mark.parametrize("words", [["huge"], ["p.mlir", "--input", "huge"]])
def test_a_file_larger_than_memory(fuse_run, words):
    fuse_run.write("p.mlir", negation(4))
    with (fuse_run.folder / "huge").open("wb") as file:
        file.truncate(1 << 42)
    assert "File too large" in fuse_run.refuse(*words, preexec_fn=capped)


def test_a_file_with_no_end(fuse_run):
    assert "cannot read '/dev/zero'" in fuse_run.refuse("/dev/zero", preexec_fn=capped)
