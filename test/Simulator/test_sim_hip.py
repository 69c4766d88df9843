"""The HIP side of the simulator: order, devices, counts, failures and leaks."""

import ctypes
import json
import os
import subprocess
import sys
from ctypes import byref, c_float, c_int, c_size_t, c_uint64, c_void_p

import numpy as np
import pytest

from Simulator.support.hip import LIBRARY, Hip, HipError
from Simulator.support.opencl import build_for_chip

SOURCE = """
kernel void twice(global int *x) { x[LOCAL_ID] *= 2; }
kernel void next(global int *x) { x[LOCAL_ID] += 1; }
kernel void narrow(global char *restrict out, global const int4 *restrict in) {
  int4 x = in[GLOBAL_ID];
  if (LOCAL_ID < 100)
    out[GLOBAL_ID] = x.x * x.y * x.z * x.w;
}
kernel void large(global int *x) {
  local volatile int shared[8192];
  shared[LOCAL_ID] = 1;
}
"""
NON_BLOCKING, RELAXED_CAPTURE, WARP_SIZE = 1, 2, 87


class Counter:
    """One integer in pinned memory, which shows at once what has run."""

    def __init__(self):
        self.hip = Hip(["gfx942", "gfx1100"])
        self.pointer = self.hip.create("HostMalloc", c_size_t(4), 0)
        self.cell = c_int.from_address(self.pointer.value)
        self.cell.value = 5

    def launch(self, kernel, stream=None):
        function = self.hip.load(build_for_chip(SOURCE, "gfx942"), kernel)
        self.hip.launch(function, [self.pointer], stream=stream)

    def stream(self, flags=NON_BLOCKING):
        return self.hip.create("StreamCreateWithFlags", flags)


@pytest.fixture
def counter():
    return Counter()


@pytest.fixture
def hip(counter):
    return counter.hip


def test_work_runs_only_when_its_stream_is_waited_for(counter, hip):
    first, second = counter.stream(), counter.stream()
    counter.launch("twice", first)
    counter.launch("next", second)
    assert counter.cell.value == 5
    hip.StreamSynchronize(second)
    assert counter.cell.value == 6
    hip.DeviceSynchronize()
    assert counter.cell.value == 12


def test_an_event_orders_two_streams_up_to_where_it_was_recorded(counter, hip):
    first, second = counter.stream(), counter.stream()
    event = hip.create("EventCreateWithFlags", 0)
    counter.launch("twice", first)
    hip.EventRecord(event, first)
    counter.launch("twice", first)
    hip.StreamWaitEvent(second, event, 0)
    counter.launch("next", second)
    hip.StreamSynchronize(second)
    assert counter.cell.value == 11


def test_the_null_stream_is_ordered_with_blocking_streams_only(counter, hip):
    counter.launch("twice", counter.stream())
    counter.launch("twice", counter.stream(flags=0))
    counter.launch("next")
    hip.StreamSynchronize(None)
    assert counter.cell.value == 11


def test_a_pinned_copy_reads_its_source_late(counter, hip):
    device = hip.create("Malloc", c_size_t(4))
    hip.MemcpyHtoDAsync(device, counter.pointer, c_size_t(4), None)
    counter.cell.value = 9
    assert hip.download(device, np.empty(1, np.int32)) == [9]


def test_elapsed_time_needs_a_wait(hip):
    start, stop = (hip.create("EventCreateWithFlags", 0) for _ in range(2))
    hip.EventRecord(start, None)
    hip.EventRecord(stop, None)
    elapsed = c_float(-1)
    with pytest.raises(HipError, match="hipErrorNotReady"):
        hip.EventElapsedTime(byref(elapsed), start, stop)
    hip.EventSynchronize(stop)
    hip.EventElapsedTime(byref(elapsed), start, stop)
    assert elapsed.value >= 0


def test_a_graph_runs_at_each_replay_and_not_at_capture(counter, hip):
    stream, graph = counter.stream(), c_void_p()
    hip.StreamBeginCapture(stream, RELAXED_CAPTURE)
    counter.launch("twice", stream)
    counter.launch("next", stream)
    hip.StreamEndCapture(stream, byref(graph))
    executable = hip.create("GraphInstantiate", graph, None, None, c_size_t(0))
    hip.GraphDestroy(graph)
    for _ in range(2):
        hip.GraphLaunch(executable, stream)
    hip.StreamSynchronize(stream)
    assert counter.cell.value == 23


