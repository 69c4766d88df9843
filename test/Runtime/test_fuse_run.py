"""fuse-run: its flags, and files as people have them."""

import io
import resource
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

STORED = Path(__file__).parent / "Inputs"

SCALED_SUM = """
func.func @main(%x: tensor<?x?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %y = fuse.mul %x, %b : (tensor<?x?xf32>, tensor<?xf32>) -> tensor<?x?xf32>
  %s = fuse.sum %y axes [1] : (tensor<?x?xf32>) -> tensor<?xf32>
  return %s : tensor<?xf32>
}"""
X, B = np.float32([[1, 2, 3], [4, 5, 6]]), np.float32([1, 10, 100])
SUMS = [321, 654]

TYPES = {
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "ui8": np.uint8,
    "ui16": np.uint16,
    "ui32": np.uint32,
    "ui64": np.uint64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
}


def identity(shape_and_type):
    tensor = f"tensor<{shape_and_type}>"
    return f"func.func @main(%x: {tensor}) -> {tensor} {{ return %x : {tensor} }}"


def to_npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


@pytest.fixture
def inputs(fuse_run):
    fuse_run.write("p.mlir", SCALED_SUM)
    return [
        "--input",
        fuse_run.write("x.npy", X),
        "--input",
        fuse_run.write("b.npy", B),
    ]


