"""How near each row of speed.py is to the machine's limits: python benchmarks/limits.py [PREFIX ...]

Each operator of a pass is charged the longer of two times: its arithmetic at the best rate of a large matrix product,
and its inputs and outputs at the best rate of a copy. Their sum is the least that these same operators could take.
"""

import logging
import sys
import timeit
from collections import Counter

import torch
from measuring import measure, print_header, print_row
from speed import ROWS
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import flop_registry

from nasx.ops.matmul import multiply


def best_rates():
    """Operations and bytes a second. The copy is of 16 MB, the size of a typical activation."""
    a, b, out = torch.randn(3, 64, 256, 256)
    product, copy = (
        min(timeit.repeat(own, number=1, repeat=30)) for own in (lambda: multiply(a, b, out), lambda: out.copy_(a))
    )
    return 2 * a.numel() * 256 / product, 2 * a.nbytes / copy


class Floor(TorchDispatchMode):
    def __init__(self, rates):
        super().__init__()
        self.rates, self.seconds = rates, Counter()

    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        result = operator(*arguments, **(keywords or {}))
        name = operator.overloadpacket.__name__
        if not operator.is_view and not name.startswith(("empty", "new_empty", "set_", "_unsafe_view")):
            count = flop_registry.get(torch.ops.aten.baddbmm if name == "baddbmm_" else operator.overloadpacket)
            operations = count(*arguments, out_val=result) * (1 + 3 * arguments[0].is_complex()) if count else 0
            tensors = {id(own): own for own in tree_leaves((arguments, result)) if isinstance(own, torch.Tensor)}
            moved = sum(min(own.nbytes, own.untyped_storage().nbytes()) for own in tensors.values())
            times = {"arithmetic": operations / self.rates[0], "memory": moved / self.rates[1]}
            self.seconds[max(times, key=times.get)] += max(times.values())
        return result


def report(name, model, x, rates):
    (cost,) = measure([model], x)
    with Floor(rates) as floor:
        model(x).square().mean().backward()
    parts = [1000 * floor.seconds[kind] for kind in ("arithmetic", "memory")]
    print_row(name, round(cost.ms), *map(round, parts), f"{sum(parts) / cost.ms:.0%}")


def begin():
    logging.getLogger("nasx").setLevel(logging.ERROR)
    rates = best_rates()
    print(f"{rates[0] / 1e9:.0f} GFLOP/s and {rates[1] / 1e9:.0f} GB/s\n")
    print_header("Model", "Measured, ms", "Bound by arithmetic, ms", "Bound by memory, ms", "Of the limit")
    return rates


if __name__ == "__main__":
    rates = begin()
    for name, (shape, make) in ROWS.items():
        if name.startswith(tuple(sys.argv[1:] or ["dash", "retrain", "xd", "cells"])):
            report(name, make(x := torch.randn(shape))[1], x, rates)
