"""The published methods, computed as the thesis describes them, on the weights of nasx's own layers."""

from functools import partial
from unittest import mock

import torch
import torch.nn.functional as F
from torch import nn

from nasx.cells import modules, supernet
from nasx.ops.aggregated import AggregatedConv
from nasx.ops.plain import flat
from nasx.ops.replay.recording import eager
from nasx.ops.spatial import CONVOLVE
from nasx.ops.xd.layer import XD
from nasx.ops.zero import Zero
from nasx.spaces import catalog
from nasx.surgery.sites import clone, swap


def _candidates(layer):
    rows = layer.weight.split(layer.tap_counts)
    weights = (own.permute(1, 2, 0).unflatten(2, k.kernel_size) for own, k in zip(rows, layer.kernels, strict=True))
    return zip(layer.choice(), weights, layer.kernels, strict=True)


def _with_bias(layer, y):
    return y if layer.bias is None else y + layer.bias.view(-1, *[1] * (y.dim() - 2))


def _conv(x, weight, kernel, dilation):
    return CONVOLVE[kernel.dims](
        F.pad(x, flat(kernel.padding)), weight, None, kernel.stride, 0, dilation, kernel.groups
    )


def _footprint(layer):
    """The candidates, dilated by Kronecker products and added on the widest one's footprint."""
    widest, total = max(layer.kernels, key=lambda kernel: kernel.extent), 0
    for share, weight, kernel in _candidates(layer):
        impulse = weight.new_zeros(kernel.dilation)
        impulse.view(-1)[0] = 1
        axes = zip(widest.padding, kernel.padding, kernel.dilation, strict=True)
        margins = flat([(a - c, b - d - step + 1) for (a, b), (c, d), step in axes])
        total = total + share * F.pad(torch.kron(weight.contiguous(), impulse), margins)
    return total, widest


def mixed_results(layer, x):
    """Equation 10.7: every candidate by itself."""
    return _with_bias(layer, sum(share * _conv(x, w, k, k.dilation) for share, w, k in _candidates(layer)))


def mixed_weights(layer, x):
    """Equation 10.8: one convolution with the summed kernel."""
    return _with_bias(layer, _conv(x, *_footprint(layer), 1))


def published_dash(layer, x):
    """Equation 10.9: the summed kernel, convolved by FFT."""
    (footprint, widest), space = _footprint(layer), tuple(range(2, x.dim()))
    x = F.pad(x, flat(widest.padding))
    spectrum, response = torch.fft.rfftn(x, dim=space), torch.fft.rfftn(footprint, x.shape[2:], space).conj()
    product = spectrum * response[:, 0] if widest.groups > 1 else torch.einsum("bc...,oc...->bo...", spectrum, response)
    axes = zip(x.shape[2:], widest.extent, widest.stride, strict=True)
    kept = (slice(0, n - extent, stride) for n, extent, stride in axes)
    return _with_bias(layer, torch.fft.irfftn(product, x.shape[2:], space)[:, :, *kept])


class FrozenXD(nn.Module):
    """An XD layer at its start, with K, L and M as complex FFTs: what it costs when no transform is learned."""

    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        layer, space = self.layer, tuple(range(2, x.dim()))
        periods = layer.operation.periods
        first_taps = [int(layer.get_buffer(f"taps{dim}")[:, 0, 0].argmax()) for dim in range(len(space))]
        spectrum, response = (torch.fft.fftn(values, periods, space) for values in (layer.before(x), layer.weight))
        y = torch.fft.ifftn(torch.einsum("bc...,oc...->bo...", spectrum, response.conj()), dim=space).real
        return y.roll(first_taps, space)[:, :, *(slice(0, rows.stop, rows.step) for _, rows in layer.places)]


def plain_mix(edges):
    """Every operation by itself, and every edge shuffled by itself."""
    total = 0
    for edge in edges:
        x, parts = edge.source.value, edge.source.partial
        part, rest = x[:, : x.shape[1] // parts].contiguous(), x[:, x.shape[1] // parts :]
        strided = part[:, :, *[slice(None, None, edge.stride)] * (x.dim() - 2)]
        y = 0 * strided
        for index, (operation, share) in enumerate(zip(edge.operations, edge.shares, strict=True)):
            runs = edge.drawn in (None, index)
            y = y + (share * operation(strided if isinstance(operation, Zero) else part) if runs else share)
        if parts > 1:
            pool = F.max_pool1d if x.dim() == 3 else F.max_pool2d
            y = F.channel_shuffle(torch.cat([y, pool(rest, edge.stride, ceil_mode=True)], 1).contiguous(), parts)
        total = total + (y if edge.weight is None else edge.weight * y)
    return total


class Eager(nn.Module):
    """On a GPU, each kernel is launched by itself."""

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, x):
        with eager():
            return self.network(x)


class PlainCells(Eager):
    def __init__(self, network):
        super().__init__(network.to(memory_format=torch.contiguous_format))

    def forward(self, x):
        with mock.patch.object(modules, "mix", plain_mix), mock.patch.object(supernet, "densely", lambda x: x):
            return super().forward(x)


def unaccelerated(model, x, **settings):
    """A DASH supernet whose other layers are still torch's own."""
    with mock.patch.object(catalog, "accelerated", lambda network, *_: network):
        return catalog.convert(model, x, **settings)


def baseline_of(model, dash=published_dash):
    model = clone(model)
    if isinstance(model, supernet.CellSupernet):
        return PlainCells(model)
    for layer in model.modules():
        if isinstance(layer, AggregatedConv):
            layer.forward = partial(dash, layer)
    return swap(model, {layer: FrozenXD(layer) for layer in model.modules() if isinstance(layer, XD)})
