"""Calling a function through the back end, and comparing with eager mode."""

import copy

import torch
from torch.testing import assert_close

import mlir_fuse.torch


def fuse(function, *, dynamic=None, **options):
    return torch.compile(
        function, backend="fuse", fullgraph=True, dynamic=dynamic, options=options
    )


def check(function, *inputs, **options):
    """Results, their strides and the arguments afterwards all match eager's."""
    theirs = copy.deepcopy(inputs)
    actual = fuse(function, **options)(*inputs)
    assert_close(actual, function(*theirs), check_stride=True)
    assert_close(inputs, theirs)
    return actual


def counted(counter, action):
    before = mlir_fuse.stats()[counter]
    action()
    return mlir_fuse.stats()[counter] - before
