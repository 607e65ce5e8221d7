"""A speed ratio means something only if both sides compute the same thing."""

import pytest
import torch
from baselines import baseline_of, mixed_results, mixed_weights, published_dash
from torch import nn

import nasx


@pytest.mark.parametrize(
    ("conv", "settings"),
    [
        (nn.Conv1d(3, 4, 3, 2, 1), {}),
        (nn.Conv2d(3, 3, 3, 1, 1), {"depthwise": True, "dilations": [1, 3]}),
        (nn.Conv2d(3, 4, 5, 1, 2, bias=False), {"space": "xd"}),
        (nn.Conv1d(3, 4, 5, 1, 2, bias=False, padding_mode="circular"), {"space": "xd"}),
    ],
)
def test_a_baseline_equals_the_layer_that_it_is_timed_beside(conv, settings):
    x = torch.randn(2, 3, *(16, 9)[: len(conv.kernel_size)])
    layer = nasx.convert(conv, x, **settings)
    for method in (mixed_results, mixed_weights, published_dash):
        torch.testing.assert_close(baseline_of(layer, method)(x), layer(x))
