"""Which products leave ATen, what fuses with them, and what training saves.

The kernels run on the CPU, while the choice is made for a described GPU.
"""

import math
from dataclasses import replace

import pytest
import torch
from calling import counted, fuse
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional
from torch.nn.attention import flex_attention as flex
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from mlir_fuse.torch import _machines, explain
from mlir_fuse.torch._decompositions import decompositions
from mlir_fuse.torch._products import PRODUCTS, choose_products
from mlir_fuse.torch._sizes import Examples

TOKENS, SIZE = 136, 16
sdpa = functional.scaled_dot_product_attention


@pytest.fixture
def hopper(monkeypatch):
    """The CPU's attention op stands for the flash kernel."""
    attention = {"cpu": _machines.HOPPER.attention["flash"]}
    machine = replace(_machines.HOPPER, attention=attention)
    monkeypatch.setattr(_machines, "describe", lambda _: machine)


def halves(*shapes):
    return [torch.randn(shape).bfloat16() for shape in shapes]


def heads(dtype=torch.bfloat16, shared=4, queries=TOKENS):
    shapes = [(2, 4, queries, SIZE), *[(2, shared, TOKENS, SIZE)] * 2]
    return [x.to(dtype) for x in halves(*shapes)]


def run(function, inputs, *, trains):
    """The result and the gradients, and the most elements that a saved tensor has."""
    inputs = [
        x.detach().requires_grad_(trains and x.is_floating_point()) for x in inputs
    ]
    saved = [0]
    hooks = lambda x: saved.append(x.numel()) or x, lambda x: x
    with torch.autograd.graph.saved_tensors_hooks(*hooks):
        results = [function(*inputs)]
    if trains:
        weights = torch.arange(results[0].numel()).sin().bfloat16()
        weights = weights.view(results[0].shape).to(results[0].dtype)
        wanted = [x for x in inputs if x.requires_grad]
        results += torch.autograd.grad(results, wanted, weights)
    return [x.detach() for x in results], max(saved)


def check(function, *inputs, trains=False, **options):
    """Halves are at most twice as far from float32's results as eager's are."""
    actual, saved = run(fuse(function, **options), inputs, trains=trains)
    expected, _ = run(function, inputs, trains=trains)
    assert [x.stride() for x in actual[:1]] == [x.stride() for x in expected[:1]]
    if inputs[0].dtype != torch.bfloat16:
        assert_close(actual, expected, rtol=1e-4, atol=1e-5)
        return saved
    wide = [x.float() if x.is_floating_point() else x for x in inputs]
    exact, _ = run(function, wide, trains=trains)
    for mine, eager, right in zip(actual, expected, exact, strict=True):
        assert mine.dtype == eager.dtype
        assert (mine - right).norm() <= 2 * (eager - right).norm() + 1e-5 * right.norm()
    return saved


def chained_kernels():
    return sum(n for text, n in explain().kernels.items() if "chained_tile" in text)


def attend(q, k, v, modify):
    scores = (q @ k.mT).float() * q.size(-1) ** -0.5
    gap = torch.arange(q.size(-2))[:, None] - torch.arange(k.size(-2))
    return modify(scores, gap).softmax(-1).to(v.dtype) @ v


def causal(q, k, v):
    return attend(q, k, v, lambda s, gap: s.masked_fill(gap < 0, -math.inf))


def softcap_window(q, k, v):
    def modify(scores, gap):
        is_seen = (gap >= 0) & (gap < 50)
        return torch.where(is_seen, 30 * torch.tanh(scores / 30), -math.inf)

    return attend(q, k, v, modify)


def gated_mlp(x, gate, up):
    return functional.silu(x @ gate.T) * (x @ up.T)


def linear_cross_entropy(x, w, labels):
    return functional.cross_entropy((x @ w.T).float(), labels, reduction="none")


def nearest_centroid(x, centroids, norms):
    return (norms - 2 * (x @ centroids.T).float()).amin(1)


