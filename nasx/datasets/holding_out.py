"""The validation split that NAS-Bench-360 uses where the files have none."""

from typing import Any

import numpy as np

from nasx.data.samples import Data, Samples


def last_held_out(train: Samples, test: Samples, fraction: float, **known: Any) -> Data:
    """The last training samples validate the search and the tuning, and the final network trains on them too."""
    kept, held = np.split(np.arange(len(train)), [len(train) - max(1, round(fraction * len(train)))])
    return Data(train.take(kept), train.take(held), test, final=train, **known)
