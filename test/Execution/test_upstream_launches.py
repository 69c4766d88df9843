"""The output of --fuse-launch-pipeline, through upstream's GPU pipelines.

The simulated device has memory of its own, and reports any pointer to the host's.
"""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np
import pytest
from test_programs import EXAMPLES

from checking import machines, upstream
from harness import builder
from harness.runtime import FuseError

pytestmark = upstream.needed

WRAPPERS = Path(__file__).parents[1] / "Embedding" / "Inputs" / "gpu-wrappers.c"
TO_PTX = (
    "gpu-lower-to-nvvm-pipeline{cubin-chip=sm_90a cubin-features=+ptx85 "
    "cubin-format=isa}"
)
# Upstream has no such pipeline for AMD, so these are its parts.
TO_HSACO = (
    "expand-strided-metadata,lower-affine,convert-scf-to-cf,"
    "rocdl-attach-target{chip=gfx942},gpu.module(convert-gpu-to-rocdl{chipset=gfx942}),"
    "gpu-to-llvm,reconcile-unrealized-casts,gpu-module-to-binary{toolkit=%s}"
)
LOOKUP = """
func.func private @lookup(%i: tensor<?xi32>) -> tensor<?xf32> {
  %table = arith.constant dense<[1.0, 2.0, 4.0, 8.0, 16.0]> : tensor<5xf32>
  %0 = fuse.take %table, %i axis 0 : (tensor<5xf32>, tensor<?xi32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}
func.func @main(%i: tensor<?xi32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %x = call @lookup(%i) : (tensor<?xi32>) -> tensor<?xf32>
  %y = scf.for %n = %c0 to %c3 step %c1 iter_args(%sum = %x) -> tensor<?xf32> {
    %next = arith.addf %sum, %x : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  return %y : tensor<?xf32>
}
"""
CONVOLUTION = """
!x = tensor<4x66x2xf32>
!w = tensor<3x2x32xf32>
!y = tensor<4x64x32xf32>
func.func @main(%x: !x, %w: !w) -> tensor<4x64xf32> {
  %zeros = arith.constant dense<0.0> : !y
  %squares = fuse.mul %x, %x : !x
  %y = linalg.conv_1d_nwc_wcf ins(%squares, %w : !x, !w) outs(%zeros : !y) -> !y
  %positive = fuse.maximum %y, %zeros : !y
  %sums = fuse.sum %positive axes [2] : (!y) -> tensor<4x64xf32>
  return %sums : tensor<4x64xf32>
}
"""


def build(source, device, folder, driver):
    """A library of `source`, whose other ops run as loops on the host."""
    # Upstream looks for the linker in a ROCm installation.
    (folder / "llvm").symlink_to(upstream.TOOLS.parent)
    target, passes, defines = (
        ("sm_90", TO_PTX, ["-DCUDA"])
        if device == "cuda"
        else (device, TO_HSACO % folder, [])
    )
    return upstream.Module(
        upstream.with_plugin(source, f"fuse-launch-pipeline{{target={target}}}"),
        folder / "program.so",
        f"{upstream.TO_LOOPS},func.func(llvm-request-c-wrappers),{passes}",
        [WRAPPERS, f'-DDRIVER="{driver}"', *defines],
    )


def build_and_call(source, device, folder, prefix, arguments):
    os.environ["FUSE_SIM_ARCH"] = device
    driver = "libcuda.so.1" if device == "cuda" else machines.simulator(prefix)
    module = build(source, device, folder, driver)
    results = module.call("main", *arguments)
    assert module.library.countDeviceBuffers() == 0
    return results


@pytest.fixture(params=["gfx942", *["cuda"] * os.path.exists("/dev/nvidiactl")])
def run(request, tmp_path):
    """Runs `main` in a process of its own, which a failed assertion aborts."""

    def run(source, *arguments):
        context = multiprocessing.get_context("spawn")
        where = (request.param, tmp_path, request.config.option.prefix)
        with ProcessPoolExecutor(1, context) as pool:
            return pool.submit(build_and_call, source, *where, arguments).result()

    return run


def test_kernels_around_the_hosts_convolution(run, random):
    x, w = random((4, 66, 2)), random((3, 2, 32))
    windows = np.lib.stride_tricks.sliding_window_view(np.float64(x) ** 2, 3, axis=1)
    expected = np.maximum(np.einsum("nwck,kcf->nwf", windows, w), 0).sum(2)
    (result,) = run(CONVOLUTION, x, w)
    np.testing.assert_allclose(result, expected, 0, 2e-5 * expected.max())


def test_constants_calls_and_loops(run):
    (result,) = run(LOOKUP, np.int32([4, 0, 2]))
    np.testing.assert_array_equal(result, [64, 4, 16])


def test_a_fault_is_reported(run, capfd):
    with pytest.raises(BrokenProcessPool):
        run(LOOKUP, np.int32([4, 5, 2]))
    assert "gather index out of range" in capfd.readouterr().out


@pytest.mark.parametrize("number", ["13", "15", "43"])
def test_upstream_makes_ptx_of_it(number):
    (example,) = (x for x in EXAMPLES if x.name.startswith(number))
    launches = upstream.with_plugin(
        example.source, "fuse-launch-pipeline{target=sm_90}"
    )
    lowered = upstream.mlir_opt(launches, f"{upstream.TO_LOOPS},{TO_PTX}")
    code = upstream.tool("mlir-translate", "--mlir-to-llvmir", text=lowered)
    assert code.count(".visible .entry") == launches.count("gpu.func")


def test_upstream_makes_ptx_of_bulk_copies():
    matrix = builder.Type("bf16", (4096, 4096))
    source = builder.build(lambda xp, a: xp.matmul(a, a), [matrix])
    launches = upstream.with_plugin(source, "fuse-launch-pipeline{target=sm_90}")
    lowered = upstream.mlir_opt(launches, f"{upstream.TO_LOOPS},{TO_PTX}")
    assert "cp.async.bulk.tensor" in lowered


@pytest.mark.devices("gpu")
def test_our_runtime_takes_it_too(machine):
    target = machine.device.info["target"]
    source = LOOKUP.partition("func.func @main")[0].replace("private @lookup", "@main")
    launches = upstream.with_plugin(source, f"fuse-launch-pipeline{{target={target}}}")
    (result,) = machine.run(launches, np.int32([4, 0, 2])).results
    np.testing.assert_array_equal(result, [16, 1, 4])
    with pytest.raises(FuseError, match="gather index out of range"):
        machine.run(launches, np.int32([5]))
