"""Runs the commands and examples of the README and the manual.

The `console` blocks of passes.md, whose output is checked too, belong to
Transforms/walkthrough.test.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TOOLS = r"tools/(?!harness)[\w/.-]+|test/differential\.py|test/Torch/conformance\.py"
# Code within a sentence is a command if it starts so and has no optional parts.
INLINE = rf"`((?:\w+=\S+ )*(?:{TOOLS}|(?:fuse-run|lit|ctest|pytest) )[^`\[>]*)`"

SMALL = "--scale 1/1024 --batches 1 --calls 1 --peers eager --quiet"
# The first pattern that matches gives words to add, which make a command short.
SHORTENED = {
    "tools/benchmark-jax": "rnn --small",
    "tools/benchmark-math": "exp --device cpu --rows 4",
    "tools/benchmark-models": "vit --device cpu --layers 1 --batch 1 --steps 1 "
    "--modes inference --backends eager,fuse -j 2",
    "tools/benchmark-passes iree": "20-zero-d",
    "tools/benchmark-passes time": "--ops 2000",
    "tools/benchmark-streams": "sizes recording workloads --scale 1/1024",
    "tools/benchmark ": SMALL,
    "tools/benchmark$": SMALL,
    "tools/sweep-math": "exp --device cpu --step 65537",
    "tools/release": "--fast mlir-fuse.tar.xz",
    "tools/lint": "--help",
    "differential.py": "--count 2",
    "conformance.py": "--samples 1 add",
    # Its own folder keeps the build, so that only the first run is long.
    "pip install": "--no-build-isolation --no-deps -Cbuild-dir=build/wheel -t site",
    "pytest ": "--collect-only -q -n 0",
    "lit ": "--show-tests",
    "ctest ": "--show-only",
}
# The first would run this test, and the second build everything again.
NOT_RUN = "tools/check|MLIR_FUSE_TOOLCHAIN=conda"
GPU_FILES = ["/dev/kfd", "/dev/nvidiactl"]
INSTALLED = """
import importlib.metadata, mlir_fuse as mf
assert float(mf.sum(mf.arange(5) * 2)) == 20
assert importlib.metadata.entry_points(group="torch_dynamo_backends", name="fuse")
libraries = open("/proc/self/maps").read()
assert "site/mlir_fuse/lib/libMLIRFuseCompiler" in libraries
assert "libLLVM" not in libraries
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    lines += re.findall(INLINE, page.read_text())
    found = (line.partition(" #")[0].strip() for line in lines)
    return [line for line in found if not re.search(NOT_RUN, line)]


def shortened(command):
    matches = (more for key, more in SHORTENED.items() if re.search(key, command))
    # CMake would take the links of another made-up checkout for a new project.
    command = command.replace("pip install .", f"pip install {shlex.quote(str(ROOT))}")
    return f"{command} {next(matches, '')}"


