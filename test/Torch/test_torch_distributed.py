"""Data-parallel training on two processes that share one kernel cache."""

import os
import subprocess
import sys
from pathlib import Path

import torch
from torch import distributed, nn

import mlir_fuse
import mlir_fuse.torch

RANKS = 2


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(8, 24), nn.LayerNorm(24), nn.GELU())
        self.last = nn.Linear(24, 5)

    def forward(self, x, labels):
        return nn.functional.cross_entropy(self.last(self.hidden(x)), labels)


def train(wrap, rows):
    torch.manual_seed(0)
    model = Classifier()
    optimizer, call = torch.optim.SGD(model.parameters(), lr=0.5), wrap(model)
    for _ in range(3):
        x, labels = torch.randn(12, 8)[rows], torch.randint(5, (12,))[rows]
        optimizer.zero_grad()
        call(x, labels).backward()
        optimizer.step()
    return model.state_dict()


def run_rank(rank, folder):
    distributed.init_process_group(
        "gloo", init_method=f"file://{folder}/store", rank=rank, world_size=RANKS
    )

    def wrap(model):
        return torch.compile(nn.parallel.DistributedDataParallel(model), backend="fuse")

    weights = train(wrap, slice(rank, None, RANKS))
    torch.save((weights, mlir_fuse.stats()), f"{folder}/{rank}.pt")
    distributed.destroy_process_group()


def test_two_processes_match_one(tmp_path):
    environment = os.environ | {
        "FUSE_CACHE_DIR": str(tmp_path / "cache"),
        "GLOO_SOCKET_IFNAME": "lo",
        "PYTHONPATH": str(Path(mlir_fuse.__file__).parents[1]),
    }
    ranks = [
        subprocess.Popen(
            [sys.executable, __file__, str(rank), tmp_path], env=environment
        )
        for rank in range(RANKS)
    ]
    try:
        assert [rank.wait(timeout=600) for rank in ranks] == [0] * RANKS
    finally:
        for rank in ranks:
            rank.kill()

    expected = train(lambda model: model, slice(None))
    for rank in range(RANKS):
        weights, stats = torch.load(tmp_path / f"{rank}.pt")
        torch.testing.assert_close(weights, expected)
        assert stats["launches"] and stats["compilations"] + stats["cache_hits"]


if __name__ == "__main__":
    run_rank(int(sys.argv[1]), sys.argv[2])
