"""A small generated task, which needs no download."""

import numpy as np

from nasx.data.samples import Data, Samples
from nasx.datasets.shelf import Shelf


def long_range(shelf: Shelf, count: int = 3000, length: int = 192, gap: tuple[int, int] = (52, 68)) -> Data:
    """Noise with a peak and a dip, `gap` steps apart. The label says which of them comes first.

    Both stay clear of the ends, so a network whose receptive field cannot hold them both can only guess.
    """
    random = np.random.default_rng(0)
    margin = length // 6
    distance = random.integers(*gap, count)
    first = random.integers(margin, length - margin - distance)
    sign = random.choice([-1, 1], count)

    def bump(centre: np.ndarray) -> np.ndarray:
        return np.exp(-0.5 * ((np.arange(length) - centre[:, None]) / 2) ** 2)

    x = sign[:, None] * (bump(first) - bump(first + distance)) + 0.2 * random.standard_normal((count, length))
    x, y = x[:, None].astype(np.float32), np.where(sign > 0, "peak first", "dip first")
    cut = count * 4 // 5
    return Data(Samples("long-range", x[:cut], y[:cut]), test=Samples("long-range (test)", x[cut:], y[cut:]))
