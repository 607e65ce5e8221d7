"""A linear model, which on few samples of a spectrum is often better than any network."""

import math

import torch
from torch import Tensor, nn

from nasx.backbones.backbone import Backbone
from nasx.backbones.parts import chain
from nasx.core.errors import NasxError
from nasx.core.signature import Signature


class Linear(Backbone):
    def layers(self, signature: Signature) -> nn.Module:
        if signature.dense:
            raise NasxError("The backbone linear needs a task with one target for each sample.")
        features = signature.channels * math.prod(signature.size)
        return chain(
            features=_Centred(features), dropout=nn.Dropout(self.dropout), head=nn.Linear(features, signature.outputs)
        )


class _Centred(nn.Module):
    """In float32, the shape that all samples share would drown what large weights make of their differences."""

    mean: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(features))

    def forward(self, x: Tensor) -> Tensor:
        return x.flatten(1) - self.mean
