"""A race among finalists and their training settings on validation data, by successive halving."""

import math
from typing import Literal

from pydantic import JsonValue, PositiveFloat, PositiveInt

from nasx.training.settings import Length

Finalist = Literal["backbone", "derived", "folded", "random", "xd", "linear"]
NEED_A_SEARCH = ("derived", "folded")
GROWTH = 3
_LAST_FIELD = 4


class RaceSettings(Length):
    """The length is the first round's, for a network as fast as the first finalist. Others get the same time."""

    finalists: tuple[Finalist, ...] = ()
    variants: dict[str, dict[str, JsonValue] | None] = {}  # noqa: RUF012 (pydantic copies it)
    """Changes to `train` and `backbone`, by name. Every network starts once with each."""
    costs: dict[Finalist, PositiveFloat] = {}  # noqa: RUF012
    """How long each finalist's step takes beside the first one's. With a budget they are timed."""
    rematch: PositiveInt | None = None
    """The steps of one more round, for a winner that `linear` has beaten."""

    @property
    def named_variants(self) -> dict[str, dict[str, JsonValue]]:
        return {name: changes for name, changes in self.variants.items() if changes is not None} or {"": {}}

    @property
    def networks(self) -> list[Finalist]:
        """The finalists that run the rounds. `linear` is solved at once, and meets their winner."""
        return [finalist for finalist in self.finalists if finalist != "linear"]

    @property
    def fields(self) -> list[int]:
        """How many start in each round. A third go on, but at least four, to a round three times as long."""
        counts = [len(self.networks) * len(self.named_variants)]
        while counts[-1] > _LAST_FIELD:
            counts.append(max(_LAST_FIELD, math.ceil(counts[-1] / GROWTH)))
        return counts if counts[0] + ("linear" in self.finalists) > 1 else []
