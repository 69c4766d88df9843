"""Modes, control flow, custom ops, the profiler, the cache and PyTorch's version."""

import importlib

import pytest
import torch
from calling import check, counted, fuse
from torch._dynamo.utils import counters
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.attention import flex_attention
from torch.testing import assert_close

import mlir_fuse.torch
from mlir_fuse.torch import _replay, explain


@pytest.mark.parametrize(
    "mode", ["reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs"]
)
def test_a_mode_is_taken(mode):
    def function(x):
        return x.add_(1).sum(0)

    # Each mode has a width of its own, since the runtime caches what it has tuned.
    x = torch.zeros(64, 40 + len(mode))
    compiled = torch.compile(function, backend="fuse", mode=mode)
    timed = counted("schedules_timed", lambda: compiled(x))
    assert bool(timed) == mode.startswith("max-autotune")
    assert_close(compiled(x), torch.full_like(x[0], 128))


def test_an_unknown_mode_is_refused():
    with pytest.raises(Exception, match="unknown mode 'quick'"):
        torch.compile(torch.exp, backend="fuse", mode="quick")(torch.ones(3))


def test_only_what_stays_on_one_gpu_is_replayed():
    with FakeTensorMode():
        x, scalar = torch.empty(4, device="cuda:0"), torch.empty(())

    def trace(function, *inputs):
        return make_fx(function, tracing_mode="fake")(*inputs)

    copy, add = torch.ops.aten.copy_.default, torch.ops.aten.add.Tensor
    module = trace(lambda x, y: [copy(y, add(x, y))], x, x.new_empty(4))
    assert _replay.find_obstacle(module) is None
    plan = _replay.Capture.plan(module, [1], "inference")
    assert plan.settings["mutated_input_idxs"] == (1,)
    assert "cpu and cuda:0" in _replay.find_obstacle(trace(add, x, scalar))


@pytest.mark.parametrize("dynamic", [False, True])
def test_the_branches_of_a_cond_fuse(dynamic):
    def function(x):
        return torch.cond(x.sum() > 0, lambda x: x.sin() * 2, lambda x: x.exp(), [x])

    compiled = fuse(function, dynamic=dynamic, strict=True)
    for sign in [1, -1]:
        x = (torch.rand(5, 3) * sign).requires_grad_()
        actual, expected = compiled(x), x.sin() * 2 if sign > 0 else x.exp()
        assert_close(actual, expected)
        assert_close(*(torch.autograd.grad(y.sum(), x) for y in [actual, expected]))


def test_the_body_of_a_loop_fuses():
    def function(count, x):
        return torch.while_loop(
            lambda i, x: i > 0, lambda i, x: (i - 1, x * 2 + 1), (count, x)
        )[1]

    compiled, x = fuse(function, strict=True), torch.randn(4, 3)
    for count in [3, 0]:
        assert_close(compiled(torch.tensor(count), x), (x + 1) * 2**count - 1)


def test_a_nested_region_is_compiled_once():
    @torch.compiler.nested_compile_region
    def block(x):
        return (x.sin() * 2 + 1).tanh()

    def function(x):
        return block(block(x))

    check(function, torch.randn(64), strict=True)
    assert explain().fused.total() == 4
    x = torch.randn(64, requires_grad=True)
    compiled = fuse(function, strict=True)
    assert_close(*(torch.autograd.grad(f(x).sum(), x) for f in [compiled, function]))


addresses = []


@torch.library.custom_op("fuse_test::accumulate", mutates_args=["total"])
def accumulate(total: torch.Tensor, x: torch.Tensor) -> None:
    addresses.append(total.untyped_storage().data_ptr())
    total.add_(x)


def test_a_custom_op_writes_the_tensor_that_it_is_given():
    def function(cache, x):
        before = cache * 2
        accumulate(cache, x)
        between = cache.sin()
        accumulate(cache[1], x * 3)
        accumulate(fresh := torch.zeros_like(x), x)
        return fresh, before + between + cache

    cache, x = torch.randn(4, 3), torch.randn(3)
    addresses.clear()
    fresh, _ = check(function, cache, x)
    assert addresses[:3] == [cache.data_ptr(), cache.data_ptr(), fresh.data_ptr()]


def test_a_custom_op_spares_what_is_still_needed():
    def function(x, w):
        copy, hidden = x.clone(), (x * w).exp()
        accumulate(copy, x)
        accumulate(other := hidden.detach().clone(), x)
        return copy, other, hidden

    x, w = torch.randn(3), torch.randn(3, requires_grad=True)
    *_, hidden = check(function, x, w)
    assert_close(torch.autograd.grad(hidden.sum(), w)[0], x * (x * w).exp())


def test_the_profiler_shows_each_region():
    compiled, x = fuse(lambda x: (x.sin() + 1).median().exp()), torch.randn(9)
    compiled(x)
    with torch.profiler.profile() as profile:
        compiled(x)
    names = [event.name for event in profile.events()]
    assert [x for x in names if "fuse" in x] == ["fuse::sin_add", "fuse::exp"]


def test_flex_attention_warns_if_it_stores_its_scores(monkeypatch):
    monkeypatch.setattr(flex_attention, "_validate_device", lambda *_: None)
    bias = torch.randn(8, requires_grad=True)

    def function(q):
        return flex_attention.flex_attention(q, q, q, lambda s, b, h, i, j: s + bias[j])

    with pytest.warns(RuntimeWarning, match="stores all scores"):
        fuse(function)(torch.randn(1, 1, 8, 16, requires_grad=True))


@pytest.fixture
def cache_hits(monkeypatch, tmp_path):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))

    def count(action):
        """Only what is on disk outlives the reset."""
        torch._dynamo.reset()
        counters.clear()
        action()
        return counters["aot_autograd"]["autograd_cache_hit"]

    with torch._functorch.config.patch(enable_autograd_cache=True):
        yield count


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_traced_graph_is_cached(cache_hits, dynamic):
    def function(x, w):
        return (x @ w).cumsum(0).tanh() + torch.tensor([1.0, 2.0, 3.0])

    def step(**options):
        inputs = [torch.randn(n, 3, requires_grad=True) for n in [5, 3]]
        results = [f(*inputs) for f in [fuse(function, **options), function]]
        assert_close(*results)
        assert_close(*(torch.autograd.grad(y.sum(), inputs) for y in results))

    assert cache_hits(lambda: step(dynamic=dynamic)) == 0
    first = explain(reset=True)
    assert cache_hits(lambda: step(dynamic=dynamic)) == 1
    assert str(explain()) == str(first)
    assert not torch._functorch.config.bundled_autograd_cache


def test_the_cache_tells_calls_apart(cache_hits):
    def function(x, y):
        return x.add_(1) @ y

    def call(second=torch.clone, **options):
        mine, theirs = torch.ones(2, 3, 3)
        mine, theirs = mine.clone(), theirs.clone()
        actual = fuse(function, **options)(mine, second(mine))
        assert_close(actual, function(theirs, second(theirs)))

    def autocast(dtype):
        return torch.autocast("cpu", dtype)(call)

    others = [lambda: call(fusion=False), lambda: call(lambda x: x[:])]
    others += map(autocast, [torch.float16, torch.bfloat16])
    assert [*map(cache_hits, [call, *others, call])] == [0, 0, 0, 0, 0, 1]


def test_an_old_pytorch_is_named(monkeypatch):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.9.1+cu128"))
    with pytest.raises(ImportError, match=r"needs PyTorch 2\.10 or later, found 2\.9"):
        importlib.reload(mlir_fuse.torch)
