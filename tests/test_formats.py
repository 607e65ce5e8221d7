"""Every format gives the same samples."""

import csv
import gzip
import io
import pickle
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import torch
from numpy.lib import format as npy
from PIL import Image
from scipy.io import savemat, wavfile
from toys import QUICK_ARGUMENTS, problem, quick_run

import nasx
from nasx import NasxError
from nasx.data import rows
from nasx.data.settings import TaskSettings
from nasx.data.sources import read_data

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.standard_normal((24, 2, 10)).round(3), np.arange(24) % 3


@pytest.fixture(params=["in memory", "on disk"])
def either_way(request, monkeypatch):
    if request.param == "on disk":
        monkeypatch.setattr(rows, "_MOST_HELD", 100)
        monkeypatch.setattr(rows, "_BLOCK", 400)
    return request.param


def read(path, **settings):
    return read_data(path, TaskSettings.parse(settings))


def write_hdf5(name, arrays, block=0, **options):
    with h5py.File(name, "w", userblock_size=block) as file:
        for key, values in arrays.items():
            file.create_dataset(key, data=values, **options)


def write_ts(name, x, y, tags="@classLabel true 0 1 2"):
    lines = (
        ":".join([*(",".join(map(str, channel)) for channel in sample), str(label)])
        for sample, label in zip(x, y, strict=True)
    )
    Path(name).write_text(f"# A comment\n@problemName toy\n{tags}\n@DATA\n" + "\n\n".join(lines), encoding="utf-8-sig")


