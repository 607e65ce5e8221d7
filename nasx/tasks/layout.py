"""Where the channels of the user's inputs are."""

import numpy as np

from nasx.core.errors import NasxError
from nasx.data.samples import Data
from nasx.data.settings import Channels, TaskSettings


def input_channels(data: Data, settings: TaskSettings) -> Channels:
    """Inferred only where it is certain."""
    x, y = data.train.x, data.train.y
    if settings.channels or data.channels or x.ndim == 2:
        return settings.channels or data.channels or "none"
    first, *_, last = shape = x.shape[1:]
    if first > 4 and (last == 1 or (last in (3, 4) and _are_pictures(shape[:-1], x.dtype))):
        return "last"
    if x.ndim == 3 and first == last >= 16 and settings.kind != "next_step":
        if y is not None and y.shape == x.shape:
            return "none"
        raise NasxError(
            f"x has shape {x.shape}. If these are images without a channel axis, set task.channels=none; "
            f"if they are signals with {first} channels, set task.channels=first."
        )
    if last <= 4 < first or (
        first >= 4 * last and settings.kind != "next_step" and (x.ndim == 3 or shape[1] >= 2 * last)
    ):
        raise NasxError(
            f"x has shape {x.shape}, which looks as if its channels come last. If they do, set task.channels=last; "
            f"if it has {first} channels, set task.channels=first."
        )
    return "first"


def _are_pictures(size: tuple[int, ...], dtype: np.dtype) -> bool:
    return len(size) > 1 and min(size) >= 8 and (dtype == np.uint8 or size[-1] == size[-2])
