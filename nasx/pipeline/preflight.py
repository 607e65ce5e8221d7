"""Everything that can go wrong in a run's stages, tried before anything is written."""

from dataclasses import dataclass, replace

from nasx.cells.graph import Graph
from nasx.cells.tables import open_table
from nasx.core.errors import NasxError, import_extra
from nasx.pipeline.finalists import entry_of
from nasx.pipeline.folder import Entrant
from nasx.pipeline.plan import Plan
from nasx.pipeline.trainers import Entry, make_trainer, within_limits
from nasx.pipeline.workers import count_workers
from nasx.spaces.space import Architecture, skipped_layers
from nasx.stages.cell_search import Table
from nasx.stages.tune import applied
from nasx.surgery.acceleration import by_estimate


@dataclass(frozen=True)
class Preflight:
    table: Table | None
    skipped: str
    """The layers that the search leaves alone, and why."""
    architecture: Architecture
    """One of those that the run may find."""
    workers: int


def preflight(plan: Plan) -> Preflight:
    """One step of the search, and one of the costliest network that it could find."""
    config, bench = plan.config, replace(plan.bench, choose=by_estimate)
    table, skipped, architecture = None, "", plan.start.run.architecture if plan.start else config.space.given
    if config.wandb.project:
        import_extra("wandb", "wandb")
    if config.search.table:
        if not isinstance(config.space, Graph) or "search" not in plan.runs:
            raise NasxError("search.table needs a search in a cell space.")
        table = open_table(config.search.table, config.space, config.search.table_data_set)
    for candidate in config.tune.grid():
        applied(candidate, config.train, config.backbone)
    with bench.seeded("checks"):
        if architecture is None:
            trainer = make_trainer(
                plan, bench, "train" if plan.keeps_supernet else "search", Entry(config), 1, warm_up=False
            )
            trainer.rehearse()
            skipped, architecture = skipped_layers(trainer.model.network), config.space.costliest(trainer.model.network)
        dropout = {"dropout": max(config.tune.ranges["dropout"])} if "dropout" in config.tune.ranges else {}
        entries = [Entrant(finalist="xd", variant=next(iter(config.race.named_variants)), architecture=None)] * (
            "xd" in config.race.finalists
        )
        if not plan.keeps_supernet:
            entries += [
                Entrant(finalist="derived", variant=name, architecture=architecture)
                for name in config.race.named_variants
            ]
        step_bytes = trainer.step_bytes() if plan.keeps_supernet else 0
        for entry in (entry_of(entrant, config) for entrant in entries):
            plan.check_recipe(entry.config.train, "train")
            trainer = make_trainer(plan, bench, "train", replace(entry, settings=dropout), 1)
            trainer.rehearse()
            step_bytes = max(step_bytes, trainer.step_bytes())
    if config.differs("limits") and config.space.kind != "cell":
        within_limits(bench, Entry(config, {"space": "none"}))
    # What is skipped in nasx's own backbones is no news.
    skipped *= config.backbone.runs_outside_code or config.backbone.name.startswith("timm/")
    return Preflight(table, skipped, architecture, count_workers(plan, step_bytes))
