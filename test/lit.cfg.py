"""Settings of lit, which provides `config`. Run it as `lit -v build/test`."""

import os
import sys

import lit.formats

config.name = "mlir-fuse"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs", "Programs"]
config.test_source_root = f"{config.fuse_source_dir}/test"
config.test_exec_root = f"{config.fuse_build_dir}/test"

config.substitutions += [
    ("%{source}", config.fuse_source_dir),
    ("%{build}", config.fuse_build_dir),
    ("%{programs}", f"{config.test_source_root}/Programs"),
    ("%{llvm-lib}", config.llvm_lib_dir),
    ("%{python}", sys.executable),
    ("%{cmake}", config.cmake),
    ("%{cxx}", config.cxx),
    ("%{cc}", config.cc),
]

config.environment["PATH"] = os.pathsep.join(
    [f"{config.fuse_build_dir}/bin", config.llvm_tools_dir, os.environ["PATH"]]
)
config.environment["PYTHONPATH"] = f"{config.fuse_build_dir}/python"
# A test gives the same result with or without a GPU, and leaves the user's
# cache alone. One that counts compilations sets a folder of its own.
config.environment["FUSE_DEVICE"] = "cpu"
config.environment["FUSE_CACHE_DIR"] = f"{config.test_exec_root}/cache"
