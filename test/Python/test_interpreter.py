"""Ctrl-C, and the interpreter's exit while threads are about."""

import pytest
from test_stream_pitfalls import run_script

pytestmark = pytest.mark.devices("cpu")

# A chain that takes LLVM far longer than it takes a signal to arrive.
SLOW = """
import os, signal, threading, time
import numpy as np

def record(xp):
    x = xp.asarray(np.linspace(0, 1, 50))
    for _ in range(20):
        x = xp.tanh(x) + 1
    return x

def is_compiling():
    return "MLIRFuseCompiler" in open("/proc/self/maps").read()
"""
PRESS = """
pressed = threading.Event()

def press():
    while not pressed.wait(0.002):
        if is_compiling():
            os.kill(os.getpid(), signal.SIGINT)

def handle(*_):
    if not pressed.is_set():
        pressed.set()
        on_ctrl_c()

signal.signal(signal.SIGINT, handle)
x = record(mf)
threading.Thread(target=press).start()
"""


def run(script):
    return run_script(SLOW + script, FUSE_CACHE_MIB="0", FUSE_DEVICE="cpu").split()


@pytest.mark.parametrize("then", ["print(np.allclose(x, record(np)))", "print(True)"])
def test_ctrl_c_ends_the_wait_for_the_compiler_and_loses_nothing(then):
    script = f"""
def on_ctrl_c():
    raise KeyboardInterrupt
try:
    np.asarray(x)
except KeyboardInterrupt:
    print(mf.stats()["compilations"], mf.stats()["queued_ops"])
{then}
"""
    assert run(PRESS + script) == ["0", "40", "True"]


def test_a_handler_that_raises_nothing_lets_the_read_finish():
    script = "on_ctrl_c = lambda: print('seen')\nprint(np.allclose(x, record(np)))"
    assert run(PRESS + script) == ["seen", "True"]


def test_exit_while_a_daemon_thread_compiles():
    script = """
threading.Thread(target=lambda: record(mf).tolist(), daemon=True).start()
while not is_compiling():
    time.sleep(0.001)
print("done")
"""
    assert run(script) == ["done"]


def test_exit_while_daemon_threads_use_imports():
    script = """
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.05)  # The other threads ask for the GIL while Python ends.

def work():
    while True:
        float(mf.sum(mf.from_dlpack(np.ones(10))))
        started.set()

started, slow = threading.Event(), Slow()
for _ in range(2):
    threading.Thread(target=work, daemon=True).start()
started.wait()
print("done")
"""
    assert run(script) == ["done"]


def test_a_thread_that_ends_with_an_unread_import_does_not_take_the_gil():
    script = """
import weakref
array = np.ones(10)
owner = weakref.ref(array, lambda _: print(threading.current_thread().name))
held = [array]
del array
count = len(os.listdir("/proc/self/task"))
threading.Thread(target=lambda: mf.from_dlpack(held.pop()) + 1).start()
while len(os.listdir("/proc/self/task")) > count:
    time.sleep(0.001)
mf.sync()
"""
    assert run(script) == ["MainThread"]
