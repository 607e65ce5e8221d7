"""NAS-Bench-101's TFRecord file, read without TensorFlow."""

import base64
import itertools
import json
import statistics
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from nasx.cells.graph import Cell
from nasx.cells.modules import reaching_output

_FULL_EPOCHS = 108
_EVALUATIONS, _TEST_ACCURACY = 1, 5


def read_nas_bench_101(path: Path) -> Callable[[Cell], float | None]:
    runs = defaultdict(list)
    for record in _records(path):
        _, epochs, adjacency, operations, metrics = json.loads(record)
        if epochs == _FULL_EPOCHS:
            runs[adjacency, operations].append(metrics)

    def accuracy(cell: Cell) -> float | None:
        found = next((runs[spelling] for spelling in _spellings(cell) if spelling in runs), None)
        return 100 * statistics.fmean(map(_final_test_accuracy, found)) if found else None

    return accuracy


def _spellings(cell: Cell) -> Iterator[tuple[str, str]]:
    """The table holds one graph of each isomorphism class, without dead nodes. Try each order of the live ones."""
    output = len(cell.nodes) + 1
    edges = {(source, state) for state, own in enumerate(cell.nodes, 1) for _, source in own}
    edges |= {(source, output) for source in cell.outputs}
    for inner in itertools.permutations(reaching_output(cell) - {0}):
        order = 0, *inner, output
        adjacency = "".join("01"[pair in edges] for pair in itertools.product(order, order))
        yield adjacency, ",".join(["input", *(cell.nodes[state - 1][0][0] for state in inner), "output"])


def _records(path: Path) -> Iterator[bytes]:
    """Each record is its length, a checksum, the data and another checksum."""
    size = path.stat().st_size
    with path.open("rb") as file:
        while header := file.read(12):
            length = int.from_bytes(header[:8], "little")
            if file.tell() + length + 4 > size:
                raise EOFError("a record runs past the end of the file")
            yield file.read(length + 4)[:-4]


def _final_test_accuracy(metrics: str) -> float:
    final = [value for number, value in _fields(base64.b64decode(metrics)) if number == _EVALUATIONS][-1]
    return struct.unpack("<d", dict(_fields(final))[_TEST_ACCURACY])[0]


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """The numbers and bytes of a protocol buffer's fields, less the integers, which are not needed."""
    stream = iter(message)

    def varint() -> int | None:
        value = 0
        for position, byte in enumerate(stream):
            value |= (byte & 127) << 7 * position
            if byte < 128:
                return value
        return None

    while (key := varint()) is not None:
        length = {1: 8, 5: 4}.get(key & 7) or varint()
        if key & 7:
            yield key >> 3, bytes(itertools.islice(stream, length))
