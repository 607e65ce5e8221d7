"""The published methods, computed as the thesis describes them, on the weights of nasx's own layers."""

from unittest import mock

import torch
import torch.nn.functional as F
from torch import nn

from nasx.cells import modules, supernet
from nasx.ops.aggregated import AggregatedConv
from nasx.ops.plain import flat
from nasx.ops.xd.layer import XD
from nasx.ops.zero import Zero
from nasx.surgery.sites import clone, swap


class PublishedDash(nn.Module):
    """Equation 10.9: dilate by Kronecker products, add the kernels on the widest footprint, and convolve by FFT."""

    def __init__(self, layer):
        super().__init__()
        self.kernels = nn.ParameterList(
            layer.weight_of(i).detach().contiguous().clone() for i in range(len(layer.candidates))
        )
        self.candidates, self.choice, self.bias = layer.candidates, layer.choice, layer.bias
        self.widest = max(layer.candidates, key=lambda kernel: kernel.extent)

    def forward(self, x):
        widest, space = self.widest, tuple(range(2, x.dim()))
        footprint = sum(
            share * self._spread(*pair)
            for share, *pair in zip(self.choice(), self.kernels, self.candidates, strict=True)
        )
        x = F.pad(x, flat(widest.padding))
        spectrum, response = torch.fft.rfftn(x, dim=space), torch.fft.rfftn(footprint, x.shape[2:], space).conj()
        product = (
            spectrum * response[:, 0] if widest.groups > 1 else torch.einsum("bc...,oc...->bo...", spectrum, response)
        )
        kept = (
            slice(0, n - extent, stride)
            for n, extent, stride in zip(x.shape[2:], widest.extent, widest.stride, strict=True)
        )
        y = torch.fft.irfftn(product, x.shape[2:], space)[:, :, *kept]
        return y if self.bias is None else y + self.bias.view(-1, *[1] * len(space))

    def _spread(self, weight, kernel):
        impulse = weight.new_zeros(kernel.dilation)
        impulse.view(-1)[0] = 1
        axes = zip(self.widest.padding, kernel.padding, kernel.dilation, strict=True)
        return F.pad(torch.kron(weight, impulse), flat([(a - c, b - d - step + 1) for (a, b), (c, d), step in axes]))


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
        x, partial = edge.source.value, edge.source.partial
        part, rest = x[:, : x.shape[1] // partial], x[:, x.shape[1] // partial :]
        strided = part[:, :, *[slice(None, None, edge.stride)] * (x.dim() - 2)]
        y = 0 * strided
        for index, (operation, share) in enumerate(zip(edge.operations, edge.shares, strict=True)):
            runs = edge.drawn in (None, index)
            y = y + (share * operation(strided if isinstance(operation, Zero) else part) if runs else share)
        if partial > 1:
            pool = F.max_pool1d if x.dim() == 3 else F.max_pool2d
            y = F.channel_shuffle(torch.cat([y, pool(rest, edge.stride, ceil_mode=True)], 1).contiguous(), partial)
        total = total + (y if edge.weight is None else edge.weight * y)
    return total


class PlainCells(nn.Module):
    def __init__(self, network):
        super().__init__()
        self.network = network.to(memory_format=torch.contiguous_format)

    def forward(self, x):
        with mock.patch.object(modules, "mix", plain_mix), mock.patch.object(supernet, "densely", lambda x: x):
            return self.network(x)


def baseline_of(model):
    model = clone(model)
    if isinstance(model, supernet.CellSupernet):
        return PlainCells(model)
    forms = {AggregatedConv: PublishedDash, XD: FrozenXD}
    return swap(model, {layer: forms[type(layer)](layer) for layer in model.modules() if type(layer) in forms})
