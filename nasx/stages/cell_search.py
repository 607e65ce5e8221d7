"""What search does and reports that only cells need."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from nasx.cells import notation
from nasx.cells.graph import Cells
from nasx.cells.supernet import CellSupernet
from nasx.stages.workbench import Workbench
from nasx.surgery.sites import clone
from nasx.tasks.losses import mean_loss

Table = Callable[[Cells], float | None]


def cell_details(supernet: CellSupernet, cells: Cells, table: Table | None) -> dict[str, Any]:
    """A table's accuracy is only ever reported. It is a test score, so it chooses nothing."""
    details = {"cell": notation.write(cells, supernet.graph), "collapsed": bool(supernet.graph.collapse(cells))}
    return details | ({"table_accuracy": table(cells)} if table else {})


def validation_losses(bench: Workbench, supernet: CellSupernet, candidates: list[Cells | None]) -> list[float]:
    """The loss of each candidate with the shared weights. None stands for the mixture.

    BatchNorm uses each batch's statistics, as its running ones are those of the mixture.
    """
    probe, task, split = clone(supernet).eval(), bench.problem.task, bench.problem.validation
    assert isinstance(probe, CellSupernet)
    for module in probe.modules():
        if isinstance(module, torch.nn.modules.batchnorm._BatchNorm):
            module.train()
    batches = np.array_split(np.arange(len(split)), max(1, len(split) // bench.batch_size))

    @torch.no_grad()
    def loss(cells: Cells | None) -> float:
        total = 0.0
        with probe.pinned(cells):
            for x, y in map(split.batch, batches):
                total += len(y) * float(
                    mean_loss(task, probe(bench.preprocessed(x).to(bench.device)), y.to(bench.device))
                )
        return total / len(split)

    return [loss(cells) for cells in candidates]


def conclude(bench: Workbench, supernet: CellSupernet, samples: int) -> tuple[Cells, dict[str, Any]]:
    """The cells that the search found, and what they lose against the mixture."""
    candidates = [supernet.draw() for _ in range(samples)] if supernet.uniform else [supernet.derive()]
    *losses, mixture = validation_losses(bench, supernet, [*candidates, None])
    best = min(range(len(losses)), key=losses.__getitem__)
    return candidates[best], {"mixture_loss": mixture, "discretised_loss": losses[best]}