# Each with small arguments, and the shapes that are measured on a GPU.
WORKLOADS = {
    causal: (heads, [(2, 16, 4096, 128)] * 3),
    softcap_window: (heads, [(2, 16, 4096, 128)] * 3),
    gated_mlp: (
        lambda: halves((72, 136), (88, 136), (88, 136)),
        [(8192, 2048), (5632, 2048), (5632, 2048)],
    ),
    linear_cross_entropy: (
        lambda: [*halves((72, 136), (304, 136)), torch.arange(72) * 5 % 304],
        [(8192, 768), (50304, 768), (8192,)],
    ),
    nearest_centroid: (
        lambda: halves((272, 128), (304, 128), (304,)),
        [(262144, 128), (1024, 128), (1024,)],
    ),
}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("function", WORKLOADS)
def test_a_workload_is_one_fused_nest(hopper, function, dynamic):
    check(function, *WORKLOADS[function][0](), dynamic=dynamic)
    assert not explain().fallbacks
    # Any other launch prepares rows for that kernel, or adds up its parts.
    own = [x for x in explain().kernels.elements() if not x.startswith(("rows", "fin"))]
    assert len(own) == 1
    assert "tiled=1" in own[0]


def count_taken(function, *shapes, dtype=torch.bfloat16):
    """How many of its products are taken, and how many are left. Nothing runs."""
    with FakeTensorMode():
        inputs = [torch.empty(shape, dtype=dtype) for shape in shapes]
        if function is linear_cross_entropy:
            inputs[2] = inputs[2].long()
        graph = make_fx(function, decompositions())(*inputs).graph
    graph.eliminate_dead_code()
    taken = len(choose_products(graph, Examples(), takes_all=False).products)
    return taken, sum(node.target in PRODUCTS for node in graph.nodes) - taken


@pytest.mark.parametrize("function", WORKLOADS)
def test_a_workload_is_taken_at_its_full_size(hopper, function):
    taken, left = count_taken(function, *WORKLOADS[function][1])
    assert taken
    assert not left


def activated(x, w):
    return functional.gelu(x @ w.T)


def normalized(x, w):
    return functional.layer_norm(x @ w.T, w.shape[:1])


def after_a_norm(x, w):
    return functional.rms_norm(x, x.shape[1:]) @ w.T


@pytest.mark.parametrize(
    ("function", "m", "n", "k", "is_taken"),
    [
        (activated, 8192, 3072, 768, True),
        # The activation is nothing beside so long a sum.
        (activated, 8192, 3072, 32768, False),
        (activated, 8192, 3072, 2048, True),
        (activated, 8192, 3072, 2047, False),
        (functional.linear, 8192, 3072, 768, False),
        (lambda x, w: (x @ w.T).cumsum(1), 8192, 3072, 768, False),
        (normalized, 8192, 3072, 768, False),
        (after_a_norm, 8192, 2048, 2048, False),
        (after_a_norm, 1, 2048, 2048, True),
    ],
)
def test_a_product_is_taken_if_fusion_saves_more(hopper, function, m, n, k, is_taken):
    assert count_taken(function, (m, k), (n, k)) == (is_taken, not is_taken)


def test_a_gradient_that_is_summed_down_its_columns_is_left(hopper):
    def function(grad, w, x):
        masked = (grad @ w) * (x > 0)
        return masked, masked.sum(0)

    shapes = (8192, 768), (768, 3072), (8192, 3072)
    assert count_taken(function, *shapes) == (0, 1)
    assert count_taken(lambda *x: function(*x)[0], *shapes) == (1, 0)


def test_a_product_before_dropout_is_left(hopper):
    def function(x, w, rate):
        return functional.dropout((x @ w).relu(), rate)

    for rate, is_left in [(0.0, False), (0.5, True)]:
        explain(reset=True)
        fuse(function)(*halves((256, 64), (64, 256)), rate)
        assert ("aten.mm.default" in dict(explain().fallbacks.keys())) == is_left


def test_a_product_is_left_if_attention_loads_it_as_it_is(hopper):
    def function(x, w):
        q, k, v = (x @ w).unflatten(2, (3, 12, 64)).permute(2, 0, 3, 1, 4)
        return causal(q, k, v)

    assert count_taken(function, (8, 1024, 768), (768, 2304)) == (2, 1)


def test_a_scale_of_one_leaves_halves_to_the_matrix_units():
    def function(a, b):
        return (a.float() * 1.0) @ b.float()

    inputs = halves((72, 136), (136, 88))
    assert_close(fuse(function, strict=True)(*inputs), function(*inputs))
    assert "aten.mul.Tensor" not in explain().fused


def test_the_vendor_keeps_what_it_may_do_in_tf32(monkeypatch):
    describe = _machines.describe
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (9, 0))
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(_machines, "describe", lambda _: describe(torch.device("cuda")))
    shapes = (8192, 128), (3072, 128)
    assert count_taken(activated, *shapes, dtype=torch.float32) == (1, 0)
    settings = torch.backends.cuda.matmul
    before, settings.fp32_precision = settings.fp32_precision, "tf32"
    try:
        assert count_taken(activated, *shapes, dtype=torch.float32) == (0, 1)
    finally:
        settings.fp32_precision = before


