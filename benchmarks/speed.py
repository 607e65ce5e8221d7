"""Time a forward and backward pass beside the baseline: python benchmarks/speed.py [PREFIX ...] [--device cuda]

Prints a Markdown table. The two models take turns in one process, and the median of the rounds after the first counts.
"""

import argparse
import logging
import statistics
import time
from functools import partial

import torch
from baselines import baseline_of

import nasx
from nasx.backbones.catalog import parse_backbone
from nasx.core.signature import Signature
from nasx.ops.geometry import CONVS


def backbone(x, settings, dense=False):
    return parse_backbone(settings).network(Signature(x.shape[1], tuple(x.shape[2:]), 10, dense)).to(x.device)


def dash(settings, x, depthwise=False, dense=False):
    supernet = nasx.convert(backbone(x, settings, dense), x, depthwise=depthwise)
    return baseline_of(supernet), supernet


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


WRN, WIDE_1D = {"pool": 1}, {"name": "wrn1d", "width": 64, "causal": False}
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


def one_pass(model, x):
    model.zero_grad()
    began = time.perf_counter()
    model(x).sum().backward()
    if x.is_cuda:
        torch.cuda.synchronize()
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefixes", nargs="*", default=[""])
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    logging.getLogger("nasx").setLevel(logging.ERROR)
    print("| Model | Input | Baseline, ms | nasx, ms | Ratio |\n|---|---|---|---|---|")
    for name, (shape, make) in ROWS.items():
        if name.startswith(tuple(options.prefixes)):
            x = torch.randn(shape, device=options.device)
            pair = make(x)
            _, *rounds = ([one_pass(model, x) for model in pair] for _ in range(16 if x.is_cuda else 4))
            theirs, ours = (1000 * statistics.median(column) for column in zip(*rounds, strict=True))
            print(
                f"| {name} | {' x '.join(map(str, shape))} | {theirs:.0f} | {ours:.0f} | {theirs / ours:.1f}x |",
                flush=True,
            )


if __name__ == "__main__":
    main()
