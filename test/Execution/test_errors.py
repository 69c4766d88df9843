"""Bad input gets one message that names the cause, and spoils nothing."""

import numpy as np
import pytest

from checking.compare import check, run
from checking.machines import open_machine
from harness.builder import Type, build
from harness.runtime import FuseError

ADD = build(lambda xp, a, b: a + b, [Type("f32", (None, 4))] * 2)
ASSERTING = """
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = fuse.map %x : (tensor<?xf32>) -> tensor<?xf32> {
  ^bb0(%e: f32):
    %zero = arith.constant 0.0 : f32
    %ok = arith.cmpf ogt, %e, %zero : f32
    cf.assert %ok, "expected a positive weight"
    fuse.yield %e : f32
  }
  return %y : tensor<?xf32>
}"""


def f32(*shape):
    return np.ones(shape, np.float32)


@pytest.mark.parametrize("specialize", [True, False])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([f32(2, 4)], "2 arguments"),
        ([f32(2, 4), f32(2, 5)], r"argument 1.*5"),
        ([f32(2, 4), f32(8)], "argument 1"),
        ([f32(2, 4).astype(np.int32), f32(2, 4)], "argument 0.*f32"),
        ([f32(2, 4), f32(3, 4)], "broadcast"),
    ],
    ids=["count", "extent", "rank", "type", "broadcast"],
)
def test_wrong_arguments(machine, arguments, message, specialize):
    program = machine.compile(ADD, specialize=specialize)
    with pytest.raises(FuseError, match=message):
        machine.call(program, *arguments)
    assert (machine.call(program, f32(2, 4), f32(1, 4)).results[0] == 2).all()


def test_an_assertion_in_a_body(machine):
    # The length is odd, so that lanes past the end would fail it if they ran.
    program, x = machine.compile(ASSERTING), f32(1001)
    assert (machine.call(program, x).results[0] == 1).all()
    x[777] = -1
    with pytest.raises(FuseError, match="expected a positive weight"):
        machine.call(program, x)
    check(machine, lambda xp, x: x + 1, x)


LOOKUP = """
!v = tensor<?xf32>
func.func @main(%x: !v, %i: tensor<?xi64>, %j: tensor<9x1xi64>, %u: tensor<9x1xf32>)
    -> (!v, tensor<5x1xf32>) {
  %g = fuse.take_along_axis %x, %i axis 0 : (!v, tensor<?xi64>) -> !v loc("FILE":3:1)
  %zero = arith.constant dense<0.0> : tensor<5x1xf32>
  %s = fuse.scatter_add %zero, %j, %u axis 0
      : (tensor<5x1xf32>, tensor<9x1xi64>, tensor<9x1xf32>) -> tensor<5x1xf32>
      loc("FILE":4:2)
  return %g, %s : !v, tensor<5x1xf32>
}"""


def test_a_fault_names_its_place_though_kernels_are_shared(machine):
    x, i, j, u = f32(7), np.zeros(7, np.int64), np.zeros((9, 1), np.int64), f32(9, 1)
    first, second = (machine.compile(LOOKUP.replace("FILE", name)) for name in "ab")
    machine.call(first, x, i, j, u)
    assert machine.call(second, x, i, j, u).counters["compilations"] == 0
    for name, program in [("a", first), ("b", second)]:
        with pytest.raises(FuseError, match=f"failed: {name}:3:1: gather index out"):
            machine.call(program, x, i + 7, j, u)
        with pytest.raises(FuseError, match=f"failed: {name}:4:2: scatter index out"):
            machine.call(program, x, i, j + 5, u)


@pytest.mark.parametrize("specialize", [True, False])
@pytest.mark.parametrize(
    ("op", "message"),
    [
        (
            "fuse.add %x, %y : (!m, !m) -> !m",
            r"broadcast \(\[2, 6\] against \[3, 6\]\)",
        ),
        ("arith.addf %x, %y : !m", r"axis 0 \(\[2, 6\] against \[3, 6\]\): 2 and 3"),
        ("fuse.reshape %x sizes(%n, %n) : !m to !m", r"\(\[2, 6\] to \[3, 3\]\)"),
        (
            "tensor.extract_slice %x[0, 0] [%n, %n] [1, 1] : !m to !m",
            r"axis 0 \(\[3, 3\] of \[2, 6\]\)",
        ),
    ],
    ids=["broadcast", "map", "reshape", "slice"],
)
def test_a_size_error_names_its_place_and_both_shapes(machine, op, message, specialize):
    source = f"""
!m = tensor<?x?xf32>
func.func @main(%x: !m, %y: !m, %n: index) -> !m {{
  %r = {op} loc("model.py":12:3)
  return %r : !m
}}"""
    with pytest.raises(FuseError, match=f"model.py:12:3: .*{message}"):
        machine.run(source, f32(2, 6), f32(3, 6), np.int64(3), specialize=specialize)


@pytest.mark.parametrize("shapes", ["static", "dynamic", "ahead-of-time"])
def test_a_slice_that_leaves_its_tensor(machine, shapes):
    with pytest.raises(FuseError, match=r"slice|outside|bounds"):
        run(machine, lambda xp, x: xp.slice(x, 0, 2, 9) + 1, f32(10), shapes=shapes)


class TestCommandLine:
    def refuse(self, commands, *arguments):
        message = commands.fail(*arguments)
        assert message.count("error") == 1, message
        assert not list(commands.folder.glob("out*")), "it left a file behind"
        return message

    def test_bad_ir(self, commands):
        source = commands.write("bad.mlir", ADD.replace("fuse.add", "fuse.ad"))
        compiling = ["fuse-compile", source, "--target", commands.target, "-o", "out"]
        for command in (["fuse-run", source], compiling):
            message = self.refuse(commands, *command)
            assert "bad.mlir:2:" in message and "fuse.ad" in message

    def test_an_input_of_another_shape(self, commands):
        inputs = ["--input", commands.write("x.npy", f32(2, 5))] * 2
        source = commands.write("add.mlir", ADD)
        message = self.refuse(commands, "fuse-run", source, *inputs, "--output", "out")
        assert "argument 0" in message

    def test_a_cut_executable(self, commands):
        source, path = commands.write("add.mlir", ADD), commands.folder / "add.fuse"
        commands.succeed(
            "fuse-compile", source, "--target", commands.target, "-o", path
        )
        path.write_bytes(path.read_bytes()[:-100])
        assert "add.fuse" in self.refuse(commands, "fuse-run", path, "--shape", "2x4")

    def test_an_executable_for_another_chip(self, commands):
        source = commands.write("add.mlir", ADD)
        commands.succeed("fuse-compile", source, "--target", "gfx906", "-o", "add.fuse")
        message = self.refuse(commands, "fuse-run", "add.fuse", "--shape", "2x4")
        assert "gfx906" in message and commands.target in message


def test_a_foreign_insert_stays_inside_its_tensor(request):
    cpu = open_machine(request.config.option.prefix, "cpu")
    program = cpu.compile("""
      func.func @main(%x: tensor<8xf32>, %y: tensor<3xf32>, %step: index)
          -> tensor<8xf32> {
        %z = tensor.insert_slice %y into %x[1] [3] [%step]
          : tensor<3xf32> into tensor<8xf32>
        return %z : tensor<8xf32>
      }""")
    (z,) = cpu.call(program, f32(8), f32(3) * 2, np.int64(3)).results
    assert z.tolist() == [1, 2, 1, 1, 2, 1, 1, 2]
    with pytest.raises(FuseError, match="out-of-bounds"):
        cpu.call(program, f32(8), f32(3), np.int64(4))
