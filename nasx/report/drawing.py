"""The network, drawn a convolution at a time with its taps and its receptive field."""

from html import escape

import torch
from torch import nn

from nasx.core.signature import Signature
from nasx.ops.geometry import CONVS, Conv
from nasx.surgery.sites import observe

_MOST_LAYERS, _CELL = 80, 7


def layer_rows(network: nn.Module, signature: Signature) -> list[list[str]]:
    """Cells of HTML. The receptive field is that of the layers taken one after another, in steps of the input."""
    example = torch.zeros(2, signature.channels, *signature.size)
    rows, field = [], [1.0] * signature.dims
    for site in observe(network, example, tuple(CONVS.values())):
        conv = site.module
        assert isinstance(conv, Conv)
        if not site.shapes or max(conv.kernel_size) == 1 or len(conv.kernel_size) != signature.dims:
            continue
        padded = site.size(signature.dims)
        # A layer of its own may have padded the input, and the output's size shows by how much.
        size = [
            n + 2 * p - d * (k - 1) if isinstance(p, int) else n
            for n, p, d, k in zip(padded, conv.padding, conv.dilation, conv.kernel_size, strict=False)
        ]
        axes = zip(field, conv.kernel_size, conv.dilation, signature.size, size, strict=True)
        field = [reach + d * (k - 1) * max(1, whole / n) for reach, k, d, whole, n in axes]
        covered = min(1, max(reach / whole for reach, whole in zip(field, signature.size, strict=True)))
        bar = f'<span class="bar"><span style="width:{covered:.0%}"></span></span> '
        rows.append(
            [
                f"<code>{escape(site.path)}</code>",
                f"{conv.out_channels} at {_sizes(size)}",
                f"{_sizes(conv.kernel_size)}, dilation {_sizes(conv.dilation)}",
                _taps(conv),
                bar + ("all" if covered == 1 else _sizes([round(reach) for reach in field])),
            ]
        )
    return rows[:_MOST_LAYERS]


def _sizes(values: tuple[int, ...] | list[int]) -> str:
    return " &times; ".join(map(str, values))


def _taps(conv: Conv) -> str:
    """A dot for each tap, as dark as its weights are large. A third axis is summed."""
    strength = conv.weight.detach().square().sum((0, 1))
    strength = torch.atleast_2d(strength.sum(0) if strength.dim() == 3 else strength).sqrt()
    down, across = (1, *conv.dilation)[-2:]
    height, width = (len(strength) - 1) * down + 1, (strength.shape[1] - 1) * across + 1
    cell = min(_CELL, 220 / width, 64 / height)
    radius = min(2.6, max(1, cell * across / 2))
    dots = "".join(
        f'<circle cx="{3 + column * across * cell:.1f}" cy="{3 + row * down * cell:.1f}" r="{radius:.1f}" '
        f'opacity="{0.15 + 0.85 * strength[row, column] / strength.max():.2f}"/>'
        for row, column in strength.nonzero().tolist()
    )
    return f'<svg class="taps" width="{6 + (width - 1) * cell:.0f}" height="{6 + (height - 1) * cell:.0f}">{dots}</svg>'
