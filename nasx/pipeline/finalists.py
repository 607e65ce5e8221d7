"""Who starts in the race, and what each of them is."""

from nasx.backbones.linear import Linear
from nasx.core.errors import NasxError
from nasx.core.settings import merged, read_preset
from nasx.pipeline.config import Config
from nasx.pipeline.folder import Entrant, Search
from nasx.pipeline.request import nested
from nasx.pipeline.trainers import Entry, within_limits
from nasx.spaces.dash import Dash, own_kernels, random_kernels
from nasx.spaces.space import Architecture
from nasx.stages.race import Finalist
from nasx.stages.search import SearchSettings, make_supernet
from nasx.stages.workbench import Workbench


def entrants(config: Config, bench: Workbench, search: Search | None) -> dict[str, Entrant]:
    """One that cannot be brought within the limits does not start."""
    found, refusals = {}, []
    for finalist in config.race.finalists:
        architecture = _architecture(finalist, config, bench, search)
        for variant in config.race.named_variants if finalist in config.race.networks else [""]:
            entrant = Entrant(finalist=finalist, variant=variant, architecture=architecture)
            try:
                fitted, size = within_limits(bench, entry_of(entrant, config))
            except NasxError as refusal:
                if not config.differs("limits"):
                    raise
                refusals.append(refusal)
                continue
            name = " ".join(filter(None, (finalist, variant)))
            found[name] = entrant.model_copy(
                update={"backbone": fitted.config.backbone.model_dump(mode="json"), "size": size}
            )
    if not found:
        raise refusals[0]
    return found


def entry_of(entrant: Entrant, config: Config) -> Entry:
    if entrant.finalist == "linear":
        return Entry(config.changed(backbone=Linear(name="linear")), entrant.architecture, solved=True)
    changes = nested(config.race.named_variants[entrant.variant])
    for key in changes.keys() - {"train", "backbone"}:
        raise NasxError(f"race.variants.{entrant.variant} may change only train and backbone, not {key}.")
    values = merged(config.as_data(), changes | ({"backbone": entrant.backbone} if entrant.backbone else {}))
    if entrant.finalist == "xd" and config.space.kind != "xd":
        space = read_preset("search_spaces", "xd")
        values |= {"search": SearchSettings.parse(space.pop("defaults")["search"]).model_dump(), "space": space}
    return Entry(Config.parse(values), entrant.architecture)


def _architecture(finalist: Finalist, config: Config, bench: Workbench, search: Search | None) -> Architecture | None:
    if finalist == "xd":
        return None
    if search and finalist in ("derived", "folded"):
        return search.architecture if finalist == "derived" else search.mixture
    if finalist == "linear" or not isinstance(config.space, Dash):
        return {"space": "none"}
    with bench.seeded("random kernels"):
        supernet = make_supernet(bench, config.space, config.backbone, config.search)
        if finalist == "random":
            return random_kernels(supernet)
        return own_kernels(supernet, bench.backbone(config.backbone), bench.example())
