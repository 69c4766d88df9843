"""Streams, graph capture and the allocator. These need PyTorch to see a GPU."""

import pytest
import torch

import mlir_fuse.torch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


def centre(table, rows):
    """It has a temporary, and a kernel that can fault."""
    x = table[rows]
    return x - x.mean(0)


def draw():
    return torch.randn(999, 256).cuda(), torch.randint(999, (20000,)).cuda()


def test_work_goes_to_the_current_stream():
    compiled, (table, rows) = torch.compile(centre, backend="fuse"), draw()
    compiled(table, rows)
    for stream in [torch.cuda.Stream(), torch.cuda.Stream()]:
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(50_000_000)
            table.mul_(2)
            torch.testing.assert_close(compiled(table, rows), centre(table, rows))


def test_a_captured_graph_replays():
    compiled, (table, rows) = torch.compile(centre, backend="fuse"), draw()
    compiled(table, rows)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = compiled(table, rows)
    for _ in range(2):
        table.normal_()
        graph.replay()
        torch.testing.assert_close(result, centre(table, rows))


def test_each_replay_draws_other_numbers():
    dropout = torch.compile(lambda x: torch.dropout(x, 0.5, True), backend="fuse")
    x, graph = torch.ones(999).cuda(), torch.cuda.CUDAGraph()
    torch.manual_seed(1)
    expected = [dropout(x) for _ in range(2)]
    with torch.cuda.graph(graph):
        result = dropout(x)
    torch.manual_seed(1)
    for wanted in expected:
        graph.replay()
        assert result.equal(wanted)
    assert not torch.equal(*expected)


def test_all_memory_is_pytorchs():
    compiled, inputs = torch.compile(centre, backend="fuse"), draw()
    own, held = mlir_fuse.stats()["allocations"], torch.cuda.memory_allocated()
    compiled(*inputs)
    assert mlir_fuse.stats()["allocations"] == own
    assert torch.cuda.memory_allocated() == held


def test_running_out_of_memory_is_pytorchs_error():
    outer = torch.compile(lambda x: x[:, None] * x, backend="fuse", dynamic=True)
    with pytest.raises(torch.OutOfMemoryError):
        outer(torch.ones(1 << 20).cuda())
    assert outer(torch.ones(32).cuda()).sum() == 32 * 32


def test_a_bad_index_is_reported_once():
    compiled, (table, rows) = torch.compile(centre, backend="fuse"), draw()
    with pytest.raises(RuntimeError, match="out of range"):
        compiled(table, rows + 999)
        mlir_fuse.sync()
    torch.testing.assert_close(compiled(table, rows), centre(table, rows))


def test_a_host_scalar_is_an_operand():
    def scale(x, count):
        count += 1
        return x * count.sqrt()

    compiled = torch.compile(scale, backend="fuse", options={"strict": True})
    x, count = torch.randn(64).cuda(), torch.tensor(0.0)
    for step in [1, 2, 3]:
        torch.testing.assert_close(compiled(x, count), x * step**0.5)


@pytest.mark.parametrize("has_bias", [False, True])
def test_a_large_matmul_with_unaligned_rows_is_exact(has_bias):
    sizes = [(2048, 1024), (4099, 1024), (4099,)][: 2 + has_bias]
    inputs = [torch.randint(-2, 3, size).half().cuda() for size in sizes]
    compiled = torch.compile(lambda *x: torch.nn.functional.linear(*x), backend="fuse")
    expected = torch.nn.functional.linear(*inputs)
    torch.testing.assert_close(compiled(*inputs), expected, check_stride=True)
    assert "matmul_in_parts" in str(mlir_fuse.torch.explain())


def test_gradients_under_autocast():
    layers = [torch.nn.Linear(64, 64), torch.nn.LayerNorm(64), torch.nn.GELU()]
    model, x = torch.nn.Sequential(*layers).cuda(), torch.randn(512, 64).cuda()

    def gradients(function):
        with torch.autocast("cuda", torch.bfloat16):
            loss = function(x).square().mean()
        return torch.autograd.grad(loss, model.parameters())

    actual = gradients(torch.compile(model, backend="fuse"))
    torch.testing.assert_close(actual, gradients(model), rtol=2e-2, atol=1e-4)


def replays(action):
    """How many graphs it launches."""
    launches = []
    with pytest.MonkeyPatch.context() as patch:
        replay = torch.cuda.CUDAGraph.replay
        patch.setattr(
            torch.cuda.CUDAGraph, "replay", lambda x: launches.append(replay(x))
        )
        action()
    return len(launches)


@pytest.mark.parametrize("mode", ["reduce-overhead", "max-autotune"])
def test_replay_of_inference_with_a_static_cache(mode):
    def attend(cache, position, key):
        cache.index_copy_(0, position, key * 2)
        return centre(cache, position.expand(9) // 2) + key

    compiled = torch.compile(attend, backend="fuse", mode=mode)
    mine, theirs = (torch.zeros(8, 64).cuda() for _ in range(2))
    torch._dynamo.mark_static_address(mine)

    def step(i):
        inputs = torch.tensor([i]).cuda(), torch.randn(1, 64).cuda()
        torch.testing.assert_close(compiled(mine, *inputs), attend(theirs, *inputs))
        torch.testing.assert_close(mine, theirs)

    assert [replays(lambda i=i: step(i)) for i in range(6)][2:] == [1] * 4


def test_replay_of_a_training_step():
    layers = [torch.nn.Linear(64, 64), torch.nn.LayerNorm(64), torch.nn.GELU()]
    model = torch.nn.Sequential(*layers).cuda()
    compiled = torch.compile(model, backend="fuse", mode="reduce-overhead")

    def step():
        torch.compiler.cudagraph_mark_step_begin()
        x = torch.randn(32, 64).cuda()
        actual, expected = (
            torch.autograd.grad(f(x).square().mean(), model.parameters())
            for f in [compiled, model]
        )
        torch.testing.assert_close(actual, expected)

    assert [replays(step) for _ in range(5)][2:] == [2] * 3


def test_replay_is_left_out_where_the_host_must_branch():
    def function(x):
        return torch.cond(x.sum() > 0, lambda x: x * 2, lambda x: x - 1, [x])

    compiled = torch.compile(function, backend="fuse", mode="reduce-overhead")
    for value, expected in [(1.0, 2.0), (-1.0, -2.0), (3.0, 6.0), (-4.0, -5.0)]:
        assert compiled(torch.tensor([value]).cuda()).item() == expected