def each_page(find):
    pages = [page for page in PAGES if find(page)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def run(tmp_path):
    """Runs in what looks like a checkout, with the files that the pages assume."""
    for name in ["build", "docs", "test", "tools", "lib", "pyproject.toml"]:
        (tmp_path / name).symlink_to(ROOT / name)
    shutil.copy(
        ROOT / "test/Programs/05-residual-layernorm/program.mlir",
        tmp_path / "program.mlir",
    )
    (tmp_path / "schedules.txt").write_text(
        blocks(ROOT / "docs/debugging.md", "text")[0]
    )
    (tmp_path / "contest/benchmarks").mkdir(parents=True)
    shutil.copy(
        ROOT / "test/Tiling/Inputs/cases/two-strips.problem.json",
        tmp_path / "contest/benchmarks/1.json",
    )
    target = {"seconds": 60, "unfused": 1e6, "best_known": 1e6}
    (tmp_path / "contest/targets.json").write_text(json.dumps({"1": target}))
    folders = [ROOT / "build/bin", Path(sys.executable).parent, os.environ["PATH"]]
    environment = os.environ | {
        "PATH": os.pathsep.join(map(str, folders)),
        "PYTHONPATH": str(ROOT / "build/python"),
        "CC": "clang-22",
        "CXX": "clang++-22",
    }

    def run(command, text=""):
        return subprocess.run(
            ["bash", "-c", command],
            cwd=tmp_path,
            env=environment,
            input=text,
            capture_output=True,
            text=True,
            errors="replace",
        )

    return run


def assert_succeeded(process):
    assert process.returncode == 0, f"{process.args[-1]}\n{process.stderr[-3000:]}"


def first_met(page):
    """Its commands, less those that an earlier page has."""
    earlier = {line for other in PAGES[: PAGES.index(page)] for line in commands(other)}
    return [line for line in dict.fromkeys(commands(page)) if line not in earlier]


@each_page(first_met)
def test_commands(page, run, tmp_path):
    for command in first_met(page):
        assert_succeeded(run(shortened(command)))
    if (tmp_path / "mlir-fuse.tar.xz").exists():
        released = "mlir-fuse/bin/fuse-run mlir-fuse/docs/examples/quickstart.mlir"
        assert_succeeded(run(f"tar xf mlir-fuse.tar.xz && {released}"))
    if (tmp_path / "site").exists():
        assert_succeeded(run("PYTHONPATH=site python", INSTALLED))
        tools = [
            "fuse-opt docs/examples/quickstart.mlir -o same.mlir",
            "fuse-compile same.mlir --target cpu -o same.fuse",
            "fuse-run same.fuse --device cpu",
        ]
        for tool in tools:
            assert_succeeded(run(f"PYTHONPATH=site site/bin/{tool}"))


@pytest.mark.skipif(
    any(map(os.path.exists, GPU_FILES)), reason="it would run this test"
)
def test_the_check_of_a_gpu_says_that_there_is_none(run):
    process = run("tools/check-gpu")
    assert process.returncode == 1
    assert "found no GPU" in process.stderr


@each_page(lambda page: blocks(page, "python"))
def test_python(page, run, tmp_path):
    for source in blocks(page, "python"):
        (tmp_path / "test_example.py").write_text(source)
        if "def test_" in source:
            plugins = "-p conftest -p Execution.conftest"
            assert_succeeded(run(f"pytest {plugins} test_example.py --devices cpu"))
        else:
            assert_succeeded(run(f"{shlex.quote(sys.executable)} test_example.py"))


def verify_op(run, op):
    """Finds the types of its operands from what the parser expects of them."""
    inside = set(re.findall(r"(%\w+)(?: =|: )", op))
    types = dict.fromkeys(set(re.findall(r"%\w+", op)) - inside, "none")
    while True:
        arguments = ", ".join(f"{name}: {kind}" for name, kind in types.items())
        process = run("fuse-opt", f"func.func @f({arguments}) {{\n{op}\nreturn }}")
        wanted = re.search(r"'(%\w+)' expects.*: '(.*)' vs 'none'", process.stderr)
        if not wanted:
            return assert_succeeded(process)
        types[wanted[1]] = wanted[2]


@each_page(lambda page: blocks(page, "mlir"))
def test_mlir(page, run):
    for source in blocks(page, "mlir"):
        if source.startswith("func.func"):
            assert_succeeded(run("fuse-run - --device cpu", source))
        else:
            for op in re.split(r"\n(?=%)", source):
                verify_op(run, op)


@each_page(lambda page: blocks(page, "cpp"))
def test_cpp_is_quoted_from_sources_that_are_built(page):
    def squeezed(text):
        return re.sub(r"//.*|\s", "", text)

    folders = [ROOT / "docs/examples", ROOT / "test/Simulator"]
    paths = (path for folder in folders for path in folder.rglob("*.cpp"))
    built = "".join(squeezed(path.read_text()) for path in paths)
    for line in "".join(blocks(page, "cpp")).splitlines():
        assert squeezed(line) in built
