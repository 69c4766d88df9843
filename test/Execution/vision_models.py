"""ResNet-18 and a ViT, and the programs that torch-mlir makes of them.

With torch-mlir installed, running this file writes those into Inputs again.
"""

from pathlib import Path

import torch
from torch import nn

INPUTS = Path(__file__).parent / "Inputs" / "models"
SIDE, CLASSES = 32, 10


def normed(before, after, size, stride):
    convolution = nn.Conv2d(before, after, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after))


class Block(nn.Module):
    def __init__(self, before, after):
        super().__init__()
        stride = after // before
        self.first, self.second = (
            normed(before, after, 3, stride),
            normed(after, after, 3, 1),
        )
        self.skip = normed(before, after, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        return (self.second(self.first(x).relu()) + self.skip(x)).relu()


def resnet18(side):
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    return nn.Sequential(
        *(normed(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)),
        *map(Block, widths, widths[1:]),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, CLASSES)),
    )


class ViT(nn.Module):
    def __init__(self, side, width=192, layers=2):
        super().__init__()
        self.patches = nn.Conv2d(3, width, 16, 16)
        self.token = nn.Parameter(torch.randn(1, 1, width))
        self.positions = nn.Parameter(torch.randn((side // 16) ** 2 + 1, width))
        options = {"activation": "gelu", "batch_first": True, "norm_first": True}
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(width, width // 64, 4 * width, **options)
                for _ in range(layers)
            )
        )
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, CLASSES))

    def forward(self, x):
        x = torch.cat([self.token, self.patches(x).flatten(2).mT], 1)
        return self.head(self.layers(x + self.positions)[:, 0])


MODELS = {"resnet18": resnet18, "vit": ViT}


class Stateless(nn.Module):
    """Takes the weights as arguments, which keeps them out of the program."""

    def __init__(self, name, side=SIDE):
        super().__init__()
        torch.manual_seed(0)
        model = MODELS[name](side).eval()
        state = {k: x for k, x in model.state_dict().items() if x.is_floating_point()}
        for x in state.values():
            if x.ndim == 1:
                x += torch.rand_like(x) / 4
        self.arguments = (torch.randn(1, 3, side, side), *state.values())
        self.call = lambda x, *weights: torch.func.functional_call(
            model, dict(zip(state, weights, strict=True)), x
        )

    def forward(self, *arguments):
        return self.call(*arguments)

    def export(self):
        from torch_mlir import fx

        module = fx.export_and_import(
            self, *self.arguments, output_type="linalg-on-tensors"
        )
        return str(module)


if __name__ == "__main__":
    for name in MODELS:
        (INPUTS / f"{name}.mlir").write_text(Stateless(name).export())
