"""A fresh network and its trainer, for any stage of a run."""

from dataclasses import dataclass, field

from nasx.pipeline.plan import Plan
from nasx.spaces.space import Architecture
from nasx.stages.retrain import make_network, plain_trainer
from nasx.stages.search import make_supernet, search_trainer
from nasx.stages.tune import Candidate, applied
from nasx.stages.workbench import Workbench
from nasx.training.trainer import Trainer


@dataclass(frozen=True)
class Entry:
    """What is to be trained, and with which tuned settings. Without an architecture, it is the supernet."""

    architecture: Architecture | None = None
    settings: Candidate = field(default_factory=dict)


def make_trainer(plan: Plan, bench: Workbench, stage: str, entry: Entry, steps: int, warm_up: bool = True) -> Trainer:
    """Without `warm_up`, its first steps cost what the later ones do."""
    config, data = plan.config, plan.data(stage)
    search, backbone = config.search, config.backbone
    if stage != "search":
        recipe, backbone = applied(entry.settings, config.train, backbone)
        recipe = recipe.changed(subsample=getattr(config, stage).subsample)
        if entry.architecture is not None:
            return plain_trainer(bench, make_network(bench, entry.architecture, backbone), recipe, data, steps)
        optimizer = search.architecture.changed(lr=entry.settings.get("architecture_lr", search.architecture.lr))
        search = search.with_recipe(recipe).changed(architecture=optimizer)
    supernet = make_supernet(bench, config.space, backbone, search)
    return search_trainer(bench, supernet, search if warm_up else search.changed(warmup=0), data, steps)
