"""PyTorch's rules: strides, aliasing, mutation, symbolic sizes, errors, lifetimes."""

import threading
import weakref

import pytest
import torch
from calling import check, counted, fuse
from torch import nn
from torch.nn import functional
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from mlir_fuse.torch import (
    CompileWarning,
    FallbackError,
    _driver,
    _pad_matmuls,
    explain,
)
from mlir_fuse.torch._builder import Builder


def test_a_chain_with_a_reduction_is_one_launch():
    compiled, x = fuse(lambda x: (x.tanh() * 3).softmax(-1) + x), torch.randn(5, 33)
    assert counted("launches", lambda: compiled(x)) == 1


def test_what_every_layer_computes_is_computed_once():
    def layers(x, mask):
        for _ in range(3):
            x = x @ mask.exp()
        return x

    check(layers, torch.randn(4, 4), torch.randn(4, 4))
    assert explain().kernels.total() == 1


def test_gradients_pass_through_a_checkpoint():
    def block(x):
        return checkpoint(lambda x: (x @ x).tanh(), x.sin(), use_reentrant=False).sum()

    x = torch.randn(4, 4, requires_grad=True)
    assert_close(*(torch.autograd.grad(f(x), x) for f in [fuse(block), block]))


def test_temporaries_are_pytorchs_too():
    compiled, x = fuse(lambda x: x - x.mean(0) - x.mean(1, True)), torch.randn(99, 99)
    assert counted("allocations", lambda: compiled(x)) == 0
    assert explain().kernels.total() > 1
    assert_close(compiled(x), x - x.mean(0) - x.mean(1, True))


@pytest.mark.parametrize(
    "make",
    [
        lambda x: x.contiguous(memory_format=torch.channels_last),
        lambda x: x.permute(3, 0, 2, 1),
        lambda x: x[:, 1:, ::2, 1:],
        lambda x: x[:1].expand(4, -1, -1, -1),
    ],
    ids=["channels-last", "permuted", "sliced", "expanded"],
)
def test_results_have_eagers_strides(make):
    check(
        lambda x: (x.relu() + 1, x.sum(1)), make(torch.randn(2, 3, 4, 5)), strict=True
    )


def test_an_offset_may_change_between_calls():
    compiled, x = fuse(lambda x: x * 2 + 1), torch.arange(80.0)
    for start in range(5):
        assert_close(compiled(x[start : start + 64]), x[start : start + 64] * 2 + 1)


def test_a_tensor_may_start_at_any_byte():
    x = torch.frombuffer(bytearray(41), dtype=torch.float32, offset=1)
    with pytest.warns(RuntimeWarning, match="copies it at every call"):
        assert fuse(lambda x: x.add_(2).sum())(x) == 20
    assert x.tolist() == [2] * 10


@pytest.mark.filterwarnings("error:.*copies it at every call")
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
def test_such_a_tensor_is_read_in_place(dtype):
    def function(table, rows):
        return table[rows] + 1, table * 2, table.amax(0), table.t().amax(0)

    compiled, table = fuse(function), torch.randn(9, 64).to(dtype)
    for offset in [1, 7, 15]:
        memory = bytearray(offset) + table.numpy().tobytes()
        moved = torch.frombuffer(memory, dtype=dtype, offset=offset).view_as(table)
        rows = torch.tensor([8, 0])
        assert_close(compiled(moved, rows), function(table, rows))


def test_as_strided_counts_from_where_eager_does():
    def function(x):
        written = x.slice_scatter(x[:2] * 2, 0, 0, 2)
        return [y.as_strided((3,), (2,), 1) * 2 for y in [x, x.clone(), written]]

    compiled, memory = fuse(function), torch.arange(20.0)
    for start in [0, 8, 3]:
        part = memory[start : start + 8]
        assert_close(compiled(part), function(part))


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_jagged_tensor_is_an_argument(dynamic):
    def function(x):
        return (x * 2).sin().values()

    compiled = fuse(function, dynamic=dynamic)
    for lengths in [(3, 5), (4, 2, 7)]:
        parts = [torch.randn(n, 4) for n in lengths]
        x = torch.nested.nested_tensor(parts, layout=torch.jagged, requires_grad=True)
        results = [f(x) for f in [compiled, function]]
        assert_close(*results)
        assert_close(*(torch.autograd.grad(y.sum(), x)[0].values() for y in results))
    assert explain().fused["aten.sin.default"]


