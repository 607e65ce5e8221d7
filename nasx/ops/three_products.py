"""A 1D spectral convolution as real matrix products alone, for short axes.

Gauss's trick makes a complex product from three real ones. Folded into the Fourier bases, it saves a quarter of the
channel mixing, and each product leaves its result in the layout that the next one wants.
"""

import torch
from torch import Tensor

from nasx.ops.fourier import inverse_weights, waves
from nasx.ops.stencil import Axis, Stencil, constant


def three_products(x: Tensor, taps: Tensor, stencil: Stencil) -> Tensor:
    analysis, response, synthesis = _bases(stencil[0], x.dtype, x.device)
    batch, planes = len(x), len(analysis)
    signal = (analysis @ x.flatten(0, 1).T).view(planes, batch, -1)
    filters = (response @ taps.flatten(1)).view(planes, *taps.shape[1:])
    return (torch.bmm(signal, filters.mT).flatten(1).T @ synthesis).unflatten(0, (batch, -1))


@constant
def _bases(axis: Axis, dtype: torch.dtype, device: torch.device) -> tuple[Tensor, ...]:
    """(a + ib)(c + id) = (a + b)c (1 + i) - b(c + d) + a(d - c) i."""
    signal = waves(-torch.arange(axis.size), axis.period, half=True)
    kernel = waves(torch.tensor(axis.offsets), axis.period, half=True)
    back = waves(torch.arange(0, axis.span, axis.stride), axis.period, half=True)
    back *= inverse_weights(axis.period, half=True)[:, None]
    planes = (
        (signal.real + signal.imag, signal.imag, signal.real),
        (kernel.real, kernel.real + kernel.imag, kernel.imag - kernel.real),
        (back.real - back.imag, -back.real, -back.imag),
    )
    return tuple(torch.cat(three).to(device, dtype) for three in planes)
