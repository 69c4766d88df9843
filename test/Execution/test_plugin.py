"""The programs of test/Programs, through stock mlir-opt with the plugin."""

import numpy as np
from test_programs import EXAMPLES, each

from checking import upstream

pytestmark = upstream.needed


@each(EXAMPLES)
def test_upstream_runs_what_the_plugin_hands_back(tmp_path, example):
    fused = upstream.with_plugin(example.source, "fuse-fusion-pipeline")
    assert upstream.with_plugin(fused, "fuse-fusion-pipeline") == fused

    source = upstream.with_plugin(fused, "fuse-to-linalg")
    module = upstream.Module(source, tmp_path / "program.so")
    declared, _ = upstream.signature(source, "main")
    arguments = [
        np.load(path)[()] if shape is None else np.load(path)
        for path, (_, shape) in zip(example.inputs, declared, strict=True)
    ]
    example.verify(module.call("main", *arguments))
