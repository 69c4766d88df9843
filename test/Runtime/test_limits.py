"""Past each stated limit comes one line, with little memory and time spent."""

import resource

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


@pytest.mark.parametrize("words", [["huge"], ["p.mlir", "--input", "huge"]])
def test_a_file_larger_than_memory(fuse_run, words):
    fuse_run.write("p.mlir", negation(4))
    with (fuse_run.folder / "huge").open("wb") as file:
        file.truncate(1 << 42)
    assert "File too large" in fuse_run.refuse(*words, preexec_fn=capped)


def test_a_file_with_no_end(fuse_run):
    assert "cannot read '/dev/zero'" in fuse_run.refuse("/dev/zero", preexec_fn=capped)
