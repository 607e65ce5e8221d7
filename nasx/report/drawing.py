"""The network, drawn a convolution at a time with its taps and its receptive field."""

from collections.abc import Iterator, Sequence
from html import escape

import torch
from torch import Tensor, nn

from nasx.core.signature import Signature
from nasx.ops.aggregated import ConvSum
from nasx.ops.geometry import CONVS, Conv, Geometry
from nasx.surgery.sites import observe

_MOST_LAYERS, _CELL = 80, 7


def layer_rows(network: nn.Module, signature: Signature) -> list[list[str]]:
    """Cells of HTML. The receptive field is that of the layers taken one after another, in steps of the input."""
    rows, field = [], [1.0] * signature.dims
    for path, size, kernels, weights in _layers(network, signature):
        extent = map(max, zip(*(kernel.extent for kernel in kernels), strict=True))
        axes = zip(field, extent, signature.size, size, strict=True)
        field = [reach + own * max(1, whole / n) for reach, own, whole, n in axes]
        covered = min(1, max(reach / whole for reach, whole in zip(field, signature.size, strict=True)))
        bar = f'<span class="bar"><span style="width:{covered:.0%}"></span></span> '
        rows.append(
            [
                f"<code>{escape(path)}</code>",
                f"{kernels[0].out_channels} at {_sizes(size)}",
                " + ".join(f"{_sizes(kernel.kernel_size)}, dilation {_sizes(kernel.dilation)}" for kernel in kernels),
                _taps(kernels, weights),
                bar + ("all" if covered == 1 else _sizes([round(reach) for reach in field])),
            ]
        )
    return rows[:_MOST_LAYERS]


def _layers(
    network: nn.Module, signature: Signature
) -> Iterator[tuple[str, list[int], Sequence[Geometry], list[Tensor]]]:
    """The path, the size of the outputs but for any stride, and the kernels that the layer adds up."""
    example, drawn = torch.zeros(2, signature.channels, *signature.size), set[nn.Module]()
    for site in observe(network, example, (ConvSum, *CONVS.values())):
        convs = [module for module in site.module.modules() if isinstance(module, Conv)]
        kernels = site.module.kernels if isinstance(site.module, ConvSum) else [Geometry.of(convs[0])]
        spatial = any(max(kernel.kernel_size) > 1 and kernel.dims == signature.dims for kernel in kernels)
        if site.shapes and spatial and convs[0] not in drawn:
            drawn.update(convs)
            # A layer of its own may have padded the input, and the output's size shows by how much.
            axes = zip(site.size(signature.dims), kernels[0].padding, kernels[0].extent, strict=True)
            size = [n + sum(padding) - extent for n, padding, extent in axes]
            yield site.path, size, kernels, [conv.weight.detach() for conv in convs]


def _sizes(values: Sequence[int]) -> str:
    return " &times; ".join(map(str, values))


def _taps(kernels: Sequence[Geometry], weights: list[Tensor]) -> str:
    """A dot for each tap, as dark as its weights are large. A third axis is summed."""
    strengths = dict[tuple[int, int], float]()
    for kernel, weight in zip(kernels, weights, strict=True):
        downs, acrosses = ((0,), *kernel.offsets)[-2:]
        strength = weight.square().reshape(-1, len(downs), len(acrosses)).sum(0).sqrt()
        for row, column in strength.nonzero().tolist():
            place = downs[row], acrosses[column]
            strengths[place] = strengths.get(place, 0) + float(strength[row, column])
    if not strengths:
        return ""
    (top, bottom), (left, right) = ((min(axis), max(axis)) for axis in zip(*strengths, strict=True))
    cell, most = min(_CELL, 220 / (right - left + 1), 64 / (bottom - top + 1)), max(strengths.values())
    radius = min(2.6, max(1, cell * min(kernel.dilation[-1] for kernel in kernels) / 2))
    dots = "".join(
        f'<circle cx="{3 + (across - left) * cell:.1f}" cy="{3 + (down - top) * cell:.1f}" r="{radius:.1f}" '
        f'opacity="{0.15 + 0.85 * strength / most:.2f}"/>'
        for (down, across), strength in strengths.items()
    )
    width, height = 6 + (right - left) * cell, 6 + (bottom - top) * cell
    return f'<svg class="taps" width="{width:.0f}" height="{height:.0f}">{dots}</svg>'
