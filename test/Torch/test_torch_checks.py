"""What eager mode refuses is refused."""

import pytest
import torch
from calling import check, fuse
from torch.nn import functional

from mlir_fuse.torch import explain


@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (lambda x: x.masked_fill(x > 0, -1e9), torch.float16),
        (lambda x: x.clamp(max=1e9), torch.float16),
        (lambda x: torch.full_like(x, 1e5), torch.float16),
        (lambda x: x.select_scatter(x[0], 0, 3), torch.float32),
        (lambda x: x.slice_scatter(x[:1], 0, 0, 2), torch.float32),
        (lambda x: functional.celu(x, 0.0), torch.float32),
        (lambda x: functional.layer_norm(x, [4], x[0].double()), torch.float32),
        (lambda x: x.softmax(0), torch.int32),
        (lambda x: functional.nll_loss(x, x[:, 0].int()), torch.float32),
        (lambda x: functional.one_hot(x * 3, 3), torch.int64),
        (lambda x: functional.one_hot(-x, num_classes=3), torch.int64),
        (lambda x: x // 0, torch.int32),
        (lambda x: x.argmax(), torch.bool),
    ],
)
def test_a_bad_call_raises(function, dtype):
    x = torch.ones(3, 4, dtype=dtype)
    for call in [function, fuse(function)]:
        with pytest.raises((IndexError, RuntimeError)):
            call(x)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_checked_one_hot_fuses(dynamic):
    def function(x):
        return functional.one_hot(x, x.size(1))

    check(function, torch.randint(5, (3, 5)), dynamic=dynamic)
    # Newer versions of PyTorch trace an assertion of their own.
    assert {op for op, _ in explain().fallbacks} <= {"aten._assert_async.msg"}


def test_a_cross_entropy_takes_only_probabilities():
    def loss(x, target):
        return functional.binary_cross_entropy(x, target, target + 1)

    good = torch.tensor([0.0, 0.5, 1.0])
    check(loss, good, good.flip(0), strict=True)
    compiled = fuse(loss)
    for value in [255, -0.1, torch.nan]:
        bad = torch.tensor([0.2, value, 0.9])
        with pytest.raises(RuntimeError, match="of input should be between 0 and 1"):
            compiled(bad, good)
        with pytest.raises(RuntimeError, match="of target should be between 0 and 1"):
            compiled(good, bad)


@pytest.mark.parametrize("divide", [torch.floor_divide, torch.fmod])
def test_an_integer_is_not_divided_by_zero(divide):
    compiled, x = fuse(lambda x, y: divide(x, y), strict=True), torch.arange(1, 38)
    assert compiled(x * 5, x).equal(divide(x * 5, x))
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        compiled(x, x - 20)