WRITERS = {
    "data.npz": lambda name: np.savez(name, x=X, y=Y),
    "packed.npz": lambda name: np.savez_compressed(name, Data=X, Labels=Y),
    "X_train.npy": lambda name: (np.save(name, X), np.save("y_train.npy", Y)),
    "data.h5": lambda name: write_hdf5(name, {"x": X.astype(">f8"), "y": Y}),
    "nested.HDF5": lambda name: write_hdf5(name, {"train/x": X, "train/y": Y}, 512, compression="gzip"),
    "classic.mat": lambda name: savemat(name, {"X": X, "Y": Y}),
    "columns.mat": lambda name: savemat(
        name, {"XTrain": X.transpose(1, 2, 0), "YTrain": Y[:, None]}, do_compression=True
    ),
    "modern.mat": lambda name: write_hdf5(name, {"x": X.T, "y": Y[None].astype(float)}, 512),
    "modern-columns.mat": lambda name: write_hdf5(name, {"x": X.transpose(0, 2, 1), "y": Y[:, None]}, 512),
    "dict.pt": lambda name: torch.save({"x": torch.tensor(X), "y": torch.tensor(Y), "note": "text"}, name),
    "pair.pt": lambda name: torch.save((torch.tensor(X), torch.tensor(Y)), name),
    "data.ts": lambda name: write_ts(name, X, Y),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_samples(name, either_way):
    WRITERS[name](name)
    train, some = read(name).train, np.array([5, 6, 7, 0, 23])
    assert (train.x[:] == X).all() and (train.x[some] == X[some]).all() and (train.y == Y).all()
    assert either_way == "on disk" or problem(name).digest == problem((X, train.y)).digest


def test_a_folder_pairs_its_training_and_test_files():
    for folder in ("series", "arrays", "two"):
        Path(folder).mkdir()
    for name, count in {"Toy_TRAIN.ts": 24, "Toy_TEST.ts": 9, "Other_TEST.ts": 3}.items():
        write_ts(f"series/{name}", X[:count], Y[:count])
    for name, values in {"x_train": X, "y_train": Y, "x_test": X[:9], "y_test": Y[:9]}.items():
        np.save(f"arrays/{name}", values)
        np.savez(f"two/{name[0]}", x=X)
    assert len(read("series").test) == len(read("arrays").test) == 9 and read("series/Toy_TRAIN.ts").test is None
    with pytest.raises(NasxError, match=r"several data files: x\.npz, y\.npz"):
        read("two")


def test_matlab_cells_of_pieces_with_their_own_splits_are_a_next_step_task():
    pieces = np.empty((1, 6), object)
    pieces[0] = [RANDOM.integers(0, 2, (5 + n, 7), np.uint8) for n in range(6)]
    savemat("music.mat", {"traindata": pieces, "validdata": pieces[:, :3], "testdata": pieces[:, 3:]})
    with h5py.File("modern.mat", "w", userblock_size=512) as file:
        links = [file.create_dataset(f"#refs#/{n}", data=piece.T).ref for n, piece in enumerate(pieces[0])]
        for key in ("traindata", "validdata"):
            file.create_dataset(key, data=np.array(links, h5py.ref_dtype)[:, None])
    for name in ("music.mat", "modern.mat"):
        posed = problem(name)
        assert posed.task.kind == "next_step" and posed.task.signature.channels == 7
        assert (posed.train.batch(np.array([2]))[0][0, :7].numpy() == pieces[0, 2]).all()


def test_fasta_is_one_hot(either_way):
    text = "; comment\r\n>a|x class:1\r\nACgu\r\nN\r\n\r\n> b; Class = 0 patient=7\r\nTT\r\n"
    Path("bases.fa.gz").write_bytes(gzip.compress(text.encode()))
    train = read("bases.fa.gz").train
    assert train.y.tolist() == [1, 0] and train.lengths.tolist() == [5, 2]
    assert (train.x[:1][0] == np.eye(4, 5)).all()
    Path("protein.fasta").write_text(">a family=kinase\nMKVLW*\n>b family=other\nMKKEY\n")
    assert read("protein.fasta", y="family").train.x.shape == (2, 20, 5)
    with pytest.raises(NasxError, match="has no class:VALUE"):
        read("protein.fasta")


def test_a_folder_of_images_runs_and_predicts_by_file(cli, either_way):
    for split, count in (("train", 12), ("test", 4)):
        for n in range(count):
            (folder := Path("pictures", split, ["кот", "dog"][n % 2])).mkdir(parents=True, exist_ok=True)
            image = Image.fromarray(RANDOM.integers(0, 256, (12, 16 + (n == 0), 3), np.uint8))
            image.convert("L" if n == 1 else "RGB").save(folder / f"={n}.{'JPG' if n % 3 else 'png'}")
    Path("pictures/train/dog/.DS_Store").touch()
    assert read("pictures").train.x.shape == (12, 3, 12, 16) and len(read("pictures").test) == 4
    assert cli("run", "pictures", "--out", "run", *QUICK_ARGUMENTS)[0] == 0
    assert cli("predict", "run", "pictures/test/dog", "--out", "out.csv")[0] == 0
    header, *found = csv.reader(Path("out.csv").read_text("utf-8").splitlines())
    assert header == ["file", "prediction"] and [row[0] for row in found] == ["'=1.JPG", "'=3.png"]
    Path("pictures/train/dog/cut.png").write_bytes(Path("pictures/test/dog/=3.png").read_bytes()[:200])
    with pytest.raises(NasxError, match=r"cut\.png"):
        quick_run("pictures")


def test_sounds_of_any_rate_depth_and_length_are_read_alike():
    def tone(rate, seconds=0.1):
        return 0.5 * np.sin(2 * np.pi * 200 * np.arange(int(rate * seconds)) / rate)

    sounds = {
        "a/0": (8000, (tone(8000) * 2**15).astype(np.int16)),
        "a/1": (8000, (tone(8000) * 128 + 128).astype(np.uint8)),
        "b/2": (16000, np.stack([tone(16000)] * 2, 1).astype(np.float32)),
        "b/3": (8000, (tone(8000, 0.2) * 2**31).astype(np.int32)),
    }
    for name, (rate, values) in sounds.items():
        Path("sounds", name).parent.mkdir(parents=True, exist_ok=True)
        wavfile.write(f"sounds/{name}.wav", rate, values)
    train = read("sounds").train
    assert train.lengths.tolist() == [800, 800, 800, 1600] and train.y.tolist() == list("aabb")
    np.testing.assert_allclose(train.x[:][:, 0, 50:750], np.tile(tone(8000)[50:750], (4, 1)), atol=0.01)
    wavfile.write("sounds/b/3.wav", 8000, np.empty(0, np.int16))
    with pytest.raises(NasxError, match=r"3\.wav: it is empty"):
        read("sounds")
    Path("sounds/a/0.wav").write_bytes(Path("sounds/a/0.wav").read_bytes()[:500])
    with pytest.raises(NasxError, match=r"0\.wav"):
        read("sounds")


class Runs:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def header_claiming(shape):
    file = io.BytesIO()
    npy.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
    return file.getvalue() + bytes(64)


def write_unwritten(name, shape):
    with h5py.File(name, "w") as file:
        file.create_dataset("x", shape, "f4", chunks=True)


def write_zipped(name, content):
    with zipfile.ZipFile(name, "w") as archive:
        archive.writestr("x.npy", content)


BAD = {
    "x.npy": (lambda name: (Path(name).write_bytes(header_claiming((10**6, 1000))), np.save("y", Y)), "header claims"),
    "lonely_x.npy": (lambda name: np.save(name, X), "Found no file of y"),
    "huge.npz": (lambda name: write_zipped(name, header_claiming((10**9, 10**6))), "past the limits"),
    "short.npz": (lambda name: write_zipped(name, header_claiming((10**6, 1000))), "header claims"),
    "huge.h5": (lambda name: write_unwritten(name, (10**7, 10**6)), "past the limits"),
    "empty.h5": (lambda name: write_unwritten(name, (10**6, 10**4)), "ever written"),
    "huge.pt": (lambda name: torch.save({"x": torch.zeros(1).expand(10**7, 10**7)}, name), "past the limits"),
    "code.pt": (lambda name: torch.save({"x": Runs()}, name), "could run code"),
    "pickle.pt": (lambda name: Path(name).write_bytes(pickle.dumps(Runs(), 2)), "could run code"),
    "code.npz": (lambda name: np.savez(name, x=np.array([Runs()]), y=Y), "could run code"),
    "text.mat": (lambda name: Path(name).write_text("no"), "as a MATLAB file"),
    "text.h5": (lambda name: Path(name).write_text("no"), r"as a \.h5 file"),
    "text.parquet": (lambda name: Path(name).write_text("no"), r"as a \.parquet file"),
    "sheet.xlsx": (lambda name: Path(name).write_text("no"), "Cannot tell the format"),
    "gaps.ts": (lambda name: write_ts(name, np.where(X > 2, "?", X), Y), "has NaN in sample"),
    "stamps.ts": (lambda name: write_ts(name, X, Y, "@timeStamps true"), "time stamps"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_files_are_refused_without_running_them(name):
    write, cause = BAD[name]
    write(name)
    with pytest.raises(NasxError, match=cause):
        problem(name)
    assert not Path("ran").exists()


def test_a_parquet_table_drops_its_index_and_predicts_by_name():
    frame = pd.DataFrame(X[:, 0], RANDOM.permutation(24)).add_prefix("t").assign(Label=Y, subject=Y // 2)
    frame.to_parquet("data.parquet")
    train = read("data.parquet").train
    assert (train.x == X[:, 0]).all() and (train.y == Y).all() and len(set(train.groups)) == 2
    run = quick_run("data.parquet", task={"groups": False, "drop": ["subject"]})
    frame.iloc[:, 9::-1].to_csv("new.csv", index=False)
    np.testing.assert_array_equal(nasx.load(run.path).predict_proba("new.csv"), run.predict_proba(X[:, 0]))
