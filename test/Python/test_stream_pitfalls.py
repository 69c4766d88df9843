"""Lifetimes, caches, limits, leaks and threads: the values, and the counts."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mlir_fuse as mf
from checking import machines

real = pytest.mark.devices("real")
MAX_QUEUED_OPS = 256
MIB = 2**20


def f32(values):
    return mf.asarray(values, dtype=mf.float32)


def in_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def run_script(script, **variables):
    package = {"PYTHONPATH": str(Path(mf.__file__).parent.parent)}
    command = [sys.executable, "-c", "import mlir_fuse as mf\n" + script]
    environment = os.environ | package | variables
    return subprocess.check_output(command, env=environment, text=True)


def reserved():
    return mf.stats()["bytes_in_use"] + mf.stats()["bytes_cached"]


class TestLifetimes:
    def test_what_nobody_holds_is_never_written(self, counts):
        x = f32([1, 2, 3])
        counts.reset()
        kept = mf.exp(x) * 0 + x
        mf.tanh(x)
        assert counts.launches == 0
        assert kept.tolist() == [1, 2, 3]
        assert (counts.launches, counts.allocations) == (1, 1)

    def test_two_dead_inputs_each_take_one_result(self, counts):
        a, b = f32([1, 2]), f32([10, 20])
        counts.reset()
        a, b = a + b, a - b
        assert [a.tolist(), b.tolist()] == [[11, 22], [-9, -18]]
        assert (counts.launches, counts.allocations) == (1, 0)

    @pytest.mark.parametrize("pending", [False, True])
    @pytest.mark.parametrize("n", [2, 128])
    def test_an_input_read_through_a_permutation_is_not_overwritten(self, n, pending):
        values = np.arange(n * n, dtype=np.float32).reshape(n, n)
        a = f32(values) + 0 if pending else f32(values)
        a = a.T + a * 10
        assert_array_equal(a, values.T + values * 10)

    @pytest.mark.parametrize("pending", [False, True])
    def test_a_shifted_slice_update_reads_the_old_values(self, pending):
        v = mf.asarray(np.arange(5000, dtype=np.int32)) * 2
        if not pending:
            mf.sync()
        v[1:] = v[:-1]
        assert v.tolist() == [0, *range(0, 9998, 2)]

    @real
    def test_a_loop_runs_in_place(self, counts):
        x = mf.zeros(1 << 20)
        counts.reset()
        for _ in range(100):
            x = x + 1
            mf.sync()
        assert (counts.launches, counts.allocations) == (100, 0)
        assert np.unique(x).tolist() == [100]

    def test_a_row_is_assigned_in_place(self, counts):
        cache, row = mf.zeros((16, 8)), mf.ones(8)
        counts.reset()
        for i in range(16):
            cache[i] = row * i
            mf.sync()
        assert cache.tolist() == [[i] * 8 for i in range(16)]
        assert counts.allocations == 0
        assert counts.plan_misses <= 4

    @pytest.mark.parametrize("alias", [lambda x: +x, lambda x: x[:], lambda x: x[1:]])
    def test_an_input_that_has_an_alias_is_not_overwritten(self, alias):
        x = f32([1, 2, 3])
        other = alias(x)
        x += 1
        assert x.tolist() == [2, 3, 4]
        assert other.tolist()[-2:] == [2, 3]

    def test_a_free_from_another_thread_waits_for_a_pending_read(self):
        held = [f32([1, 2, 3])]
        y = held[0] * 2
        in_new_thread(held.clear)
        z = f32([99, 99, 99])
        assert (y + z).tolist() == [101, 103, 105]

    def test_a_held_broadcast_takes_no_memory(self, counts):
        wide = mf.broadcast_to(f32([1, 2]) + 1, (1 << 40, 2))
        assert wide[-1].tolist() == [2, 3]
        assert counts.bytes_in_use < MIB


class TestCaches:
    @pytest.mark.parametrize("fused", [True, False])
    def test_each_op_reads_its_own_scalar(self, counts, fused):
        with mf.fusion(fused):
            out = mf.sum(f32([[1, 2], [3, 4]]) * 3, axis=1) + 100
        assert out.tolist() == [109, 121]
        assert counts.launches == (1 if fused else 3)

    def test_two_bodies_with_one_signature_have_two_plans(self, counts):
        x = f32([1, 2, 3])
        assert (x * x - x).tolist() == [0, 2, 6]
        assert (x * x + x).tolist() == [2, 6, 12]
        assert counts.plan_misses == 2

    def test_plans_tell_apart_operands_axes_and_attributes(self):
        a, b = np.arange(9.0).reshape(3, 3), np.ones((3, 3))
        x, y = mf.asarray(a), mf.asarray(b)
        assert_array_equal(x - y - x, a - b - a)
        assert_array_equal(x - y - y, a - b - b)
        for axis in (0, 1):
            for k in (0, 1):
                assert_allclose(mf.var(x, axis, correction=k), a.var(axis, ddof=k))

    def test_a_new_scalar_compiles_nothing(self, counts):
        w = f32([0])
        for k in range(1, 1001):
            w = w + f32([2]) * float(k)
            mf.sync()
        assert w.tolist() == [1001000]
        assert (counts.plan_misses, counts.plan_hits, counts.kernels) == (1, 999, 1)

    @real
    def test_a_new_length_compiles_only_a_new_class(self, counts):
        assert sum(int(mf.sum(mf.ones(n) * 2)) for n in range(2, 502)) == 251500
        assert counts.plan_misses == 1
        # Rows shorter than a vector add classes: one or two for each power of two.
        assert counts.kernels <= 12

    @real
    def test_three_hundred_sizes_share_a_plan(self, counts):
        for n in range(40, 340):
            x = np.linspace(0, 1, n * (n + 3), dtype=np.float32).reshape(n, n + 3)
            y = mf.sum(mf.tanh(mf.log(mf.asarray(x) + n)) * 3, axis=1)
            assert_allclose(y, (np.tanh(np.log(x + n)) * 3).sum(1), rtol=1e-5)
        assert (counts.plan_misses, counts.launches) == (1, 300)
        assert counts.kernels <= 8

    @real
    @pytest.mark.parametrize("age", [lambda x: x, lambda x: x * 0.5])
    def test_a_tensor_that_grows_compiles_a_few_kernels(self, counts, age):
        def grow(xp):
            x = xp.ones(256)
            history = x[None]
            for _ in range(60):
                x = xp.tanh(x - xp.mean(history, axis=0))
                history = xp.concat([age(history), x[None]])
            return history

        assert_allclose(grow(mf), grow(np), atol=1e-5)
        # Its plans share kernels, which `kernels` would count once for each.
        assert counts.compilations <= 15
        assert counts.plan_hits >= 25

    def test_a_scalar_keeps_all_its_bits(self):
        assert mf.bitcast(f32([1]) * (1 / 7), mf.uint32).tolist() == [0x3E124925]

    @real
    def test_processes_share_plans_on_disk(self, device, tmp_path):
        script = (
            "out = (mf.asarray([1.0, 2.0]) * 3 + 1).tolist()\n"
            "loaded = 'MLIRFuseCompiler' in open('/proc/self/maps').read()\n"
            "print(out, loaded)"
        )

        def run(_=None):
            cache = str(tmp_path / "cache")
            return run_script(script, FUSE_CACHE_DIR=cache, FUSE_DEVICE=str(device))

        with ThreadPoolExecutor(8) as pool:
            assert all(x.startswith("[4.0, 7.0]") for x in pool.map(run, range(8)))
        assert run() == "[4.0, 7.0] False\n"
        for entry in filter(Path.is_file, (tmp_path / "cache").rglob("*")):
            os.truncate(entry, entry.stat().st_size // 2)
        assert run() == "[4.0, 7.0] True\n"

    def test_plans_and_memory_can_be_released(self, counts):
        assert (f32([1]) + 1).tolist() == [2]
        assert mf.stats()["plans"] == 1
        mf.release_caches()
        assert (mf.stats()["plans"], mf.stats()["bytes_cached"]) == (0, 0)

    @pytest.mark.devices("simulated")
    def test_so_can_those_of_a_device_that_ran_no_stream(self, request):
        """Other users of the runtime, such as PyTorch, share its pool."""
        other = machines.open_machine(request.config.option.prefix, machines.CHIPS[-1])
        with mock.patch.dict(os.environ, other.environment):
            mf.Device(other.environment["FUSE_DEVICE"])
        source = """func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
          %c = arith.constant dense<[1.0, 2.0, 7.0]> : tensor<3xf32>
          %y = fuse.add %x, %c : tensor<3xf32>
          return %y : tensor<3xf32>
        }"""
        other.run(source, np.ones(3, np.float32))
        assert mf.stats()["bytes_cached"] > 0
        mf.release_caches()
        assert mf.stats()["bytes_cached"] == 0


class TestLimits:
    @real
    def test_more_than_two_to_the_31_elements(self):
        x = mf.broadcast_to(mf.asarray(1, dtype=mf.uint8), (2**31 + 8,))
        assert int(mf.sum(x, dtype=mf.int64)) == 2147483656

    @real
    def test_offsets_beyond_32_bits(self, device):
        host = np.zeros(2**31 + 16, np.uint8)
        host[2**31 + 4] = 7
        buffer = mf.from_dlpack(host, device=device)
        assert (buffer[4 :: 2**30] + 1).tolist() == [1, 1, 8]

    @real
    def test_more_buffers_than_a_kernel_takes(self, counts):
        xs = [f32([k] * 4) for k in range(2000)]
        out = mf.zeros(4)
        for x in xs:
            out = out + x
        assert out.tolist() == [1999000] * 4
        assert counts.plan_misses <= 3
        assert counts.launches <= 50

    @real
    def test_a_long_chain_is_cut_into_one_window(self, counts):
        x = mf.asarray([0, 1], dtype=mf.int32)
        for step in range(100_000):
            x = x + 1
            assert step % 97 or counts.queued_ops <= MAX_QUEUED_OPS
        assert x.tolist() == [100000, 100001]
        assert counts.plan_misses <= 2

    @real
    @pytest.mark.parametrize("length", [7, 101, 401])
    def test_a_loop_of_any_length_finds_its_plans_again(self, counts, length):
        rng = np.random.default_rng(length)
        body = rng.choice(["add", "bitwise_xor", "subtract"], length)
        x, expected = mf.asarray([1, 2]), np.array([1, 2])
        one = mf.asarray([3, 5])
        misses = []
        for _ in range(2):
            for name in np.tile(body, 2000 // length):
                x = getattr(mf, name)(x, one)
                expected = getattr(np, name)(expected, [3, 5])
            misses.append(counts.plan_misses)
        assert misses[0] == misses[1] <= 6
        assert_array_equal(x, expected)

    def test_a_known_pattern_runs_when_it_starts_over(self, counts):
        x = f32([1, 2])
        for _ in range(3):
            y = mf.sum(x * x)
            mf.sync()
        counts.reset()
        for _ in range(10):
            y = mf.sum(x * x)
        assert (counts.launches, counts.plan_misses) == (9, 0)
        assert float(y) == 5

    def test_a_known_pattern_still_fuses_with_what_reads_it(self, counts):
        x = f32([1, 2])
        for _ in range(5):
            y = x + 1
            mf.sync()
        counts.reset()
        y = x + 1 + 1
        assert y.tolist() == [3, 4]
        assert counts.launches == 1


class TestLeaksAndThreads:
    @real
    @pytest.mark.parametrize("use", [lambda t: t, lambda t: t * 2])
    def test_dropped_uploads_stay_bounded(self, counts, use):
        zeros = np.zeros(MIB, np.float32)
        for _ in range(300):
            use(mf.asarray(zeros))
            assert counts.bytes_in_use <= 160 * MIB
        assert counts.launches == 0

    @real
    def test_memory_is_flat_over_threads(self, counts):
        held = [mf.ones(1 << 20)]
        sizes = []
        for _ in range(200):
            assert in_new_thread(lambda: float(mf.sum(held[0] * 2))) == 1 << 21
            sizes.append(reserved())
        assert max(sizes) <= sizes[1] + MIB
        assert counts.plan_misses == 2
        held.clear()
        assert counts.bytes_in_use == 0

    def test_a_pending_tensor_outlives_its_thread(self):
        x = f32([1, 2])
        results = [in_new_thread(lambda k=k: x * k) for k in range(8)]
        assert sum(results).tolist() == [28, 56]

    def test_threads_use_each_others_pending_tensors(self):
        shared = [f32([0, 0])] * 4
        barrier = threading.Barrier(4, timeout=60)

        def work(own):
            for _ in range(50):
                following = shared[own - 1] + 1
                barrier.wait()
                shared[own] = following
                barrier.wait()

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4)))
        assert [x.tolist() for x in shared] == [[50, 50]] * 4


class TestFailures:
    def test_a_fault_is_reported_once(self):
        bad = mf.take(f32([1, 2]), mf.asarray([5]))
        with pytest.raises(RuntimeError, match="out of range"):
            bad.tolist()
        assert (f32([1, 2]) + 1).tolist() == [2, 3]

    def test_a_fault_is_not_reported_to_another_thread(self):
        bad = mf.take(f32([1, 2]), mf.asarray([5]))
        mf.flush()
        assert in_new_thread(lambda: (f32([1]) + 1).tolist()) == [2]
        with pytest.raises(RuntimeError, match="out of range"):
            mf.sync()
        assert bad.shape == (1,)

    @real
    def test_a_result_that_does_not_fit_spares_its_neighbours(self, counts):
        good, huge = f32([1, 2]) * 2, mf.ones(1 << 50)
        assert good.tolist() == [2, 4]
        with pytest.raises(MemoryError, match="cannot allocate"):
            mf.sync()
        mf.sync()
        with pytest.raises(MemoryError, match="cannot allocate"):
            huge + 1
        assert counts.retries == 1

    @real
    def test_a_memory_limit_is_an_error_that_can_be_handled(self, device):
        x = mf.ones((4, 1 << 20))
        mf.sync()
        device.set_memory_limit(mf.stats()["bytes_in_use"] + MIB)
        try:
            with pytest.raises(MemoryError, match="the limit is"):
                np.asarray(x * 2)
            assert mf.sum(x, axis=1).tolist() == [1 << 20] * 4
        finally:
            device.set_memory_limit(1 << 40)

    @pytest.mark.devices("simulated")
    def test_a_failed_driver_call_is_reported_once(self, request):
        script = (
            "x = mf.asarray([1.0])\n"
            "for k in range(40):\n"
            "    try: assert (x * k).tolist() == [k]\n"
            "    except RuntimeError as error: print(str(error).split()[0])\n"
            "mf.sync()"
        )
        variables = machines.environment(request.config.option.prefix, "gfx942")
        variables["FUSE_POOL"] = "1"
        # Six calls in a row are all that one step makes.
        reports = [
            run_script(script, **variables, FUSE_SIM_FAIL_CALL=str(call)).split()
            for call in range(100, 106)
        ]
        assert all(len(report) == 1 for report in reports)
        assert ["hipModuleLaunchKernel"] in reports
