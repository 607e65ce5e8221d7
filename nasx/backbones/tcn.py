"""The temporal convolutional network of Bai, Kolter and Koltun (2018)."""

from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from nasx.backbones.backbone import Backbone, Dropout
from nasx.backbones.parts import Residual, chain, conv, head, norm
from nasx.core.errors import NasxError
from nasx.core.signature import Signature


class Tcn(Backbone):
    """With `norm` it is DASH's variant: normalised activations, and one weight-norm gain for each layer."""

    blocks: PositiveInt = 8
    width: PositiveInt = 100
    kernel_size: PositiveInt = 7
    dilated: bool = True
    norm: bool = True
    embedding: Dropout | None = None
    """If set, tokens are embedded by the head's own weights, with this much dropout."""
    changes: bool = False
    """Whether it predicts how each input changes, and adds that to it."""

    def is_causal(self, signature: Signature) -> bool:
        return True

    def layers(self, signature: Signature) -> nn.Module:
        self._require_dims(signature, 1)
        blocks, embeds = nn.Sequential(), self.embedding is not None
        if embeds and not (signature.dense and signature.channels == signature.outputs):
            raise NasxError("backbone.embedding needs a next_step task whose inputs are tokens.")
        for index in range(self.blocks):
            inputs, dilation = self.width if index or embeds else signature.channels, 2**index if self.dilated else 1
            body = nn.Sequential(self._unit(signature, inputs, dilation), self._unit(signature, self.width, dilation))
            shortcut = None if inputs == self.width else conv(1, inputs, self.width, 1)
            blocks.append(chain(sum=Residual(body, shortcut), relu=nn.ReLU()))
        last_step = chain(last=_LastStep(), linear=nn.Linear(self.width, signature.outputs))
        read_out = head(signature, self.width) if signature.dense else last_step
        network = chain(
            blocks=blocks,
            norm=norm(signature, self.width) if self.norm else None,
            head=read_out,
        )
        if self.changes:
            if not signature.dense or signature.channels != signature.outputs or embeds:
                raise NasxError("backbone.changes needs a value for each step and channel of the input.")
            for parameter in read_out.parameters():
                parameter.data *= 0.1  # It starts near "no change".
            return Residual(network)
        return network if self.embedding is None else _Embedded(network, self.embedding)

    def _unit(self, signature: Signature, inputs: int, dilation: int) -> nn.Module:
        layer = conv(1, inputs, self.width, self.kernel_size, dilation=dilation, causal=True)
        weight_norm(list(layer.modules())[-1], dim=-1 if self.norm else 0)
        normalise = norm(signature, self.width) if self.norm else None
        return chain(causal=layer, norm=normalise, relu=nn.ReLU(), dropout=nn.Dropout(self.dropout))


class _Embedded(nn.Module):
    def __init__(self, network: nn.Module, dropout: float) -> None:
        super().__init__()
        self.network, self.dropout = network, nn.Dropout(dropout)
        nn.init.normal_(network.get_parameter("head.weight"), std=0.01)

    def forward(self, x: Tensor) -> Tensor:
        words = self.network.head.weight.squeeze(2)  # type: ignore[union-attr, operator]
        return self.network(self.dropout(x.transpose(1, 2) @ words).transpose(1, 2))


class _LastStep(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x[:, :, -1]
