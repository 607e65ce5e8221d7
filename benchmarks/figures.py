"""The thesis's Figures 10.6 and 10.7 and Table 10.7, with nasx: python benchmarks/figures.py OUT [--device cuda]

Writes two SVG files and their numbers as CSV, and prints the table. Costs are for one forward and backward pass.
"""

import argparse
import csv
import logging
from pathlib import Path

import torch
from baselines import baseline_of, mixed_results, mixed_weights, published_dash, unaccelerated
from matplotlib.figure import Figure
from measuring import measure, print_header, print_row
from speed import backbone

import nasx

BASELINES = {"mixed-results": mixed_results, "mixed-weights": mixed_weights, "published DASH": published_dash}
# Ten classes give the thesis's 1D WRN a width of 16.
WRN_1D = {"name": "wrn1d", "causal": False}
XD_TASKS = {
    "CIFAR-10 (WRN-40-4)": ({"name": "wrn", "depth": 40, "widen": 4}, (3, 32, 32), 128, False),
    "Darcy Flow (Conv4)": ({"name": "pde_cnn"}, (1, 85, 85), 20, True),
    "PSICOV (ResNet-18)": ({"name": "protein_resnet"}, (57, 128, 128), 2, True),
}


def curves(points, batch, device):
    """`points` maps each place on the horizontal axis to a length, kernel sizes and dilations."""
    for place, (length, sizes, dilations) in points.items():
        x = torch.randn(batch, 1, length, device=device)
        model, candidates = backbone(x, WRN_1D), {"kernel_sizes": sizes, "dilations": dilations}
        models = {name: baseline_of(unaccelerated(model, x, **candidates), own) for name, own in BASELINES.items()}
        models["nasx"] = nasx.convert(model, x, **candidates)
        for name, cost in zip(models, measure(models.values(), x), strict=True):
            yield place, name, round(cost.ms, 1), cost.megabytes


def draw(path, rows, label, scale, title):
    with path.with_suffix(".csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([(label, "method", "ms", "MB"), *rows])
    figure = Figure((9, 3.6), layout="constrained")
    for column, (axes, quantity) in enumerate(zip(figure.subplots(1, 2), ("Time, ms", "Peak memory, MB"), strict=True)):
        for name in (*BASELINES, "nasx"):
            own = [row for row in rows if row[1] == name]
            axes.plot([row[0] for row in own], [max(row[2 + column], 1) for row in own], marker="o", label=name)
        axes.set(xlabel=label, ylabel=quantity, xscale=scale, yscale="log")
    figure.axes[0].legend()
    figure.suptitle(title)
    figure.savefig(path.with_suffix(".svg"), metadata={"Date": None})


def xd_table(shrink, device):
    print_header(
        "Task", "Batch", *(f"{name}, {unit}" for unit in ("ms", "MB", "M parameters") for name in ("Conv", "XD"))
    )
    for name, (settings, shape, batch, dense) in XD_TASKS.items():
        x = torch.randn(max(2, batch // shrink), *shape, device=device)
        model = backbone(x, settings, dense)
        models = model, nasx.convert(model, x, space="xd", circular=not dense)
        costs, counts = measure(models, x), [sum(p.numel() for p in own.parameters()) / 1e6 for own in models]
        print_row(
            name, len(x), *(round(c.ms) for c in costs), *(c.megabytes for c in costs), *(f"{n:.3f}" for n in counts)
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    logging.getLogger("nasx").setLevel(logging.ERROR)
    options.out.mkdir(parents=True, exist_ok=True)
    # A CPU takes an eighth of the thesis's batches, or the baselines would need most of an hour.
    shrink = 8 if options.device == "cpu" else 1
    batch, title = 128 // shrink, f"1D WRN, batch {128 // shrink}, {options.device}"
    spaces = {c * c: (1000, range(3, 2 * c + 2, 2), [2**q - 1 for q in range(1, c + 1)]) for c in range(1, 8)}
    lengths = {2**n: (2**n, [3, 5, 7, 9, 11], [1, 3, 7, 15, 31]) for n in range(5, 13)}
    for name, points, label, scale in (("space", spaces, "Operations", "linear"), ("length", lengths, "Length", "log")):
        draw(options.out / f"{name}-{options.device}", list(curves(points, batch, options.device)), label, scale, title)
    xd_table(shrink, options.device)


if __name__ == "__main__":
    main()
