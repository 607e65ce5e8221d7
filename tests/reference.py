"""Slow, obvious forms of what nasx computes quickly."""

import numpy as np
import torch
import torch.nn.functional as F

CONV = {1: F.conv1d, 2: F.conv2d, 3: F.conv3d}
NUMPY_MODES = {"circular": "wrap", "reflect": "reflect", "replicate": "edge"}


def pad(x, padding, mode):
    """Padding of any length, by NumPy's rules. Negative amounts crop."""
    for dim, (before, after) in enumerate(padding, 2):
        grow = (max(before, 0), max(after, 0))
        if mode == "zeros":
            x = F.pad(x.movedim(dim, -1), grow).movedim(-1, dim)
        else:
            positions = np.pad(np.arange(x.shape[dim]), grow, NUMPY_MODES[mode])
            x = x.index_select(dim, torch.tensor(positions, device=x.device))
        x = x.narrow(dim, grow[0] - before, x.shape[dim] - sum(grow) + before + after)
    return x


def conv(x, weight, geometry):
    padded = pad(x, geometry.padding, geometry.padding_mode)
    return CONV[geometry.dims](padded, weight, None, geometry.stride, 0, geometry.dilation, geometry.groups)


def mixed_results(layer, x):
    """Equation 10.7, one convolution at a time."""
    shares = layer.choice.probabilities()
    y = sum(shares[i] * conv(x, layer.weight_of(i), kernel) for i, kernel in enumerate(layer.kernels))
    return y if layer.bias is None else y + layer.bias.view(-1, *[1] * (x.dim() - 2))


def assert_same_values_and_gradients(actual, expected, inputs, tolerance=1e-9):
    torch.testing.assert_close(actual, expected, atol=tolerance, rtol=tolerance)
    direction = torch.randn_like(expected)
    ours, theirs = (
        torch.autograd.grad(y, inputs, direction, retain_graph=True, materialize_grads=True) for y in (actual, expected)
    )
    torch.testing.assert_close(ours, theirs, atol=tolerance, rtol=tolerance)
