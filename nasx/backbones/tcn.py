"""The temporal convolutional network of Bai, Kolter and Koltun (2018)."""

from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from nasx.backbones.backbone import Backbone
from nasx.backbones.parts import Residual, chain, conv, head, norm
from nasx.core.signature import Signature


class Tcn(Backbone):
    """With `norm` it is DASH's variant: normalised activations, and one weight-norm gain for each layer."""

    blocks: PositiveInt = 8
    width: PositiveInt = 100
    kernel_size: PositiveInt = 7
    dilated: bool = True
    norm: bool = True

    def is_causal(self, signature: Signature) -> bool:
        return True

    def layers(self, signature: Signature) -> nn.Module:
        self._require_dims(signature, 1)
        blocks = nn.Sequential()
        for index in range(self.blocks):
            inputs, dilation = self.width if index else signature.channels, 2**index if self.dilated else 1
            body = nn.Sequential(self._unit(signature, inputs, dilation), self._unit(signature, self.width, dilation))
            shortcut = None if inputs == self.width else conv(1, inputs, self.width, 1)
            blocks.append(chain(sum=Residual(body, shortcut), relu=nn.ReLU()))
        last_step = chain(last=_LastStep(), linear=nn.Linear(self.width, signature.outputs))
        return chain(
            blocks=blocks,
            norm=norm(signature, self.width) if self.norm else None,
            head=head(signature, self.width) if signature.dense else last_step,
        )

    def _unit(self, signature: Signature, inputs: int, dilation: int) -> nn.Module:
        layer = conv(1, inputs, self.width, self.kernel_size, dilation=dilation, causal=True)
        weight_norm(list(layer.modules())[-1], dim=-1 if self.norm else 0)
        normalise = norm(signature, self.width) if self.norm else None
        return chain(causal=layer, norm=normalise, relu=nn.ReLU(), dropout=nn.Dropout(self.dropout))


class _LastStep(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x[:, :, -1]
