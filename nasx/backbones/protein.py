"""The ResNet that PDNET (Adhikari, 2020) predicts distances between residues with."""

from pydantic import PositiveInt
from torch import nn

from nasx.backbones.backbone import Backbone, Dropout
from nasx.backbones.parts import Residual, chain, conv, head, norm
from nasx.core.signature import Signature


class ProteinResNet(Backbone):
    """Its depth is 2 * blocks + 2. With `dilated`, the second convolutions' dilations cycle through 1, 2 and 4.

    PDNET's last ReLU is left out, as targets here are standardised.
    """

    blocks: PositiveInt = 8
    width: PositiveInt = 16
    dilated: bool = False
    dropout: Dropout = 0.3

    def layers(self, signature: Signature) -> nn.Module:
        dims, width = signature.dims, self.width

        def activated(channels: int, layer: nn.Module) -> nn.Module:
            return chain(norm=norm(signature, channels), relu=nn.ReLU(), conv=layer)

        blocks = nn.Sequential()
        for index in range(self.blocks):
            second = conv(dims, width, width, 3, dilation=2 ** (index % 3) if self.dilated else 1)
            first = activated(width, conv(dims, width, width, 3))
            blocks.append(Residual(chain(first=first, dropout=nn.Dropout(self.dropout), relu=nn.ReLU(), second=second)))
        last = conv(dims, width, signature.outputs, 3) if signature.dense else head(signature, width)
        stem = activated(signature.channels, conv(dims, signature.channels, width, 1))
        return chain(stem=stem, blocks=blocks, head=activated(width, last))
