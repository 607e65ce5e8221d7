"""A fresh network and its trainer, for any stage of a run."""

from dataclasses import dataclass, field, replace

from torch import nn

from nasx.core.errors import NasxError
from nasx.pipeline.config import Config
from nasx.pipeline.plan import Plan
from nasx.spaces.space import Architecture
from nasx.stages.limits import Size, size_of
from nasx.stages.retrain import make_network, plain_trainer, ridge_solver
from nasx.stages.search import make_supernet, search_trainer
from nasx.stages.tune import Candidate, applied
from nasx.stages.workbench import Workbench
from nasx.training.trainer import Trainer

_WIDTHS = ("width", "channels", "widen")


@dataclass(frozen=True)
class Entry:
    """What is to be trained, and with which tuned settings. Without an architecture, it is the config's supernet."""

    config: Config
    architecture: Architecture | None = None
    settings: Candidate = field(default_factory=dict)
    solved: bool = False
    """Whether it is a linear model that is fitted in closed form, in one step."""

    def network(self, bench: Workbench) -> nn.Module:
        backbone = applied(self.settings, self.config.train, self.config.backbone)[1]
        if self.architecture is None:
            return make_supernet(bench, self.config.space, backbone, self.config.search)
        return make_network(bench, self.architecture, backbone)


def make_trainer(plan: Plan, bench: Workbench, stage: str, entry: Entry, steps: int, warm_up: bool = True) -> Trainer:
    """Without `warm_up`, its first steps cost what the later ones do."""
    config, data, search = entry.config, plan.data(stage), entry.config.search
    if entry.solved:
        return ridge_solver(bench, entry.network(bench), config.train.balance, data)
    if stage != "search":
        recipe = applied(entry.settings, config.train, config.backbone)[0]
        recipe = recipe.changed(subsample=getattr(config, stage).subsample)
        if plan.start:
            network = replace(entry, architecture=plan.start.run.architecture).network(bench)
            return plan.start.trainer(bench, network, config, recipe, data, steps)
        if entry.architecture is not None:
            return plain_trainer(bench, entry.network(bench), recipe, data, steps)
        optimizer = search.architecture.changed(lr=entry.settings.get("architecture_lr", search.architecture.lr))
        search = search.with_recipe(recipe).changed(architecture=optimizer)
    return search_trainer(bench, entry.network(bench), search if warm_up else search.changed(warmup=0), data, steps)


def within_limits(bench: Workbench, entry: Entry) -> tuple[Entry, Size]:
    """The entry with its backbone narrowed as far as the caps need, and the size of one member."""
    while True:
        with bench.seeded("size"):
            size = size_of(bench, entry.network(bench))
        whole = size.times(entry.config.train.fewest_members)
        backbone, excess = entry.config.backbone, entry.config.limits.excess(whole)
        if excess <= 1:
            return entry, size
        key = next((key for key in _WIDTHS if getattr(backbone, key, None)), None)
        step = 2 * getattr(entry.config.space, "partial", 1) if key == "channels" else 1
        width = getattr(backbone, key) if key else 0
        if key is None or width <= step:
            advice = "" if key else f", or give the backbone {backbone.name} a width that nasx can lower"
            raise NasxError(
                f"At its narrowest, the network has {whole.parameters:,} parameters and takes "
                f"{whole.latency_ms:.2g} ms. Raise the limits, or choose a smaller backbone{advice}."
            )
        narrower = max(step, min(width - 1, int(width / excess**0.5)) // step * step)
        entry = replace(entry, config=entry.config.changed(backbone=backbone.changed(**{key: narrower})))
