"""The operation that removes a connection."""

from torch import Tensor, nn


class Zero(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x * 0
