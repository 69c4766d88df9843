"""Long random sessions with imported memory, against NumPy.

A session holds a few square matrices, each beside a NumPy model. The model of an
import, or of its view, is a view of the owner's buffer, and any other is a copy. So
when the owner reuses its buffer, just the right ones must change with it.

FUSE_TEST_SEEDS and FUSE_TEST_STEPS make the run longer.
"""

import copy
import gc
import os
import pickle
import random
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mlir_fuse as mf

STEPS = int(os.environ.get("FUSE_TEST_STEPS", 120))
DTYPES = ["int64", "int32", "int8", "uint16"]
SLOTS = 4

VIEWS = [
    lambda xp, x: x.T,
    lambda xp, x: x[...],
    lambda xp, x: x[::-1],
    lambda xp, x: xp.flip(x, axis=1),
    lambda xp, x: xp.broadcast_to(x[-1], x.shape),
    lambda xp, x: xp.squeeze(xp.expand_dims(x, axis=0), axis=0),
]
# Results that equal their operand, or nearly, and so tempt a library to return it.
COPIES = [
    lambda xp, x: +x,
    lambda xp, x: copy.copy(x),
    lambda xp, x: copy.deepcopy(x),
    lambda xp, x: pickle.loads(pickle.dumps(x)),
    lambda xp, x: xp.astype(x, x.dtype),
    lambda xp, x: xp.asarray(x, copy=True),
    lambda xp, x: xp.stack([x])[0],
    lambda xp, x: xp.concat([x[:0], x]),
    lambda xp, x: xp.repeat(x[:1], len(x), axis=0),
    lambda xp, x: xp.tile(x, (1, 1)),
    lambda xp, x: xp.roll(x, 0, axis=1),
    lambda xp, x: xp.pad(x, 0),
    lambda xp, x: xp.clip(x, None, None),
    lambda xp, x: xp.diff(x, n=0),
    lambda xp, x: xp.einsum("ij->ji", x),
    lambda xp, x: xp.meshgrid(x[0], x[0])[0],
    lambda xp, x: xp.cumulative_sum(x[None], axis=0, dtype=x.dtype)[0],
    lambda xp, x: xp.sum(x, axis=(), dtype=x.dtype),
    lambda xp, x: xp.max(x[None], axis=0),
    lambda xp, x: xp.maximum(x, x),
    lambda xp, x: xp.floor(x),
    lambda xp, x: xp.bitwise_invert(~x),
    lambda xp, x: x & x,
    lambda xp, x: xp.where(x > 0, x, x),
]
RULES = [
    lambda xp, x, y, k: x + y * k,
    lambda xp, x, y, k: xp.where(x > y, x - k, y),
    lambda xp, x, y, k: xp.max(x, axis=0) ^ y,
    lambda xp, x, y, k: xp.roll(x, k, axis=0),
    lambda xp, x, y, k: xp.reshape(x.T, -1).reshape(x.shape) - y,
    lambda xp, x, y, k: x[y % len(x), y.T % len(x)],
    lambda xp, x, y, k: xp.pad(x, 1, "reflect")[2:, :-2],
    lambda xp, x, y, k: xp.sort(x, axis=k % 2),
]
# Each gives a key and a value.
UPDATES = [
    lambda x, y, k: (..., y),
    lambda x, y, k: (np.s_[::-1], y),
    lambda x, y, k: (np.s_[:], y[0]),
    lambda x, y, k: (np.s_[1:], x[:-1]),
    lambda x, y, k: (k % len(x), k),
    lambda x, y, k: (x > y, k),
    lambda x, y, k: (x > y, y[x > y]),
]


class Session:
    def __init__(self, seed):
        self.random, self.data = random.Random(seed), np.random.default_rng(seed)
        self.n, self.dtype = self.random.randint(2, 9), self.random.choice(DTYPES)
        self.buffers, self.exports, self.owners = [], [], []
        self.held = [self.make_import() for _ in range(SLOTS)]

    def fill(self, shape):
        return self.data.integers(-99, 99, shape).astype(self.dtype)

    def pick(self):
        return self.random.choice(self.held)

    def keep(self, tensor, model):
        self.held[self.random.randrange(SLOTS)] = tensor, model

    def make_import(self):
        buffer = self.fill((self.n + 1, 2 * self.n))
        self.buffers = [*self.buffers[-SLOTS:], buffer]
        dense = buffer.reshape(-1)[: self.n**2].reshape(self.n, self.n)
        model = self.random.choice([dense, dense.T, buffer[:0:-1, 1::2]])
        model.flags.writeable = self.random.random() < 0.7
        lent = model[...]
        self.owners.append(weakref.ref(lent))
        return mf.from_dlpack(lent), model

    def borrow(self):
        self.keep(*self.make_import())

    def view(self):
        rule, (x, model) = self.random.choice(VIEWS), self.pick()
        self.keep(rule(mf, x), rule(np, model))

    def duplicate(self):
        rule, (x, model) = self.random.choice(COPIES), self.pick()
        self.keep(rule(mf, x), np.array(rule(np, model)))

    def compute(self):
        (x, a), (y, b) = self.pick(), self.pick()
        rule, k = self.random.choice(RULES), self.random.randint(1, 8)
        self.keep(rule(mf, x, y, k), rule(np, a, b, k))

    def compute_in_a_thread(self):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(lambda: (self.compute(), mf.flush())).result()

    def update(self):
        slot, (y, b) = self.random.randrange(SLOTS), self.pick()
        x, a = self.held[slot]
        rule, k = self.random.choice(UPDATES), self.random.randint(1, 8)
        model = a.copy()
        key, value = rule(a, b, k)
        model[key] = value
        key, value = rule(x, y, k)
        x[key] = value
        self.held[slot] = x, model

    def reuse_the_buffers(self):
        mf.sync()
        for buffer in self.buffers:
            buffer[...] = self.fill(buffer.shape)

    def export(self):
        x, model = self.pick()
        shared = np.from_dlpack(x, copy=False)
        assert_array_equal(shared, model)
        is_import = [np.shares_memory(model, buffer) for buffer in self.buffers]
        assert [np.shares_memory(shared, one) for one in self.buffers] == is_import
        assert not (shared.flags.writeable and not model.flags.writeable)
        self.exports = [*self.exports[-2:], (shared, model)]
        np.from_dlpack(x, copy=True)[...] = 0

    def read(self):
        for array, model in self.held + self.exports:
            assert_array_equal(array, model)

    def step(self):
        weights = {
            self.borrow: 3,
            self.view: 2,
            self.duplicate: 4,
            self.compute: 2,
            self.compute_in_a_thread: 0.3,
            self.update: 2,
            self.reuse_the_buffers: 3,
            self.export: 1,
            self.read: 2,
        }
        self.random.choices([*weights], [*weights.values()])[0]()


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(int(os.environ.get("FUSE_TEST_SEEDS", 3))))


@pytest.mark.devices("cpu")
def test_a_session(seed, counts):
    session = Session(seed)
    for _ in range(STEPS):
        session.step()
    session.reuse_the_buffers()
    session.read()
    owners = session.owners
    del session
    gc.collect()
    mf.sync()
    assert not any(owner() is not None for owner in owners)
    assert counts.bytes_in_use <= 0


@pytest.mark.devices("cpu")
def test_no_copy_changes_with_the_buffer():
    buffer = np.arange(9).reshape(3, 3)
    expected = [np.array(rule(np, buffer)) for rule in COPIES]
    results = [rule(mf, mf.from_dlpack(buffer)) for rule in COPIES]
    mf.sync()
    buffer[...] = -1
    assert_array_equal(results, expected)