@pytest.mark.parametrize("name", TYPES)
def test_writes_each_type_as_numpy_does(fuse_run, name):
    x = (np.arange(6) % 3).astype(TYPES[name]).reshape(2, 3)
    program = fuse_run.write("p.mlir", identity(f"2x3x{name}"))
    result, _ = fuse_run.get(program, "--input", fuse_run.write("x.npy", x))
    expected = np.load(io.BytesIO(to_npy(x)))
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    assert result.tobytes() == x.tobytes()


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f8", ">f8", ">i2"])
def test_reads_every_form_of_npy(fuse_run, version, order, dtype):
    x = np.arange(-5, 19).reshape(2, 3, 4).astype(dtype, order=order)
    name = "f64" if "f" in dtype else "i16"
    program = fuse_run.write("p.mlir", identity(f"?x?x?x{name}"))
    result, _ = fuse_run.get(program, "--input", fuse_run.write("x.npy", x, version))
    np.testing.assert_array_equal(result, x)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a .npy file"),
        (b"PK\3\4", ".npz"),
        (to_npy(B)[:40], "truncated inside its header"),
        (to_npy(B)[:-1], "truncated: f32[3] takes 12 bytes, and it has 11"),
        (to_npy(B) + b"\0", "too long"),
        (to_npy(B).replace(b"(3,)", b"(-3)"), "malformed"),
        (to_npy(B).replace(b"(3,), }" + b" " * 18, b"(%d,), }" % 2**62), "2^63"),
        (to_npy(B.astype(np.complex64)), "'<c8'"),
        (to_npy(np.array([None])), "'|O'"),
        (to_npy(np.zeros(3, "f4,f4")), "records"),
        (to_npy(np.zeros((1,) * 17)), "at most 16"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_names_what_is_wrong_with_an_npy_file(fuse_run, content, message):
    program = fuse_run.write("p.mlir", identity("?xf32"))
    line = fuse_run.refuse(program, "--input", fuse_run.write("x.npy", content))
    assert "x.npy: " in line and message in line


def test_takes_a_scalar_from_a_0d_array(fuse_run):
    program = fuse_run.write(
        "p.mlir",
        """func.func @main(%x: tensor<3xf32>, %s: f32) -> tensor<3xf32> {
          %y = fuse.mul %x, %s : (tensor<3xf32>, f32) -> tensor<3xf32>
          return %y : tensor<3xf32>
        }""",
    )
    words = [program, "--input", fuse_run.write("b.npy", B), "--input", "s.npy"]
    fuse_run.write("s.npy", np.float32(2))
    assert fuse_run.get(*words)[0].tolist() == [2, 20, 200]
    fuse_run.write("s.npy", 2.0)
    assert "expected scalar f32, got scalar f64" in fuse_run.refuse(*words)


@pytest.mark.parametrize(
    "form", ["bom-crlf", "stdin", "bytecode", "compiled", "pipeline"]
)
def test_takes_a_program_in_any_form(fuse_run, inputs, form):
    name, stdin = "mon modèle", b""
    if form == "bom-crlf":
        fuse_run.write(name, "\ufeff" + SCALED_SUM.replace("\n", "\r\n"))
    elif form == "stdin":
        name, stdin = "-", SCALED_SUM.encode()
    else:
        tool, flag = {
            "bytecode": ("fuse-opt", "--emit-bytecode"),
            "compiled": ("fuse-compile", "--target=gfx942,cpu"),
            "pipeline": ("fuse-opt", "--fuse-gpu-pipeline=target=cpu"),
        }[form]
        fuse_run.succeed("p.mlir", flag, "-o", name, tool=tool)
    assert fuse_run.get(name, *inputs, stdin=stdin)[0].tolist() == SUMS


def test_pipes_an_input_and_an_output(fuse_run, inputs):
    words = ["p.mlir", "--input", "-", "--input", "b.npy", "--output", "-"]
    process = fuse_run.succeed(*words, stdin=to_npy(X))
    assert np.load(io.BytesIO(process.stdout)).tolist() == SUMS


def test_reports_what_was_fused(fuse_run, inputs):
    _, fused = fuse_run.get("p.mlir", *inputs)
    result, unfused = fuse_run.get("p.mlir", *inputs, "--no-fusion")
    assert result.tolist() == SUMS
    assert (fused["device"], fused["traces"], fused["launches"]) == ("cpu", 1, 1)
    assert unfused["traces"] > 1 and len(unfused["kernels"]) == unfused["launches"]
    lines = fuse_run.succeed("p.mlir", *inputs).stdout.decode().splitlines()
    assert lines[0].startswith("device: cpu")
    assert lines[1].startswith("@main: 1 trace in 1 launch; 0 kernels compiled")
    assert lines[-1] == "result 0: f32[2] = 321, 654"


def test_autotunes_once(fuse_run, inputs):
    words = ["p.mlir", "--shape", "300x2000"]
    usual, plain = fuse_run.get(*words)
    tuned, cold = fuse_run.get(*words, "--autotune")
    again, warm = fuse_run.get(*words, "--autotune")
    assert (plain["schedules_timed"], cold["traces"]) == (0, 1)
    assert 2 <= cold["schedules_timed"] <= 7
    assert (warm["schedules_timed"], warm["compilations"]) == (0, 0)
    assert warm["kernels"] == cold["kernels"] and (again == tuned).all()
    # Another schedule may add in another order.
    np.testing.assert_allclose(tuned, usual, rtol=2e-5)


def test_a_warm_process_does_not_load_the_compiler(fuse_run, inputs):
    fuse_run.environment["LD_DEBUG"] = "files"
    cold, warm = (fuse_run.succeed("p.mlir", *inputs).stderr for _ in range(2))
    assert b"libMLIRFuseCompiler" in cold
    assert b"libMLIRFuseCompiler" not in warm and b"libLLVM" not in warm


def test_warns_of_a_cache_that_others_can_write(fuse_run, inputs):
    cache = fuse_run.folder / "cache"
    cache.mkdir()
    cache.chmod(0o777)
    assert fuse_run.get("p.mlir", *inputs)[0].tolist() == SUMS
    assert b"warning: the cache" in fuse_run.succeed("p.mlir", *inputs).stderr
    assert not list(cache.iterdir())


@pytest.mark.parametrize("name", TYPES)
def test_random_inputs_are_seeded_and_in_range(fuse_run, name):
    program = fuse_run.write("p.mlir", identity(f"1000x{name}"))
    first, again, other = (
        fuse_run.get(program, "--seed", seed)[0].view(TYPES[name]).astype(float)
        for seed in "112"
    )
    assert (first == again).all() and (first != other).any()
    top, mean = (1, 0.5) if name == "i1" or "f" in name else (7, 3.5)
    assert first.min() >= 0 and first.max() <= top
    assert first.mean() == pytest.approx(mean, rel=0.15)


def test_random_integers_can_index_any_axis(fuse_run):
    program = fuse_run.write("p.mlir", identity("99x1x3xi32"))
    assert set(fuse_run.get(program)[0].flat) == {0, 1, 2}


@pytest.mark.parametrize(
    ("shape", "flags", "expected"),
    [
        ("?x?", ["--shape", "7x33"], (7, 33)),
        ("?", ["--shape", "7x33"], (33,)),
        ("?x4", ["--shape", "7x33"], (7, 4)),
        ("?x4x?", ["--shape=7x0"], (7, 4, 0)),
        ("?x4", [], (32, 4)),
    ],
)
def test_shape_sizes_dynamic_extents(fuse_run, shape, flags, expected):
    program = fuse_run.write("p.mlir", identity(f"{shape}xf32"))
    assert fuse_run.get(program, *flags)[0].shape == expected


def test_bench_counts_each_input_and_output_once(fuse_run, inputs):
    _, report = fuse_run.get("p.mlir", "--shape", "7x33", "--shape", "1", "--bench")
    bench = report["bench"]
    assert (report["launches"], bench["bytes"]) == (1, 4 * (7 * 33 + 1 + 7))
    rate = bench["bytes"] / bench["microseconds"] / 1e3
    assert bench["gb_per_s"] == pytest.approx(rate) and bench["copy_gb_per_s"] > 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("absent.mlir", "cannot read 'absent.mlir'"),
        ("x.npy", "x.npy"),
        ("p.mlir --entry other", "other"),
        ("p.mlir --device tpu", "unknown device 'tpu'"),
        ("p.mlir --device cuda:99", "no device 'cuda:99'"),
        ("p.mlir --input x.npy", "takes 2 inputs, got 1"),
        ("p.mlir --input b.npy --input b.npy", "expected f32[?, ?], got f32[3]"),
        ("p.mlir --input x.npy --shape 3", "cannot go with --input"),
        ("p.mlir --output a --output b", "has 1 result, got 2"),
        ("p.mlir --output absent/a.npy", "cannot write 'absent/a.npy'"),
        ("p.mlir --output /dev/full", "No space left"),
        ("p.mlir --shape 7by3", "such as 7x33"),
        ("p.mlir --shape 7", "too few extents for f32[?, ?]"),
        ("p.mlir --shape 7x3 --shape 4", "(f32[7, 3], f32[4])"),
        ("p.mlir --shape 99999999x99999999", "out of memory"),
        ("p.mlir --seed x", "--seed"),
        ("p.mlir --schedule nonsense", "nonsense"),
    ],
)
def test_refuses_in_one_line(fuse_run, inputs, words, message):
    assert message in fuse_run.refuse(*words.split())