def test_views_alias_and_copies_do_not():
    def function(x):
        y = x + 1
        return x.t(), x.clone(), y, y[1:], y.clone(), x + 1

    x = torch.randn(3, 4)
    memory = [t.untyped_storage().data_ptr() for t in [x, *check(function, x)]]
    assert [memory.index(address) for address in memory] == [0, 0, 2, 3, 3, 5, 6]


def swap(x, y):
    old = x.clone()
    x.copy_(y)
    y.copy_(old)
    return old + y


def add_transpose(x, y):
    return x.add_(x.t().clone()) @ y


def shift(x, y):
    x[1:] = x[:-1].clone()
    y[:, 2].mul_(x[0])
    return x.sum()


def read_old_value_late(x, y):
    old = x * 2
    x.zero_()
    return (y @ old) + old


def write_under_a_window(x, y):
    windows = x.unfold(0, 2, 1).sum(-1)
    x.add_(y)
    return windows


@pytest.mark.parametrize(
    "function", [swap, add_transpose, shift, read_old_value_late, write_under_a_window]
)
def test_arguments_are_written(function):
    check(function, torch.randn(40, 40), torch.randn(40, 80)[:, ::2].t())


def test_overlapping_arguments_see_each_others_writes():
    def function(x, y):
        before = y * 2
        x.add_(1)
        return before + y

    mine, theirs = torch.arange(9.0), torch.arange(9.0)
    assert_close(fuse(function)(mine[:6], mine[3:]), function(theirs[:6], theirs[3:]))
    assert_close(mine, theirs)


def test_a_cache_is_updated_in_place():
    def attend(cache, position, key):
        cache.index_copy_(1, position, key * 2)
        return (cache * key).sum(-1)

    check(attend, torch.randn(2, 16, 8), torch.tensor([5]), torch.randn(2, 1, 8))
    assert not explain().fallbacks


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    "view",
    [
        lambda cache: cache.view(-1, 8),
        lambda cache: cache[1],
        lambda cache: cache[1:3].view(-1, 8),
        lambda cache: cache[:, 2].t(),
    ],
)
def test_a_cache_is_updated_in_place_through_views(view, dynamic):
    def attend(cache, position, key):
        view(cache)[position] = key * 2
        return (cache * key).sum(-1)

    inputs = torch.randn(8, 16, 8), torch.tensor([5, 3]), torch.randn(8)
    check(attend, *inputs, dynamic=dynamic)
    assert not explain().fallbacks
    assert not any(kernel.startswith("copy") for kernel in explain().kernels)


def test_many_indices_are_left_to_aten_in_place():
    def write(cache, positions, key):
        cache.view(-1, 2)[positions] = key * 2
        return cache.sum()

    check(write, torch.rand(4, 4000), torch.randperm(8000)[:5000], torch.rand(2))
    assert [op for op, _ in explain().fallbacks] == ["aten.index_put_.default"]


def test_a_view_that_is_read_first_is_not_overwritten():
    def swap(cache, position, key):
        rows = cache.view(-1, 8)
        old = rows * 2
        rows[position] = key
        return old + rows

    check(swap, torch.randn(4, 16, 8), torch.tensor([5]), torch.randn(8))


@pytest.mark.parametrize("foreach", [False, True])
def test_an_optimizers_step_needs_no_aten(foreach):
    def train(wrap):
        torch.manual_seed(0)
        weights = [torch.randn(n, 7, requires_grad=True) for n in [1, 30, 30]]
        optimizer = torch.optim.AdamW(weights, foreach=foreach)
        step = wrap(optimizer.step)
        for _ in range(3):
            for weight in weights:
                weight.grad = torch.randn_like(weight)
            step()
        return weights

    actual = train(lambda f: torch.compile(f, backend="fuse", options={"strict": True}))
    assert_close(actual, train(lambda step: step))
    assert explain().kernels


