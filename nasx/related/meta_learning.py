"""`nasx meta`: ARUBA over several data sets, or the groups of one."""

from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from rich.console import Console
from safetensors.torch import save_file
from torch.utils._pytree import tree_map_only

from nasx.core.errors import NasxError
from nasx.core.files import staged
from nasx.core.settings import Settings
from nasx.pipeline.folder import RunFolder
from nasx.pipeline.request import nested
from nasx.pipeline.result import Run
from nasx.related.aruba import Aruba, Rates, TaskUpdate
from nasx.related.groups import Groups
from nasx.related.local import state_of
from nasx.related.privacy import Privacy
from nasx.spaces.dash import whole_mixture
from nasx.tasks.split import Split


class MetaSettings(Settings):
    rounds: PositiveInt = 500
    tasks: PositiveInt = 1
    """How many take part in a round."""
    steps: PositiveInt = 8
    batch_size: PositiveInt = 16
    outer: Literal["reptile", "fedavg"] = "reptile"
    rates: Rates = "coordinates"
    lr: PositiveFloat = 0.05
    zeta: PositiveFloat = 1.0
    p: PositiveFloat = 1.0
    privacy: Privacy | None = None


def meta(data: Any, *, out: str | Path, quiet: bool = False, **settings: Any) -> Run:
    """Learn a start and step sizes for `nasx.run(new, start={"run": out})`. `data` has groups, or is a list."""
    values = nested(settings)
    own, folder = MetaSettings.parse(values.pop("meta", {}), "meta."), RunFolder(Path(out))
    groups = Groups.of(data, values, own, private=own.privacy is not None)
    space, network = groups.config.space, groups.model.network
    if space.given is None and not getattr(space, "normalized", False):
        raise NasxError("nasx meta takes the space dash with normalized candidates, the space none, or a given cell.")
    with folder.locked():
        if not groups.is_done(folder):
            aruba = _learn(groups, own, folder, Console(quiet=quiet))
            network.load_state_dict(aruba.start)
            with staged(folder.rates) as draft:
                save_file(
                    {f"{key}/{name}": value.cpu() for key in "bg" for name, value in getattr(aruba, key).items()}, draft
                )
            groups.finish(folder, space.given or whole_mixture(network) or {})
    return Run(folder, trust=True)


def _learn(groups: Groups, own: MetaSettings, folder: RunFolder, console: Console) -> Aruba:
    network, tasks = groups.model.network, list(groups.splits.values())
    aruba = Aruba(network, own.lr, own.zeta, own.p, own.rates)
    random = np.random.default_rng(groups.config.seed)
    schedule = [random.permutation(len(tasks))[: own.tasks] for _ in range(own.rounds)]

    def adapt(task: Split) -> TaskUpdate:
        size, weight = min(own.batch_size, len(task)), len(task) if own.outer == "fedavg" else 1
        if own.privacy is None:
            batches = (groups.batch(task, torch.randperm(len(task))[:size].numpy()) for _ in range(own.steps))
            return aruba.adapt(network, batches, groups.loss, weight)
        optimizer = aruba.optimizer(network)
        own.privacy.descend(network, optimizer, partial(groups.batch, task), len(task), size, own.steps, groups.loss)
        return TaskUpdate(state_of(network), optimizer.squares, weight)

    def restore(state: dict[str, Any]) -> None:
        aruba.load_state_dict(tree_map_only(torch.Tensor, lambda value: value.to(groups.bench.device), state))

    for number in groups.rounds(folder, own.rounds, aruba.state_dict, restore, console):
        updates = [adapt(tasks[index]) for index in schedule[number]]
        if not all(value.isfinite().all() for update in updates for value in update.state.values()):
            raise NasxError(f"A task diverged in round {number + 1}. Run again with another --out and a lower meta.lr.")
        aruba.update(updates, 1 if own.outer == "fedavg" else 1 - number / own.rounds)
    if own.privacy:
        visits = np.bincount(np.concatenate(schedule), minlength=len(tasks))
        epsilon = max(
            own.privacy.epsilon(len(task), own.batch_size, int(n) * own.steps)
            for task, n in zip(tasks, visits, strict=True)
        )
        groups.record.learned = {"epsilon": epsilon, "delta": own.privacy.delta}
    return aruba