def test_leaves_no_half_written_output(fuse_run, inputs):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    words = ["p.mlir", "--shape", "300000x2", "--output", "x.npy"]
    assert "cannot write" in fuse_run.refuse(*words, preexec_fn=limit_file_size)
    assert (np.load(fuse_run.folder / "x.npy") == X).all()
    assert not list(fuse_run.folder.glob(".*"))


@pytest.mark.parametrize("name", ["format-1.fuse", "format-1.mlir"])
def test_still_runs_files_of_the_first_release(fuse_run, inputs, name):
    assert fuse_run.get(STORED / name, *inputs)[0].tolist() == SUMS


def test_still_runs_a_trace_of_the_first_release(fuse_run, inputs):
    result, _ = fuse_run.get(STORED / "format-1-trace.mlir", *inputs)
    assert result.tolist() == [321 + 201, 654 + 200, -4.5 + 201]


def test_still_runs_the_walkthrough_of_the_first_release(fuse_run):
    x = np.linspace(-1, 1, 3 * 2048, dtype=np.float32).reshape(3, 2048)
    words = [STORED / "walkthrough-0.1.mlir", "--input", fuse_run.write("x.npy", x)]
    np.testing.assert_allclose(fuse_run.get(*words)[0], np.exp(x).sum(1), rtol=1e-5)