def results_in_place(monkeypatch, function, *inputs, **options):
    """How many matmuls' results have the memory of the function's first result."""
    products = []

    def mm(a, b):
        products.append(torch.mm(a, b))
        return products[-1]

    monkeypatch.setitem(_driver._BINDINGS, torch.ops.aten.mm.default, mm)
    first, *_ = check(function, *inputs, **options)
    return sum(x.data_ptr() == first.data_ptr() for x in products)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_dead_intermediate_is_overwritten(monkeypatch, dynamic):
    inputs = torch.randn(4, 130, 8), torch.randn(8, 520)

    def function(x, w):
        return [(x @ w).relu()]

    assert results_in_place(monkeypatch, function, *inputs, dynamic=dynamic) == 1


@pytest.mark.parametrize(
    "use",
    [
        lambda y: [y.relu(), y[1:]],
        lambda y: [y.relu(), y.relu().median() + y],
        lambda y: [y + y.flip(0)],
        lambda y: [y + y.unfold(0, 1, 1)[..., 0].t()],
    ],
    ids=["returned", "read later", "read elsewhere", "viewed by ATen"],
)
def test_a_live_intermediate_is_kept(monkeypatch, use):
    inputs = [torch.randint(-3, 4, size).float() for size in [(520, 8), (8, 520)]]
    assert not results_in_place(monkeypatch, lambda x, w: use(x @ w), *inputs)


def test_a_norm_of_constant_rows_is_zero():
    def norms(x):
        return [
            functional.layer_norm(x, [1000]),
            functional.group_norm(x.view(7, 4, 250), 2),
            functional.batch_norm(x, None, None, training=True),
        ]

    compiled = fuse(norms, strict=True)
    for value in [1234.567, 0.1]:
        for y in compiled(torch.full((7, 1000), value)):
            assert_close(y, torch.zeros_like(y), rtol=0, atol=1e-3)


def test_types_promote():
    def function(half, whole, flag, scalar):
        return half * scalar, whole / 2, flag + flag, whole + flag, half > whole

    whole = torch.arange(-3, 3, dtype=torch.int8)
    scalar = torch.tensor(1.5, dtype=torch.float64)
    check(function, torch.randn(6).half(), whole, whole > 0, scalar, strict=True)


@pytest.mark.parametrize("written", ["argument", "result"])
def test_a_write_before_backward_raises(written):
    def function(x, w):
        hidden = (x @ w).exp()
        return hidden, hidden @ w

    x, w = torch.randn(5, 3), torch.randn(3, 3, requires_grad=True)
    hidden, y = fuse(function)(x, w)
    (x if written == "argument" else hidden.detach()).zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_results_that_share_memory_share_a_version():
    whole, part = fuse(lambda x: [y := x + 1, y.t().diagonal()])(torch.randn(3, 3))
    before = part._version
    whole.zero_()
    assert part._version > before


@pytest.mark.parametrize("around_forward", [False, True])
def test_autocast_leaves_the_gradient_of_a_float32_block_alone(around_forward):
    def block(x, w):
        with torch.autocast("cpu", enabled=False):
            return (x.sin() @ w).tanh()

    x, w = torch.randn(4, 8, requires_grad=True), torch.randn(8, 8)
    with torch.autocast("cpu", enabled=around_forward):
        y = fuse(block)(x, w).sum()
    with torch.autocast("cpu", enabled=not around_forward):
        actual = torch.autograd.grad(y, x)
    assert_close(actual, torch.autograd.grad(block(x, w).sum(), x))


def test_autocast():
    model = nn.Sequential(nn.Linear(8, 16), nn.GELU(), nn.LayerNorm(16))
    with torch.autocast("cpu", torch.bfloat16):
        x = torch.randn(4, 8)
        assert_close(fuse(model)(x), model(x), rtol=2e-2, atol=2e-2)


@pytest.mark.parametrize(
    "shape", [(19, 8, 29), (13, 11, 5), (27, 8, 201), (16, 8, 143)]
)
def test_padded_matmuls_are_exact(monkeypatch, shape):
    monkeypatch.setattr(_pad_matmuls, "_DEVICE_TYPES", ["cpu"])
    monkeypatch.setattr(_pad_matmuls, "_MIN_FLOPS", 0)
    monkeypatch.setattr(_pad_matmuls, "_MIN_FLOPS_PER_ELEMENT", 0)
    m, k, n = shape
    sizes = [(m, k), (n, k), (n,), (m, n)]
    *inputs, seed = (torch.randint(-3, 4, s).half().requires_grad_() for s in sizes)

    def run(linear):
        y = linear(*inputs)
        return y, torch.autograd.grad(y, inputs, seed)

    actual = run(fuse(lambda x, w, b: functional.linear(x, w, b)))
    assert_close(actual, run(functional.linear), rtol=0, atol=0, check_stride=True)
    assert explain().fused["aten.constant_pad_nd.default"]
    assert ("matmul_in_parts" in str(explain())) == (k % 8 == 0)


