"""The small image classifiers of the XD experiments, for 1, 2 or 3 axes."""

import math

import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from nasx.backbones.backbone import Backbone
from nasx.backbones.parts import MAX_POOLS, Residual, chain, head, norm
from nasx.core.errors import NasxError
from nasx.core.signature import Signature
from nasx.ops.geometry import CONVS


class LeNet(Backbone):
    def layers(self, signature: Signature) -> nn.Module:
        dims, size = signature.dims, [((n - 4) // 2 - 4) // 2 for n in signature.size]
        if min(size) < 1:
            raise NasxError(f"lenet needs 16 or more points on each axis, not {signature.size}.")
        return chain(
            conv1=CONVS[dims](signature.channels, 6, 5),
            relu1=nn.ReLU(),
            pool1=MAX_POOLS[dims](2),
            conv2=CONVS[dims](6, 16, 5),
            relu2=nn.ReLU(),
            pool2=MAX_POOLS[dims](2),
            flatten=nn.Flatten(),
            linear1=nn.Linear(16 * math.prod(size), 120),
            relu3=nn.ReLU(),
            dropout=nn.Dropout(self.dropout),
            linear2=nn.Linear(120, 84),
            relu4=nn.ReLU(),
            head=nn.Linear(84, signature.outputs),
        )


class ResNet(Backbone):
    """He et al.'s network for CIFAR, with shortcuts that have no parameters. Three blocks a stage give ResNet-20."""

    blocks: PositiveInt = 3

    def layers(self, signature: Signature) -> nn.Module:
        def unit(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
            conv = CONVS[signature.dims](inputs, outputs, 3, stride, 1, bias=False)
            nn.init.kaiming_normal_(conv.weight)
            return chain(conv=conv, norm=norm(signature, outputs))

        blocks, inputs = nn.Sequential(), 16
        for width in (16, 32, 64):
            for _ in range(self.blocks):
                stride = 1 if inputs == width or signature.dense else 2
                body = chain(
                    first=unit(inputs, width, stride),
                    relu=nn.ReLU(),
                    dropout=nn.Dropout(self.dropout),
                    second=unit(width, width),
                )
                shortcut = (
                    nn.Identity() if inputs == width else _Subsample(signature.dims, stride, (width - inputs) // 2)
                )
                blocks.append(chain(sum=Residual(body, shortcut), relu=nn.ReLU()))
                inputs = width
        return chain(stem=unit(signature.channels, 16), relu=nn.ReLU(), blocks=blocks, head=head(signature, 64))


class _Subsample(nn.Module):
    def __init__(self, dims: int, stride: int, added: int) -> None:
        super().__init__()
        self.kept, self.padding = (..., *[slice(None, None, stride)] * dims), (*[0, 0] * dims, added, added)

    def forward(self, x: Tensor) -> Tensor:
        return F.pad(x[self.kept], self.padding)  # type: ignore[index]
