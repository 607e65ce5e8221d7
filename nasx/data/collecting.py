"""Making an array from what can only be read in order: in memory while it is small, and then in a temporary file."""

import itertools
import math
import tempfile
from collections.abc import Iterable

import numpy as np

from nasx.core.errors import NasxError
from nasx.data.rows import Array, Rows, check_limits, held, in_file, most_held
from nasx.data.settings import Channels


def collected(blocks: Iterable[np.ndarray], name: str) -> Array:
    """The blocks one after another. Once they are on disk, they all have the type of the first ones."""
    blocks, kept, room = iter(blocks), [], most_held()
    for block in blocks:
        kept.append(block)
        if (room := room - block.nbytes) < 0:
            break
    else:
        if not kept:
            raise NasxError(f"{name} holds no samples.")
        return np.concatenate(kept)
    file, count, shape, dtype = tempfile.TemporaryFile(), 0, kept[0].shape[1:], np.result_type(*{b.dtype for b in kept})  # noqa: SIM115
    try:
        for block in itertools.chain((kept.pop(0) for _ in range(len(kept))), blocks):
            file.write(np.ascontiguousarray(block.astype(dtype, casting="same_kind", copy=False)).data)
            count += len(block)
        file.flush()
    except OSError as error:
        raise NasxError(
            f"{name} is too large for memory, and cannot be unpacked into {tempfile.gettempdir()} ({error.strerror}). "
            "Point TMPDIR at a larger disk, or save it as an .npy file, which is read in place."
        ) from None
    return in_file(file, 0, (count, *shape), dtype)


class Sequences(Rows):
    """Samples that differ in length along one axis, and are padded at its end by repeating their last step."""

    def __init__(self, values: Array, shapes: np.ndarray, axis: int) -> None:
        longest, ends = shapes.max(0).tolist(), np.concatenate([[0], shapes.prod(1).cumsum()])
        self.lengths = shapes[:, axis]
        self.channels: Channels = "none" if len(longest) == 1 else "first" if axis else "last"

        def sample(row: int) -> np.ndarray:
            own = values[ends[row] : ends[row + 1]].reshape(shapes[row])
            return own.take(np.arange(longest[axis]), axis, mode="clip")

        super().__init__((len(shapes), *longest), values.dtype, lambda rows: np.stack([sample(row) for row in rows]))


def stacked(samples: Iterable[np.ndarray], name: str) -> Array:
    """Samples of one shape as an array, and those of different lengths as Sequences."""
    shapes: list[tuple[int, ...]] = []

    def flat(sample: np.ndarray) -> np.ndarray:
        if sample.size == 0:
            raise NasxError(f"Sample {len(shapes)} of {name} is empty.")
        shapes.append(sample.shape)
        return sample.ravel()

    values = collected(map(flat, samples), name)
    if len(set(shapes)) == 1:
        check_limits(shape := (len(shapes), *shapes[0]), name)
        if isinstance(values, np.ndarray):
            return values.reshape(shape)
        each = np.arange(math.prod(shapes[0]))
        return held(
            Rows(
                shape,
                values.dtype,
                lambda rows: values[(rows[:, None] * len(each) + each).ravel()].reshape(-1, *shape[1:]),
            )
        )
    if {len(shape) for shape in shapes} in ({1}, {2}) and (varies := np.ptp(shapes, axis=0) > 0).sum() == 1:
        check_limits((len(shapes), *np.max(shapes, 0).tolist()), name)
        return Sequences(values, np.array(shapes), int(varies.argmax()))
    other = next(shape for shape in shapes if shape != shapes[0])
    raise NasxError(
        f"The samples of {name} differ in shape, such as {shapes[0]} and {other}. "
        "Only the length of a sequence may differ; pad or cut the rest."
    )
