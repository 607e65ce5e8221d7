"""Small files in the layouts that the benchmarks publish."""

import gzip
import json
import pickle
import shutil
from pathlib import Path

import h5py
import numpy as np
from PIL import Image
from scipy.io import savemat, wavfile

RANDOM = np.random.default_rng(0)


def at(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def dump(path, values, protocol=2):
    at(path).write_bytes(pickle.dumps(values, protocol))


def pack(root, name, format, *members):
    """Leave only the archive, as a download does."""
    for member in members:
        shutil.move(root / member, at(root / "packing" / member))
    Path(shutil.make_archive(root / "packed", format, root / "packing")).rename(root / name)
    shutil.rmtree(root / "packing")


def images(root):
    def batch(count, side, key, labels):
        return {
            "data": RANDOM.integers(0, 256, (count, 3 * side**2), np.uint8),
            key: [labels[n % len(labels)] for n in range(count)],
        }

    for name in (*(f"data_batch_{n}" for n in range(1, 6)), "test_batch"):
        dump(root / "cifar-10-batches-py" / name, batch(4, 32, "labels", [0, 1]))
    for name, count in {"train": 20, "test": 4}.items():
        dump(root / "cifar-100-python" / name, batch(count, 32, "fine_labels", [0, 99]))
    pack(root, "cifar-100-python.tar.gz", "gztar", "cifar-100-python")
    for name in (*(f"train_data_batch_{n}" for n in range(1, 11)), "val_data"):
        dump(root / "ImageNet16" / name, batch(3, 16, "labels", [1, 120, 121]))
    parts = {"train": 10, "test": 4}
    spheres = {
        k: {"images": RANDOM.integers(0, 256, (n, 3, 60, 60), np.uint8), "labels": np.arange(n) % 2}
        for k, n in parts.items()
    }
    (root / "s2_cifar100.gz").write_bytes(gzip.compress(pickle.dumps(spheres, 5)))
    for n, part in enumerate(["train"] * 6 + ["val"] * 2):
        picture = Image.fromarray(RANDOM.integers(0, 256, (40, 30 + 9 * n, 3), np.uint8))
        picture.save(at(root / "imagenet" / part / f"n0{n % 2}" / f"{n}.JPEG"))


def signals(root):
    genome = {}
    for part in ("train", "val", "test"):
        np.save(at(root / "ninapro" / f"ninapro_{part}.npy"), RANDOM.standard_normal((6, 52, 16)))
        np.save(root / "ninapro" / f"label_{part}.npy", np.arange(6.0) % 2)
        genome |= {
            f"x_{part}": np.eye(4)[RANDOM.integers(0, 4, (6, 1000))],
            f"y_{part}": np.add.outer(range(6), range(36)) % 2,
        }
        satellite = {"data": 5 + 3 * RANDOM.standard_normal((18, 46)), "label": 1 + np.arange(18) % 2}
        np.save(root / f"satellite_{part}.npy", satellite)
    np.savez_compressed(root / "deepsea_filtered.npz", **genome)
    recordings = np.array([RANDOM.integers(-99, 99, 1500 + 20 * n) for n in range(40)], object)
    dump(root / "challenge2017.pkl", {"data": recordings, "label": np.array(list("NAO~" * 10), object)}, 4)


def fields(root):
    smooth = np.add.outer(*[np.arange(421, dtype=np.float32)] * 2) * np.arange(1, 7, dtype=np.float32)[:, None, None]
    savemat(root / "piececonst_r421_N1024_smooth1.mat", {"coeff": smooth, "sol": smooth / 2})
    with h5py.File(root / "piececonst_r421_N1024_smooth2.mat", "w", userblock_size=512) as file:
        file["coeff"], file["sol"] = smooth[:2].T + 1, smooth[:2].T
    savemat(root / "burgers_data_R10.mat", {key: RANDOM.standard_normal((12, 8192)) for key in "au"})
    for name, frames in {"ns_V1e-4_N10000_T30.mat": 30, "NavierStokes_V1e-5_N1200_T20.mat": 20}.items():
        savemat(root / name, {"u": RANDOM.standard_normal((8, 16, 16, frames)), "t": np.arange(frames)})


def proteins(root):
    for name, lengths in {"deepcov": [40, 150, 30, 60], "psicov": [140]}.items():
        (root / f"{name}.lst").write_text("".join(f"p{n} {n}\n" for n in lengths))
        for n in lengths:
            shapes = {"ss": (3, n), "pssm": (n, 22), "sa": n, "entropy": n} | dict.fromkeys(
                ("ccmpred", "freecon", "potential"), (n, n)
            )
            features = {key: RANDOM.random(shape).astype(np.float16) for key, shape in shapes.items()}
            dump(root / name / "features" / f"p{n}.pkl", features | {"seq": "A" * n})
            places = RANDOM.uniform(0, 30, n)
            record = np.array([n, "A" * n, np.abs(places[:, None] - places)], object)
            np.save(at(root / name / "distance" / f"p{n}-cb.npy"), record)
    pack(root, "protein.zip", "zip", "deepcov", "psicov", "deepcov.lst", "psicov.lst")


def cosmic_rays(root):
    for part in ("train", "test"):
        for visit, planes in {"f435w/9490/a2": 3, "f435w/10342/3": 2, "f435w/9490/zz": 3, "f606w/9490/a2": 3}.items():
            for n in (1, 2):
                stack = np.concatenate([RANDOM.random((1, 256, 256)), RANDOM.random((planes - 1, 256, 256)) < 0.1])
                np.save(at(root / f"npy_{part}" / visit / f"{n}_0.npy"), stack.astype(np.float32))
        np.save(root / f"npy_{part}/f435w/9490/a2/sky.npy", [10.0, 0.0])
        pack(root, f"deepCR.ACS-WFC.{part}.tar", "tar", f"npy_{part}")


def sounds(root):
    def sound(name, steps=22050):
        wavfile.write(at(root / "audio" / name), 22050, RANDOM.integers(-999, 999, steps, np.int16))

    at(root / "audio/chunks/lbl_map.json").write_text(json.dumps({"Bark": 0, "Dog": 1, "Rain": 2}))
    for part in ("tr", "val", "eval"):
        lines = ["files,labels,ext"]
        for clip, labels in enumerate(['"Bark,Dog"', "Rain", "Dog"]):
            for chunk in range(2):
                sound(name := f"chunks/{part}/{part}{clip}_{chunk:04}.wav", 22050 - 9000 * chunk)
                lines.append(f"/elsewhere/{name},{labels},{clip}")
        (root / f"audio/chunks/{part}.csv").write_text("\n".join(lines))
    sound("noise_22050/hum.wav")


def sequences(root):
    pieces = np.empty((1, 4), object)
    pieces[0] = [(RANDOM.random((9 + n, 88)) < 0.1).astype(np.uint8) for n in range(4)]
    for name in ("JSB_Chorales.mat", "Nottingham.mat"):
        savemat(root / name, dict.fromkeys(("traindata", "validdata", "testdata"), pieces))
    for part in ("train", "t10k"):
        (root / f"{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(bytes(16) + RANDOM.bytes(10 * 784)))
        (root / f"{part}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(bytes(8) + bytes([0, 1] * 5)))
    for part in ("train", "valid", "test"):
        lines = (" ".join(RANDOM.choice(["the", "cat", "sat", "<unk>"], 9)) for _ in range(140))
        at(root / "penn" / f"{part}.txt").write_text(" once\n " + " \n ".join(lines) + " \n")


def write_all(root):
    for write in (images, signals, fields, proteins, cosmic_rays, sounds, sequences):
        write(root)
    return root
