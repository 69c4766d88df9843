"""How often things are launched and compiled. Right answers would hide these."""

import numpy as np
import pytest

from checking.compare import check, source_for
from harness.workloads import chain


def chain_sum(xp, x):
    return xp.sum(chain(xp, x), 1)


@pytest.fixture
def files(commands, random):
    x = np.abs(random((8, 40)))
    program = commands.write("chain.mlir", source_for(chain_sum, [x]))
    return program, [commands.write("x.npy", x)]


def test_a_chain_is_one_launch_or_one_for_each_op(machine, random):
    x = np.abs(random((8, 40)))
    assert check(machine, chain_sum, x).counters["launches"] == 1
    assert check(machine, chain_sum, x, fusion=False).counters["launches"] == 5


def test_no_intermediate_is_allocated(machine, random):
    function = lambda xp, x: xp.softmax(xp.tanh(x) * 3, 1)
    # The one allocation is the result's, which the test itself makes.
    assert check(machine, function, random((8, 40))).counters["allocations"] == 1


def test_small_independent_updates_share_a_launch(machine, random):
    function = lambda xp, *xs: [x * 0.9 + 1 for x in xs]
    xs = [random(shape) for shape in (7, (3, 50), 1024, (2, 3, 4), 333, 1)]
    assert check(machine, function, *xs).counters["launches"] == 1


def test_a_scalars_value_compiles_nothing(machine):
    w = np.float32([0])
    program = machine.compile(source_for(lambda xp, w, k: w + k, [w, w[0]]))
    machine.call(program, w, w[0])
    for k in range(1, 101):
        outcome = machine.call(program, w, np.float32(k))
        assert outcome.counters["executables_compiled"] == 0
        (w,) = outcome.results
    assert w == 5050


def test_many_lengths_need_few_kernels(machine):
    function = lambda xp, x: xp.sum(x * 2, 0)
    program = machine.compile(source_for(function, [np.float32([1, 1])], "dynamic"))
    outcomes = [machine.call(program, np.ones(n, np.float32)) for n in range(2, 502)]
    assert sum(outcome.results[0] for outcome in outcomes) == 251500
    assert sum(outcome.counters["compilations"] for outcome in outcomes) <= 16


def test_a_second_process_compiles_nothing(commands, files):
    (first,), cold = commands.fuse_run(*files, 1)
    (second,), warm = commands.fuse_run(*files, 1)
    assert (cold["compilations"], cold["cache_hits"]) == (1, 0)
    assert (warm["compilations"], warm["cache_hits"]) == (0, 1)
    np.testing.assert_array_equal(first, second)


@pytest.mark.devices("real")
def test_processes_share_a_cache_that_may_be_damaged(commands, files):
    program, (x,) = files
    command = ["fuse-run", program, "--input", x, "--output"]
    for process in [commands.start(*command, f"y{i}.npy") for i in range(8)]:
        commands.finish(process)
    entries = [
        path for path in (commands.folder / "cache").rglob("*") if path.is_file()
    ]
    for path in entries:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    (expected,), report = commands.fuse_run(*files, 1)
    assert entries and report["compilations"] == 1
    for i in range(8):
        np.testing.assert_array_equal(np.load(commands.folder / f"y{i}.npy"), expected)