def test_the_cpu_takes_only_a_clear_gain():
    options = {"dtype": torch.float32}
    assert count_taken(activated, (1024, 768), (3072, 768), **options) == (0, 1)
    assert count_taken(causal, *[(1, 2, 64, 16)] * 3, **options) == (0, 2)
    assert count_taken(causal, *[(1, 8, 2048, 64)] * 3, **options) == (2, 0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32])
def test_strict_mode_takes_every_product(dtype):
    def function(a, b, bias):
        vector = b[0, :, 0]
        return [
            torch.addmm(bias, a[0], b[0], beta=2, alpha=3),
            torch.baddbmm(bias, a, b, beta=0),
            torch.addmv(bias[0], a[1], vector),
            a[0] @ vector + vector @ vector,
        ]

    shapes = (2, 9, 12), (2, 12, 5), (5,)
    inputs = [torch.randint(-9, 9, shape).to(dtype) for shape in shapes]
    assert_close(
        fuse(function, strict=True)(*inputs), function(*inputs), rtol=0, atol=0
    )


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("function", [causal, softcap_window])
def test_plain_attention_trains_without_its_scores(hopper, function, dynamic):
    inputs = heads()
    assert check(function, *inputs, trains=True, dynamic=dynamic) == inputs[0].numel()
    assert not explain().fallbacks
    assert chained_kernels() == 3


def test_a_row_that_a_finite_mask_hides_has_eagers_gradient(hopper):
    def function(q, k, v):
        return attend(q, k, v, lambda s, gap: s + (gap < 20) * -3e38)

    inputs = heads(torch.float32)
    assert check(function, *inputs, trains=True) == inputs[0].numel()


def test_weights_with_another_use_have_eagers_gradient(hopper):
    def function(q, k, v):
        weights = (q @ k.mT).softmax(-1)
        return weights @ v + weights.square().sum(-1, keepdim=True)

    inputs = heads(torch.float32)
    assert check(function, *[x / 2 for x in inputs], trains=True) == inputs[0].numel()


def test_scores_are_not_computed_again_from_what_is_overwritten(hopper):
    def function(q, k, v, bias):
        result = (q @ k.mT + bias).softmax(-1) @ v
        bias.mul_(-2)
        return result

    inputs, bias = heads(torch.float32), torch.randn(TOKENS)

    def train(function):
        own = bias.clone()
        return run(lambda *x: function(*x, own), inputs, trains=True)[0], own

    assert_close(train(fuse(function)), train(function), rtol=1e-4, atol=1e-4)


def test_a_checkpoint_around_attention(hopper):
    def function(*inputs):
        return checkpoint(causal, *inputs, use_reentrant=False)

    inputs = heads(torch.float32)
    assert check(function, *inputs, trains=True) == inputs[0].numel()


def dropped(q, k, v):
    return functional.dropout((q @ k.mT / 4).softmax(-1), 0.25) @ v


@pytest.mark.parametrize("function", [dropped, lambda *x: sdpa(*x, dropout_p=0.25)])
def test_the_gradient_draws_the_same_dropout(hopper, function):
    """With the identity for values, the result shows which weights were kept."""
    (q, k, v), compiled = heads(torch.float32), fuse(function, dynamic=False)
    torch.manual_seed(1)
    kept = (compiled(q, k, torch.eye(TOKENS).expand(2, 4, -1, -1)) != 0) / 0.75
    assert kept.mean().item() == pytest.approx(1, abs=0.02)

    def known(q, k, v):
        return ((q @ k.mT / 4).softmax(-1) * kept) @ v

    explain(reset=True)
    torch.manual_seed(1)
    actual, saved = run(compiled, (q, k, v), trains=True)
    assert_close(actual, run(known, (q, k, v), trains=True)[0])
    assert saved == q.numel()
    assert chained_kernels() == 3


@pytest.mark.parametrize("function", [causal, lambda *x: sdpa(*x, is_causal=True)])
def test_masked_tiles_are_skipped(hopper, function):
    q, k, v = halves((1, 2, 64, 32), *[(1, 2, 512, 32)] * 2)
    v[:, :, 256:] = math.nan
    assert fuse(function)(q, k, v).isfinite().all()


