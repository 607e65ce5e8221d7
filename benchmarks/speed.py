"""Time a forward and backward pass beside the baseline: python benchmarks/speed.py [PREFIX ...] [--device cuda]

Prints a Markdown table. The prefixes pick rows: dash, retrain, xd, cells, shapes and growth.
"""

import argparse
import logging
from functools import partial

import torch
from baselines import Eager, baseline_of, unaccelerated
from measuring import measure, print_header, print_row

import nasx
from nasx.backbones.catalog import parse_backbone
from nasx.core.signature import Signature
from nasx.ops.geometry import CONVS


def backbone(x, settings, dense=False):
    return parse_backbone(settings).network(Signature(x.shape[1], tuple(x.shape[2:]), 10, dense)).to(x.device)


def both_ways(model, x, **settings):
    return baseline_of(unaccelerated(model, x, **settings)), nasx.convert(model, x, **settings)


def dash(settings, x, depthwise=False, dense=False):
    return both_ways(backbone(x, settings, dense), x, depthwise=depthwise)


def retrain(settings, size, dilation, x, dense=False):
    model = backbone(x, settings, dense)
    layers = {
        path: {"kernel_size": size, "dilation": dilation} for path in nasx.derive(nasx.convert(model, x))["layers"]
    }
    network = nasx.build({"space": "dash", "layers": layers}, model, x)
    return network, nasx.accelerate(network, x)


def xd(size, depth, mode, x):
    conv = CONVS[x.dim() - 2](x.shape[1], x.shape[1], size, padding=size // 2, padding_mode=mode, bias=False)
    layer = nasx.convert(conv.to(x.device), x.requires_grad_(), space="xd", depth=depth)
    return baseline_of(layer), layer


def cells(space, x, **settings):
    supernet = nasx.supernet(space, x, outputs=10, **settings)
    return baseline_of(supernet), supernet


WRN, WIDE_1D = {"name": "wrn", "pool": 1}, {"name": "wrn1d", "width": 64, "causal": False}
ROWS = {
    "dash, 1D WRN, short": ((256, 1, 46), partial(dash, WIDE_1D)),
    "dash, 1D WRN, long": ((32, 4, 1000), partial(dash, WIDE_1D)),
    "dash, 1D WRN, long, depthwise": ((32, 4, 1000), partial(dash, WIDE_1D, depthwise=True)),
    "dash, WRN-16-1, depthwise": ((16, 3, 32, 32), partial(dash, WRN, depthwise=True)),
    "retrain, 1D WRN, size 19, dilation 3": ((32, 4, 1000), partial(retrain, WIDE_1D, 19, 3)),
    "retrain, dense WRN-16-1, size 9, dilation 7": ((4, 3, 85, 85), partial(retrain, WRN, 9, 7, dense=True)),
    "xd, size 3, depth 3": ((128, 16, 32, 32), partial(xd, 3, 3, "circular")),
    "xd, size 13": ((20, 32, 85, 85), partial(xd, 13, 1, "zeros")),
    "xd, size 17": ((20, 64, 1024), partial(xd, 17, 1, "circular")),
    "cells, NAS-Bench-201": ((64, 3, 32, 32), partial(cells, "nb201")),
    "cells, DARTS": ((16, 3, 32, 32), partial(cells, "darts", partial=1, edge_weights=False)),
    "cells, PC-DARTS": ((32, 3, 32, 32), partial(cells, "darts")),
}


def plain(x):
    """Three convolutions as wide as the input, for shapes that no backbone has."""
    conv, width = CONVS[x.dim() - 2], x.shape[1]
    return torch.nn.Sequential(
        *(layer for _ in range(3) for layer in (conv(width, width, 3, padding=1), torch.nn.ReLU()))
    )


def searched(x):
    return both_ways(plain(x).to(x.device), x, **({"dilations": [1, 3, 7]} if x.dim() == 4 else {}))


def retrained(x):
    kernels = {3: [(19, 1), (11, 7), (3, 1)], 4: [(9, 1), (5, 7), (3, 1)], 5: [(5, 1), (3, 3), (3, 1)]}[x.dim()]
    layers = {str(2 * i): {"kernel_size": k, "dilation": d} for i, (k, d) in enumerate(kernels)}
    network = nasx.build({"space": "dash", "layers": layers}, plain(x).to(x.device), x)
    return network, nasx.accelerate(network, x)


SHAPES = {
    "prime length": (16, 32, 997),
    "unequal axes": (8, 16, 23, 101),
    "3D": (2, 8, 13, 17, 19),
    "batch 1": (1, 32, 500),
    "batch 1, 2D": (1, 16, 47, 47),
    "batch 1024": (1024, 16, 61),
    "width 4": (32, 4, 2003),
    "width 256": (8, 256, 127),
    "length 16,000": (4, 16, 16000),
}
GROWTH = {"start": (16, 32, 1000), "10x length": (16, 32, 10000), "10x samples": (160, 32, 1000)}
for title, shapes in {"shapes": SHAPES, "growth": GROWTH}.items():
    for stage, make in {"search": searched, "retrain": retrained}.items():
        ROWS |= {f"{title}, {stage}, {name}": (shape, make) for name, shape in shapes.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", default=[""])
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    logging.getLogger("nasx").setLevel(logging.ERROR)
    gpu = options.device != "cpu"
    memory = "Baseline, MB", "nasx, MB"
    print_header("Model", "Input", "Baseline, ms", "nasx, ms", "Ratio", *memory, *["Without replays, ms"] * gpu)
    for name, (shape, make) in ROWS.items():
        if name.startswith(tuple(options.prefixes)):
            x = torch.randn(shape, device=options.device)
            models = make(x)
            theirs, ours, *launched = measure([*models, *[Eager(models[1])] * gpu], x)
            times = f"{theirs.ms:.1f}", f"{ours.ms:.1f}", f"{theirs.ms / ours.ms:.1f}x"
            more = (f"{cost.ms:.1f}" for cost in launched)
            print_row(name, " x ".join(map(str, shape)), *times, theirs.megabytes, ours.megabytes, *more)


if __name__ == "__main__":
    main()
