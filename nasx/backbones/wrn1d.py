"""The thesis's 1D WRN: the time-series ResNet of Ismail Fawaz et al. (2020)."""

from pydantic import PositiveInt
from torch import nn

from nasx.backbones.backbone import Backbone
from nasx.backbones.parts import Residual, chain, conv, head, norm
from nasx.core.signature import Signature


class Wrn1d(Backbone):
    """By default `width` grows with the number of outputs, as in Section 10.C.5."""

    width: PositiveInt | None = None
    causal: bool = True

    def is_causal(self, signature: Signature) -> bool:
        return self.causal

    def layers(self, signature: Signature) -> nn.Module:
        self._require_dims(signature, 1)
        width = self.width or min(4 ** (signature.outputs // 10 + 1), 64)
        return chain(
            block1=self._block(signature, signature.channels, width),
            block2=self._block(signature, width, 2 * width),
            block3=self._block(signature, 2 * width, 2 * width),
            head=head(signature, 2 * width),
        )

    def _block(self, signature: Signature, inputs: int, outputs: int) -> nn.Module:
        body = nn.Sequential()
        for channels, size in zip((inputs, outputs, outputs), (8, 5, 3), strict=True):
            layer = conv(1, channels, outputs, size, causal=self.causal)
            body.append(
                chain(conv=layer, dropout=nn.Dropout(self.dropout), norm=norm(signature, outputs), relu=nn.ReLU())
            )
        if inputs == outputs:
            return body
        return Residual(body, chain(conv=conv(1, inputs, outputs, 1), norm=norm(signature, outputs)))