def test_a_new_size_compiles_nothing():
    def function(x, n):
        y = torch.cat([x[:, 1:], x[:, :1] * n], 1).flatten()
        return (y / x.shape[0]).view(-1, 4).softmax(0)

    compiled = fuse(function, dynamic=True, strict=True)

    def run():
        for rows in range(100, 140):
            x = torch.randn(rows, 12)
            assert_close(compiled(x, rows - 7), function(x, rows - 7))

    assert counted("compilations", run) <= 4 * explain().kernels.total()
    assert explain().graphs == 1


def test_sizes_that_depend_on_data_run_in_aten():
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        check(lambda x: (x[x > 0] * 2).sum() + x, torch.randn(20))
    assert "a size or a number depends on data" in str(explain())


def test_a_split_may_depend_on_data():
    def function(x, count):
        first = count.item()
        torch._check(first >= 0)
        torch._check(first <= x.size(0))
        return x.split([first, x.size(0) - first])[1] * 2

    with torch._dynamo.config.patch(capture_scalar_outputs=True):
        check(function, torch.randn(20), torch.tensor(7))


def test_a_float_may_change_between_calls():
    compiled, x = fuse(lambda x, scale: (x * scale).exp()), torch.randn(9)
    for scale in [0.5, 0.25, 0.1, 0.3]:
        assert_close(compiled(x, scale), (x * scale).exp())
    assert explain().graphs == 2


def test_a_region_that_the_compiler_refuses_runs_in_aten(monkeypatch):
    monkeypatch.setattr(Builder, "finish", lambda *_: "not a program")
    with pytest.warns(CompileWarning, match="could not compile"):
        check(lambda x: x.t().max(0).values + 1, torch.randn(4, 3))
    assert {why for _, why in explain().fallbacks} == {"the compiler refused it"}


def test_fallbacks_are_counted_and_listed():
    compiled, x = fuse(lambda x: (x.t() @ x).matrix_exp().exp()), torch.rand(3, 3)
    assert counted("fallback_ops", lambda: [compiled(x), compiled(x)]) == 4
    assert {op for op, _ in explain().fallbacks} == {
        "aten.mm.default",
        "aten.linalg_matrix_exp.default",
    }
    assert explain().fused == {"aten.exp.default": 1}


def test_strict_mode_raises():
    with pytest.raises(torch._dynamo.exc.BackendCompilerFailed) as caught:
        fuse(lambda x: x.median(), strict=True)(torch.ones(3))
    assert isinstance(caught.value.inner_exception, FallbackError)
    assert "aten.median.default" in str(caught.value)


def test_an_unknown_option_is_refused():
    with pytest.raises(Exception, match=r"unknown options \['quick'\]"):
        fuse(torch.exp, quick=True)(torch.ones(3))


def test_a_bad_index_raises_and_the_next_call_works():
    compiled, table = fuse(lambda *x: functional.embedding(*x)), torch.randn(4, 3)
    for row in [4, -1]:
        with pytest.raises(RuntimeError, match="out of range"):
            compiled(torch.tensor([row]), table)
    assert_close(compiled(torch.tensor([3]), table), table[3:])


def test_backward_runs_on_another_thread():
    x = torch.randn(50, requires_grad=True)
    thread = threading.Thread(target=fuse(lambda x: x.sin().sum())(x).backward)
    thread.start()
    thread.join()
    assert_close(x.grad, x.cos())


def test_a_tensor_is_freed_after_its_last_use():
    seen, alive = [], []

    @torch.library.custom_op("fuse_test::note", mutates_args=())
    def note(x: torch.Tensor) -> torch.Tensor:
        alive.append(sum(storage() is not None for storage in seen))
        seen.append(weakref.ref(x.untyped_storage()))
        return x.clone()

    note.register_fake(torch.empty_like)
    fuse(lambda x: note(note(note(x + 1) * 2).exp()))(torch.ones(4))
    assert alive == [0, 0, 0]
