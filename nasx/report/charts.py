"""The report's charts, as SVG."""

import io
import itertools
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from nasx.pipeline.folder import Record

Epochs = list[dict[str, Any]]
_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def styled() -> Any:
    return matplotlib.rc_context(_STYLE)


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]


def _grid(count: int, columns: int, height: float) -> tuple[Figure, list[Any]]:
    columns = min(columns, max(count, 2))
    rows = -(-count // columns)
    figure = Figure((9, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def learning_curves(epochs: Epochs, metric: str) -> str:
    stages = {stage: list(own) for stage, own in itertools.groupby(epochs, lambda epoch: epoch["stage"].split()[0])}
    scored = [epoch for epoch in stages.get("train", ()) if epoch.get(f"validation_{metric}") is not None]
    figure, panels = _grid(len(stages) + bool(scored), 3, 2.6)
    for axes, (stage, own) in zip(panels, stages.items(), strict=False):
        for _, training in itertools.groupby(own, lambda epoch: epoch["stage"]):
            points = np.array([(epoch["step"], epoch["loss"]) for epoch in training])
            axes.plot(*points.T, marker="." if len(points) < 20 else None, linewidth=1.2)
        axes.set(title=stage.capitalize(), xlabel="Step", ylabel="Training loss")
    if scored:
        for _, training in itertools.groupby(scored, lambda epoch: epoch["stage"]):
            panels[-1].plot(*np.array([(e["step"], e[f"validation_{metric}"]) for e in training]).T, marker=".")
        panels[-1].set(title="Validation", xlabel="Step", ylabel=metric)
    return _svg(figure)


def search_course(epochs: Epochs, options: dict[str, tuple[str, ...]]) -> str:
    """The entropy, and then each choice's shares, stacked, with the largest named."""
    steps = [epoch["step"] for epoch in epochs]
    if "shares" not in epochs[0]:
        figure, (axes,) = _grid(1, 2, 2.6)
        axes.plot(steps, [epoch["distance"] for epoch in epochs])
        axes.set(xlabel="Step", ylabel="Distance from a convolution")
        return _svg(figure)
    series: dict[str, tuple[np.ndarray, tuple[str, ...] | None]] = {}
    for path in epochs[0]["shares"]:
        shares = np.array([epoch["shares"][path] for epoch in epochs])
        rows = {path: shares} if shares.ndim == 2 else {f"{path} {n}": shares[:, n] for n in range(shares.shape[1])}
        series |= {
            name.replace(".choice", "").replace("choices.", ""): (own, options.get(path)) for name, own in rows.items()
        }
    figure, (first, *panels) = _grid(1 + min(len(series), 39), 4, 1.6)
    first.plot(steps, [epoch["entropy"] for epoch in epochs], color="black", marker="." if len(steps) < 20 else None)
    first.set_title("Mean entropy, nats", fontsize=8)
    for axes, (name, (shares, names)) in zip(panels, series.items(), strict=False):
        start = np.full(shares.shape[1], 1 / shares.shape[1])
        axes.stackplot([0, *steps], np.vstack([start, shares]).T, colors=matplotlib.colormaps["tab20"](np.arange(20)))
        best = int(shares[-1].argmax())
        axes.set_title(f"{name[-34:]}\n{names[best] if names else best}: {shares[-1, best]:.0%}", fontsize=8)
        axes.set(xlim=(0, steps[-1]), ylim=(0, 1), yticks=[])
    return _svg(figure)


def race_chart(record: Record) -> str:
    names, metric = list(record.entrants), record.task.metric
    figure = Figure((9, 0.9 + 0.3 * len(names)), layout="constrained")
    axes = figure.subplots()
    for index, running in enumerate(record.rounds):
        scored = [(names.index(name), trial) for name in running if (trial := record.heat(index, name)).scores]
        places, color = [place + 0.22 * index for place, _ in scored], f"C{index}"
        axes.plot(
            np.array([(trial.scores or {})[metric] for _, trial in scored], float),
            places,
            "o",
            color=color,
            label=f"Round {index + 1}",
        )
        for place, (_, trial) in zip(places, scored, strict=True):
            if trial.assessment and trial.assessment.interval:
                axes.plot(trial.assessment.interval, [place] * 2, color=color, alpha=0.4)
    axes.set_yticks(range(len(names)), [f"{name} (winner)" if name == record.winner else name for name in names])
    axes.set(xlabel=f"Validation {metric}, with its 95% interval", ylim=(len(names) - 0.3, -0.6))
    figure.legend(loc="outside right upper")
    return _svg(figure)


def coefficients(weights: np.ndarray, names: list[str]) -> str:
    """A linear model's, for its first outputs."""
    figure, panels = _grid(min(len(weights), 12), 3, 2.2)
    for axes, own, name in zip(panels, weights, names, strict=False):
        axes.plot(own, linewidth=0.8)
        axes.set(title=name[:40], xlabel="Input", ylabel="Weight")
    return _svg(figure)


def examples(pairs: list[tuple[list[list[float]], list[list[float]]]], dense: bool) -> str:
    true, predicted = (np.array(own) for own in pairs[0])
    if not dense:
        figure, panels = _grid(len(true), 3, 3)
        for index, axes in enumerate(panels):
            axes.plot(true[index], predicted[index], ".", alpha=0.6)
            axes.axline((true[index, 0],) * 2, slope=1, color="grey", linewidth=0.8)
            axes.set(xlabel="True", ylabel="Predicted", title=f"Output {index}" * (len(true) > 1))
        return _svg(figure)
    curves = len(true) <= 4
    figure, panels = _grid(len(pairs) * (1 if curves else 2), 3 if curves else 6, 2.4 if curves else 1.8)
    for index, pair in enumerate(pairs):
        for side, (values, name) in enumerate(zip(pair, ("True", "Predicted"), strict=True)):
            if curves:
                panels[index].plot(values[0], label=name)
                panels[0].legend()
            else:
                panels[2 * index + side].imshow(values, vmin=np.min(pair[0]), vmax=np.max(pair[0]), aspect="auto")
                panels[2 * index + side].set(title=f"{name} {index + 1}", xticks=[], yticks=[])
    return _svg(figure)