def test_waiting_during_a_capture_spoils_it(counter, hip):
    stream = counter.stream()
    hip.StreamBeginCapture(stream, RELAXED_CAPTURE)
    with pytest.raises(HipError, match="hipErrorStreamCaptureUnsupported"):
        hip.StreamSynchronize(stream)
    with pytest.raises(HipError, match="hipErrorStreamCaptureInvalidated"):
        hip.StreamEndCapture(stream, byref(c_void_p()))


def test_each_device_has_its_own_chip_and_memory(hip):
    for device, name, wave in [(0, b"gfx942:sramecc+:xnack-", 64), (1, b"gfx1100", 32)]:
        properties, lanes = ctypes.create_string_buffer(1472), c_int()
        for suffix, offset in [("", 396), ("R0600", 1160)]:
            getattr(hip, "GetDeviceProperties" + suffix)(properties, device)
            assert properties.raw[offset:].startswith(name + b"\0")
        hip.DeviceGetAttribute(byref(lanes), WARP_SIZE, device)
        assert lanes.value == wave

    foreign = hip.upload(np.zeros(1, np.int32))
    hip.SetDevice(1)
    hip.launch(hip.load(build_for_chip(SOURCE, "gfx1100"), "next"), [foreign])
    with pytest.raises(HipError, match="device 1 accesses memory of device 0"):
        hip.DeviceSynchronize()


@pytest.mark.parametrize(
    ("chip", "message"),
    [("none", "hipErrorNoDevice"), ("gfx7", "expected one of gfx90a, .*got 'gfx7'")],
)
def test_no_device(chip, message):
    with pytest.raises(HipError, match=message):
        Hip([chip]).GetDeviceCount(byref(c_int()))


def test_misuse_of_memory_and_handles(counter, hip):
    buffer = hip.upload(np.zeros(4, np.int32))
    with pytest.raises(HipError, match="20 bytes at offset 0 of one of 16"):
        hip.download(buffer, np.empty(5, np.int32))
    hip.Free(buffer)
    with pytest.raises(HipError, match="not the start of a live allocation"):
        hip.Free(buffer)
    with pytest.raises(HipError, match="hipErrorOutOfMemory"):
        hip.create("Malloc", c_size_t(2**50))

    module = hip.create("ModuleLoadData", build_for_chip(SOURCE, "gfx942"))
    function = hip.create("ModuleGetFunction", module, b"next")
    hip.launch(function, [counter.pointer])
    hip.ModuleUnload(module)
    with pytest.raises(HipError, match="unloaded before its kernel had run"):
        hip.DeviceSynchronize()
    with pytest.raises(HipError, match="no such function"):
        hip.launch(function, [counter.pointer])


def test_a_launch_counts_the_bytes_of_its_active_lanes(hip):
    code = build_for_chip(SOURCE, "gfx942")
    hip.run(code, "narrow", [np.zeros(256, np.int8), np.ones(1024, np.int32)], 2, 128)
    hip.run(code, "large", [np.zeros(1, np.int32)], 1, 256)
    narrow, large = hip.take_launches()
    assert (narrow["reads"], narrow["bytes_read"]) == ({"16": 200}, 3200)
    assert (narrow["writes"], narrow["bytes_written"]) == ({"1": 200}, 200)
    assert (narrow["scratch_bytes"], narrow["occupancy"]) == (0, 1)
    # Two such workgroups fill 64 KB, which makes 8 waves of 32.
    assert (large["lds_bytes"], large["occupancy"]) == (32768, 0.25)
    assert hip.take_launches() == []


def test_the_chosen_call_fails_once_and_leaks_are_listed(counter, hip):
    hip.library.fuseSimFailCall(c_uint64(2))
    stream = counter.stream()
    with pytest.raises(HipError, match="hipMalloc was made to fail"):
        hip.create("Malloc", c_size_t(8))
    assert hip.leaks() == ["4 bytes of pinned memory", "stream"]
    hip.StreamDestroy(stream)
    hip.HostFree(counter.pointer)
    assert hip.leaks() == []


def test_a_whole_process_is_failed_and_logged_through_its_environment(tmp_path):
    script = (
        "import ctypes as c, sys; hip = c.CDLL(sys.argv[1]);"
        "print([hip.hipMalloc(c.byref(c.c_void_p()), c.c_size_t(n)) for n in (7, 8)])"
    )
    log = tmp_path / "log"
    settings = {"FUSE_SIM_LOG": str(log), "FUSE_SIM_FAIL_CALL": "2"}
    command = [sys.executable, "-c", script, LIBRARY]
    output = subprocess.check_output(command, env=os.environ | settings, text=True)
    assert output == "[0, 999]\n"
    leaks = ["7 bytes of device memory"]
    assert json.loads(log.read_text()) == {"event": "exit", "calls": 2, "leaks": leaks}
