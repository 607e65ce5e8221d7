"""The wide residual network of Zagoruyko and Komodakis (2016), for 1, 2 or 3 axes."""

import math
from typing import Annotated

from pydantic import Field, PositiveInt, field_validator
from torch import nn

from nasx.backbones.backbone import Backbone
from nasx.backbones.parts import MAX_POOLS, Residual, chain, conv, head, norm
from nasx.core.signature import Signature
from nasx.ops.geometry import Conv

_LONGEST_AXIS = {1: 256, 2: 64, 3: 32}


class Wrn(Backbone):
    """WRN-`depth`-`widen`. `pool` shrinks the input after the stem; by default, only a large one."""

    depth: Annotated[int, Field(ge=10)] = 16
    widen: PositiveInt = 1
    pool: PositiveInt | None = None

    @field_validator("depth")
    @classmethod
    def _has_whole_blocks(cls, depth: int) -> int:
        if depth % 6 != 4:
            raise ValueError("a WRN's depth is 10, 16, 22, 28 and so on")
        return depth

    def layers(self, signature: Signature) -> nn.Module:
        layers = {"stem": conv(signature.dims, signature.channels, 16, 3, causal=signature.causal)}
        pool = tuple(min(self.pool or -(-n // _LONGEST_AXIS[signature.dims]), n) for n in signature.size)
        if max(pool) > 1 and (self.pool or not signature.dense):
            layers["pool"] = MAX_POOLS[signature.dims](pool, ceil_mode=True)
        channels = 16
        for stage in range(3):
            width, blocks = 16 * self.widen << stage, []
            for block in range((self.depth - 4) // 6):
                stride = 2 if stage and not block and not signature.dense else 1
                blocks.append(self._block(signature, channels, width, stride))
                channels = width
            layers[f"stage{stage + 1}"] = nn.Sequential(*blocks)
        network = chain(**layers, norm=norm(signature, channels), relu=nn.ReLU())
        for layer in network.modules():
            if isinstance(layer, Conv) and layer.bias is not None:
                nn.init.xavier_uniform_(layer.weight, gain=math.sqrt(2))
                nn.init.zeros_(layer.bias)
        network.add_module("head", head(signature, channels))
        return network

    def _block(self, signature: Signature, inputs: int, outputs: int, stride: int) -> nn.Module:
        dims, causal = signature.dims, signature.causal
        body = chain(
            norm1=norm(signature, inputs),
            relu1=nn.ReLU(inplace=True),
            conv1=conv(dims, inputs, outputs, 3, causal=causal),
            dropout=nn.Dropout(self.dropout),
            norm2=norm(signature, outputs),
            relu2=nn.ReLU(inplace=True),
            conv2=conv(dims, outputs, outputs, 3, stride=stride, causal=causal),
        )
        return Residual(
            body, None if inputs == outputs and stride == 1 else conv(dims, inputs, outputs, 1, stride=stride)
        )
