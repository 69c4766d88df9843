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
