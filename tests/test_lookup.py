import base64
import bz2
import json
import pickle
import struct
import tarfile
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
from toys import toy

import nasx

CELLS = [
    f"|{name}~0|+|nor_conv_1x1~0|skip_connect~1|+|none~0|avg_pool_3x3~1|nor_conv_3x3~2|"
    for name in ("none", "skip_connect", "nor_conv_3x3")
]


def entry(accuracy):
    def result(value):
        scores = {"ori-test@199": np.float64(value), "ori-test@0": 1.0, "x-test@199": value / 2}
        return {"epochs": 200, "eval_acc1es": scores}

    results = {
        (name, seed): result(accuracy + shift)
        for name in ("cifar10", "cifar100")
        for seed, shift in ((777, 1), (888, -1))
    }
    return OrderedDict(
        {"12": {"all_results": {}}, "200": {"all_results": results | {("cifar10-valid", 777): result(0)}}}
    )


def dump(path, value):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_bytes(bz2.compress(pickle.dumps(value)))


def test_nats_bench_in_each_of_its_forms():
    meta = {"meta_archs": CELLS[:2], "evaluated_indexes": {0, 1}}
    dump("whole.pickle.pbz2", meta | {"arch2infos": {0: entry(80), 1: entry(90)}})
    dump("simple/meta.pickle.pbz2", meta | {"arch2infos": None})
    dump("simple/000001.pickle.pbz2", entry(90))
    with tarfile.open("simple.tar", "w") as archive:
        archive.add("simple")
    for table in ("whole.pickle.pbz2", "simple", "simple.tar"):
        assert nasx.lookup(CELLS[1], table) == 90
        assert nasx.lookup(CELLS[1], table, "cifar100") == 45
        assert nasx.lookup(CELLS[2], table) is None


def test_a_pickle_cannot_run_code():
    class Writes:
        def __reduce__(self):
            return open, ("made", "w")

    dump("table.pickle.pbz2", Writes())
    with pytest.raises(nasx.NasxError, match="not plain data"):
        nasx.lookup(CELLS[0], "table.pickle.pbz2")
    assert not Path("made").exists()


@pytest.mark.parametrize(
    "text",
    [
        f"index,arch,cifar10_test_200ep\n0,{CELLS[0]},91.25\n",
        f"\ufeffResults\r\n\r\nArch;CIFAR10_test_200ep\r\n;\r\n\r\n{CELLS[0]};91,25\r\n",
        f'arch\tcifar10_test_200ep\n"{CELLS[0]}"\t 91.25\n',
    ],
)
def test_a_csv_table_however_it_was_saved(text, cli):
    Path("table.csv").write_bytes(text.encode())
    assert cli("lookup", CELLS[0], "table.csv")[:2] == (0, "91.25\n")
    assert "imagenet16_test_200ep" in cli("lookup", CELLS[0], "table.csv", "--data-set", "imagenet16")[2]


def record(adjacency, operations, epochs, accuracy):
    def evaluation(value):
        doubles = b"".join(
            bytes([number << 3 | 1]) + struct.pack("<d", value * (number == 5)) for number in range(1, 6)
        )
        return b"\x0a" + bytes([len(doubles)]) + doubles

    metrics = evaluation(0.1) + evaluation(0.5) + evaluation(accuracy) + b"\x10\xc0\x84\x3d"
    data = json.dumps(["hash", epochs, adjacency, operations, base64.b64encode(metrics).decode()]).encode()
    return struct.pack("<Q", len(data)) + b"sums" + data + b"sums"


def test_nas_bench_101_matches_up_to_order_and_dead_nodes():
    graph = "0110000100010000", "input,maxpool3x3,conv3x3-bn-relu,output"
    records = b"".join(record(*graph, epochs, accuracy) for epochs, accuracy in ((36, 0.2), (108, 0.92), (108, 0.94)))
    Path("nasbench.tfrecord").write_bytes(records)
    cell = "|conv3x3-bn-relu~0|+|conv1x1-bn-relu~1|+|maxpool3x3~0|+|output~1|output~3|"
    assert nasx.lookup(cell, "nasbench.tfrecord") == pytest.approx(93)
    assert nasx.lookup(cell.replace("output~1", "output~2"), "nasbench.tfrecord") is None
    with pytest.raises(nasx.NasxError, match="not of nb201"):
        nasx.lookup(CELLS[0], "nasbench.tfrecord")
    Path("nasbench.tfrecord").write_bytes(records[:-9])
    with pytest.raises(nasx.NasxError, match="cut short"):
        nasx.lookup(cell, "nasbench.tfrecord")


def test_search_logs_the_looked_up_accuracy_each_epoch():
    cell = "|nor_conv_1x1~0|+|nor_conv_1x1~0|nor_conv_1x1~1|+|nor_conv_1x1~0|nor_conv_1x1~1|nor_conv_1x1~2|"
    Path("table.csv").write_text(f"arch,cifar10_test_200ep\n{cell},88.5\n")
    space = {"from": "nb201", "exclude": ["none", "skip_connect", "nor_conv_3x3", "avg_pool_3x3"]}
    settings = {
        "backbone.cells": 3,
        "search.epochs": 2,
        "search.table": "table.csv",
        "tune.trials": 0,
        "train.steps": 1,
    }
    run = nasx.run(toy("text labels")[0], space=space, quiet=True, **settings)
    entries = [json.loads(line) for line in (run.path / "metrics.jsonl").read_text().splitlines()[:2]]
    assert [(entry["cell"], entry["table_accuracy"]) for entry in entries] == [(cell, 88.5)] * 2