@pytest.mark.parametrize(
    ("shared", "dtype", "dynamic"),
    [(4, torch.bfloat16, True), (2, torch.float32, False)],
)
def test_sdpa_trains_in_our_kernels(hopper, shared, dtype, dynamic):
    def function(*inputs):
        return sdpa(*inputs, is_causal=True, enable_gqa=True)

    inputs, options = heads(dtype, shared), {"strict": dtype == torch.float32}
    saved = check(function, *inputs, trains=True, dynamic=dynamic, **options)
    assert saved == inputs[0].numel()
    assert not explain().fallbacks
    assert chained_kernels() == 3


def test_sdpa_gives_zeros_for_a_hidden_row():
    mask = torch.rand(2, 1, 72, TOKENS) < 0.5
    mask[:, :, :3] = False
    inputs = [x.transpose(1, 2).contiguous() for x in heads(torch.float32, queries=72)]

    def function(q, k, v, mask):
        return sdpa(*(x.transpose(1, 2) for x in (q, k, v)), mask, scale=0.3)

    check(function, *inputs, mask, trains=True, strict=True)


@pytest.mark.parametrize("kernel", ["flash", "efficient", "cudnn"])
def test_the_ops_of_a_gpus_kernels_are_rewritten(kernel):
    """They can be traced on the CPU, though ATen could not run them there."""
    op = getattr(torch.ops.aten, f"_scaled_dot_product_{kernel}_attention")
    inputs = heads(torch.float32, queries=72)
    if kernel == "efficient":
        inputs.append(torch.randn(2, 4, 72, TOKENS))

    def function(q, k, v, bias=None):
        more = [] if kernel == "flash" else [bias, True]
        return op(q, k, v, *more, is_causal=True, scale=0.3)[0]

    def reference(q, k, v, bias=0):
        last = TOKENS - 72 if kernel == "flash" else 0
        mask = torch.full((72, TOKENS), -math.inf).triu(last + 1)
        return (q @ k.mT * 0.3 + bias + mask).softmax(-1) @ v

    actual, _ = run(fuse(function, strict=True), inputs, trains=True)
    assert_close(actual, run(reference, inputs, trains=True)[0])


def test_sdpa_stays_with_a_faster_kernel():
    check(lambda *x: sdpa(*x), *heads())
    [(op, _)] = explain().fallbacks
    assert "attention" in op


@pytest.mark.filterwarnings("ignore:flex_attention called without")
@pytest.mark.parametrize("dynamic", [False, True])
def test_flex_attention_stores_no_scores(monkeypatch, dynamic):
    # PyTorch refuses gradients on the CPU, for want of a kernel of its own.
    monkeypatch.setattr(flex, "_validate_device", lambda *_: None)
    slopes, documents = torch.rand(4), torch.arange(TOKENS) // 50

    def is_seen(batch, head, query, key):
        return (documents[query] == documents[key]) & (key < query)

    def modify(score, batch, head, query, key):
        return 5 * torch.tanh(score / 5) + slopes[head] * (key - query)

    mask = flex.create_block_mask(is_seen, None, None, TOKENS, TOKENS, "cpu")

    def function(q, k, v):
        wanted = flex.AuxRequest(lse=True)
        result, more = flex.flex_attention(
            q, k, v, modify, mask, enable_gqa=True, return_aux=wanted
        )
        return result + more.lse.clamp_min(-9).unsqueeze(-1)

    inputs = heads(torch.float32, shared=2)
    assert check(function, *inputs, trains=True, dynamic=dynamic) == inputs[0].numel()
    assert not explain().fallbacks
    assert chained_kernels() == 3


def decode(x, norms, gates, ups, downs):
    for norm, gate, up, down in zip(norms, gates, ups, downs, strict=True):
        x = x + gated_mlp(functional.rms_norm(x, x.shape[1:], norm), gate, up) @ down.T
    return x


@pytest.mark.parametrize("rows", [1, 72])
def test_layers_share_their_programs(hopper, rows):
    def count_compilations(layers):
        shapes = (264,), (272, 264), (272, 264), (264, 272)
        weights = [[w / 16 for w in halves(*[shape] * layers)] for shape in shapes]
        [x], compiled = halves((rows, 264)), fuse(decode, dynamic=False)
        count = counted("compilations", lambda: compiled(x, *weights))
        assert_close(compiled(x, *weights), decode(x, *weights), rtol=0.02, atol=0.02)
        # The norm, the gated pair, and the last product with its residual.
        if rows == 1:
            assert counted("launches", lambda: compiled(x, *weights)) <= 3 * layers
        return count

    count_compilations(2)
    assert count_compilations(4) == 0
    assert not explain().fallbacks
