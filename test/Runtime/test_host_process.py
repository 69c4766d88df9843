"""The runtime in a process whose other libraries and settings are not ours."""

import os
import shutil
import subprocess
import sys

import pytest

from checking import machines, upstream

CHOICES = ("FUSE_", "OMP_", "ROCM_", "HIP_", "ROCR_", "CUDA_")
LOADED_HIP = """
import mlir_fuse as mf
mf.set_default_device("hip")
print(*{line.split()[-1] for line in open("/proc/self/maps") if "amdhip64" in line})
"""
# Preloaded, this makes a machine with an AMD GPU and with no vendor's library.
NO_LIBRARIES = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
static char error[4096];
static int isHidden(const char *name) {
  return name && (strstr(name, "libamdhip64") || strstr(name, "libcuda"));
}
int access(const char *name, int type) {
  if (!strcmp(name, "/dev/kfd"))
    return 0;
  return isHidden(name) ? -1 : faccessat(AT_FDCWD, name, type, 0);
}
void *dlopen(const char *name, int flags) {
  snprintf(error, sizeof error, "%s: no such file", name);
  void *(*real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
  return isHidden(name) ? NULL : real(name, flags);
}
char *dlerror(void) { return error; }
"""


@pytest.fixture
def python(request, tmp_path):
    def run(script, path=(), **variables):
        environment = {k: x for k, x in os.environ.items() if not k.startswith(CHOICES)}
        folders = [request.config.option.prefix / "python", *path]
        environment |= {
            "PYTHONPATH": os.pathsep.join(map(str, folders)),
            "FUSE_CACHE_DIR": str(tmp_path / "cache"),
            "FUSE_DEVICE": "cpu",
        }
        done = subprocess.run(
            [sys.executable, "-c", script],
            env=environment | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )
        return done.stderr if done.returncode else done.stdout.strip()

    return run


def test_finds_hip_of_pytorch_then_of_pip_then_of_rocm_path(request, python, tmp_path):
    copies = [
        tmp_path / "site/torch/lib/libamdhip64.so",
        tmp_path / "site/_rocm_sdk_core/lib/libamdhip64.so.7",
        tmp_path / "rocm/lib/libamdhip64.so.6",
    ]
    for copy in copies:
        copy.parent.mkdir(parents=True)
        shutil.copy(machines.simulator(request.config.option.prefix), copy)
    where = {"path": [tmp_path / "site"], "ROCM_PATH": str(tmp_path / "rocm")}
    for copy in copies:
        assert python(LOADED_HIP, **where) == str(copy)
        copy.unlink()
    copies[-1].write_text("not a library")
    assert f"cannot load {copies[-1]}" in python(LOADED_HIP, **where)


@pytest.mark.parametrize(("code", "outcome"), [("100", "cpu"), ("803", "code 803")])
def test_auto_takes_the_cpu_only_where_there_is_no_gpu(request, python, code, outcome):
    prefix = request.config.option.prefix
    assert outcome in python(
        "import mlir_fuse as mf; print(mf.set_default_device('auto').kind)",
        FUSE_DEVICE="auto",
        FUSE_HIP_LIBRARY=str(machines.simulator(prefix)),
        FUSE_SIM_ARCH="none",
        HIP_VISIBLE_DEVICES="",
        FUSE_CUDA_LIBRARY=str(prefix / "test/Unit/Runtime/libMockCuda.so"),
        MOCK_CUDA_INIT=code,
    ).replace("FUSE_DEVICE=cpu", "")


@upstream.needed
def test_auto_says_so_when_an_amd_gpu_has_no_hip(python, fuse_run, tmp_path):
    library = tmp_path / "hide.so"
    command = [upstream.TOOLS / "clang", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(command, input=NO_LIBRARIES, text=True, check=True)
    machine = {"LD_PRELOAD": str(library), "FUSE_DEVICE": "auto"}
    script = "import mlir_fuse as mf; print(mf.default_device())"
    warning = "running on the CPU: /dev/kfd shows an AMD GPU, but HIP is not installed"
    assert warning in python(script, PYTHONWARNINGS="error", **machine)
    for choice in [{"FUSE_DEVICE": "cpu"}, {"HIP_VISIBLE_DEVICES": ""}]:
        assert python(script, PYTHONWARNINGS="error", **machine | choice) == "cpu"

    fuse_run.environment |= machine
    program = fuse_run.write("p.mlir", "func.func @main() { return }")
    assert warning in fuse_run.succeed(program).stderr.decode()


def test_workers_use_every_core_though_openmp_binds_the_caller(python):
    script = """
import ctypes, os, numpy as np, mlir_fuse as mf
cores = os.sched_getaffinity(0)
ctypes.CDLL("libgomp.so.1")
assert len(os.sched_getaffinity(0)) == 1
before = set(os.listdir("/proc/self/task"))
np.asarray(mf.asarray(np.ones(1 << 22, np.float32)) * 2)
threads = set(os.listdir("/proc/self/task")) - before
print(len(cores) == 1 or cores in [os.sched_getaffinity(int(x)) for x in threads])
"""
    assert python(script, OMP_PROC_BIND="true") == "True"


def test_denormals_survive_a_caller_that_flushes_them(python):
    script = """
import ctypes, numpy as np, mlir_fuse as mf
tiny = np.full(1 << 22, 1e-40, np.float32)
# MXCSR is the last word of fenv_t. These are its two bits that flush denormals.
libm, mode = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
libm.fegetenv(mode)
mode[7] |= 0x8040
libm.fesetenv(mode)
x = mf.asarray(tiny)
twice = np.asarray(x + x)
assert not (tiny + tiny).view(np.int32).any()
print((twice.view(np.int32) == 2 * tiny.view(np.int32)).all())
"""
    assert python(script, FUSE_NUM_THREADS="3") == "True"
