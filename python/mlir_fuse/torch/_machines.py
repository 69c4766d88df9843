"""How fast a device is, and how our products compare with its vendor's.

Only ratios matter, so one description serves all the chips of a kind.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import torch


@dataclass(frozen=True)
class Rate:
    # The vendor's, in operations per second.
    flops: float
    # Our time over the vendor's.
    slowdown: float


@dataclass(frozen=True)
class Machine:
    bytes_per_second: float
    launch_seconds: float
    # A smaller gain is not worth compiling a product for.
    least_gain_seconds: float
    # By the factors' type. Products of other types stay with the vendor.
    rates: Mapping[torch.dtype, Rate]
    # Our operations per second in a convolution that is no tiled product, by type.
    stencil_flops: Mapping[torch.dtype, float]
    # The vendor's convolutions move whole blocks of so many channels.
    channel_block: int = 1
    # What our time is multiplied by if rows are not a multiple of 16 bytes.
    misaligned: float = 1.0
    # Our time over that of a half-precision attention kernel, by a word of its name.
    attention: Mapping[str, float] = field(default_factory=dict)


# On an H200, aligned linear layers took 1.0 to 1.08 of cuBLASLt's time and others up
# to 1.5. Attention took 0.8 to 1.1 of cuDNN's, and its gradient 0.7 to 0.9 of the
# flash kernel's. PyTorch itself ranks the efficient kernel below that one.
HOPPER = Machine(
    bytes_per_second=3e12,
    launch_seconds=2e-6,
    least_gain_seconds=0.0,
    rates={
        torch.float16: Rate(700e12, 1.08),
        torch.bfloat16: Rate(700e12, 1.08),
        torch.float32: Rate(51e12, 1.16),
    },
    # Not measured: the rate of float32 arithmetic outside the matrix units.
    stencil_flops=dict.fromkeys([torch.float16, torch.bfloat16, torch.float32], 51e12),
    misaligned=1.4,
    attention={"cudnn": 1.1, "flash": 0.9, "efficient": 0.9},
)
# With an older generation's matrix instructions, an H100 reached 0.57 of cuBLASLt.
OTHER_GPU = replace(
    HOPPER,
    rates={t: replace(rate, slowdown=1.75) for t, rate in HOPPER.rates.items()},
    attention={},
)
# One core. Some have instructions for half precision, which only the vendor uses.
CPU = Machine(
    bytes_per_second=10e9,
    launch_seconds=0.0,
    least_gain_seconds=1e-3,
    rates={
        torch.float16: Rate(400e9, 8.0),
        torch.bfloat16: Rate(400e9, 8.0),
        torch.float32: Rate(100e9, 1.5),
        torch.float64: Rate(50e9, 1.5),
    },
    # On an EPYC, depthwise layers of 64 channels took 0.5 to 4 times oneDNN's time,
    # and an image of one channel less than a sixteenth.
    stencil_flops={torch.float32: 2.5e9},
    channel_block=16,
)
# How many times as fast the vendor's float32 is if it may use TF32, which we do not.
_TF32_SPEEDUP = 7


def allows_tf32() -> bool:
    return bool(torch.backends.cuda.matmul.fp32_precision == "tf32")


def describe(device: torch.device) -> Machine:
    if device.type != "cuda":
        return CPU
    is_hopper = torch.version.cuda and torch.cuda.get_device_capability(device)[0] == 9
    machine = HOPPER if is_hopper else OTHER_GPU
    if not allows_tf32():
        return machine
    exact = machine.rates[torch.float32]
    cut = Rate(exact.flops * _TF32_SPEEDUP, exact.slowdown * _TF32_SPEEDUP)
    return replace(machine, rates={**machine.rates, torch.float32: cut})
