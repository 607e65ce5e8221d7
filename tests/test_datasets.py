"""The built-in tasks' loaders, on small files in the published layouts, and their downloads."""

import http.server
import pickle
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from rich.console import Console
from scipy.io import wavfile

from nasx import NasxError
from nasx.core.unpickling import load_plain_npy
from nasx.data.settings import SourceSettings
from nasx.datasets import fsd50k, signals
from nasx.datasets.catalog import load_built_in

RANDOM = np.random.default_rng(0)


@pytest.fixture
def load(published_files):
    return lambda name: load_built_in(name, SourceSettings(folder=published_files), Console(quiet=True))


def sizes(data):
    return [part and len(part) for part in (data.train, data.validation, data.test, data.final)]


@pytest.mark.parametrize(
    ("name", "shape", "counts"),
    [
        ("cifar10", (3, 32, 32), [18, 2, 4, 20]),
        ("cifar100", (3, 32, 32), [16, 4, 4, 20]),
        ("spherical", (3, 60, 60), [8, 2, 4, 10]),
        ("imagenet16-120", (3, 16, 16), [20, None, 2, None]),
        ("imagenet", (3, 224, 224), [6, None, 2, None]),
        ("ninapro", (1, 16, 52), [6, 6, 6, 12]),
        ("satellite", (1, 46), [16, 2, 18, 18]),
        ("deepsea", (4, 1000), [6, 6, 6, 12]),
        ("darcy-flow", (1, 85, 85), [5, 1, 2, 6]),
        ("darcy-141", (1, 141, 141), [5, 1, 2, 6]),
        ("burgers-512", (1, 512), [5, 1, 6, 6]),
        ("navier-stokes-1e-4", (10, 16, 16, 20), [3, 1, 4, 4]),
        ("psicov", (57, 128, 128), [2, 32, 16, 4]),
        ("cosmic", (1, 128, 128), [3, 1, 4, 4]),
        ("fsd50k", (1, 96, 101), [3, 6, 6, None]),
        ("permuted-mnist", (1, 784), [9, 1, 10, 10]),
        ("nottingham", (12, 88), [4, 4, 4, None]),
    ],
)
def test_shapes_and_splits(load, name, shape, counts):
    data = load(name)
    assert (
        data.train.x[:1].shape[1:] == data.test.x[:1].shape[1:] == shape
        and sizes(data) == counts
        and not data.generated
    )


def test_permuting_moves_whole_rows_and_columns(load):
    plain, permuted = (load(name).test.x.astype(int) for name in ("cifar10", "permuted-cifar10"))
    assert (plain != permuted).mean() > 0.9
    assert all((np.sort(plain.sum(axis)) == np.sort(permuted.sum(axis))).all() for axis in (2, 3))


def test_fields_keep_their_axes_in_both_matlab_formats(load):
    data = load("darcy-85")
    assert data.train.x[1, 0, 2, 3] == 2 * 25 and data.test.x[1, 0, 2, 3] == 2 * 25 + 1
    flow = load("navier-stokes-1e-5").test
    assert (flow.x[..., 0] == flow.x[..., 9]).all() and flow.y.shape[1:] == (1, 16, 16, 10)


def test_ecg_splits_by_recording_and_only_training_windows_depend_on_the_label(load):
    data = load("ecg")
    owners = [set(part.groups.tolist()) for part in (data.train, data.validation, data.test)]
    assert owners[2] == set(np.random.RandomState(0).permutation(40)[:4].tolist()) and len(set.union(*owners)) == 40
    assert sum(map(len, owners)) == 40 and set(data.final.groups.tolist()) == owners[0] | owners[1]
    for part, steps in ((data.train, [500, 83, 250, 25]), (data.test, [500] * 4)):
        for n in set(part.groups.tolist()):
            assert (part.groups == n).sum() == len(range(0, 500 + 20 * n, steps[n % 4]))


def test_a_proteins_channels_border_and_targets(load, published_files):
    data, root = load("psicov"), next(Path(".cache").rglob("psicov"))
    features = pickle.loads((root / "features/p140.pkl").read_bytes())
    distances = np.load(root / "distance/p140-cb.npy", allow_pickle=True)[2].clip(1)
    x, y = data.test.x[1:2][0], data.test.y[1:2][0, 0]
    # In the second tile, [7, 3] is the pair of residues 2 and 126.
    expected = [features["ss"][0, 126], features["ss"][0, 2], features["pssm"][126, 0], features["entropy"][2]]
    assert x[[0, 1, 6, 53], 7, 3].tolist() == expected and x[56, 7, 3] == features["potential"][2, 126]
    assert y[7, 3] == pytest.approx(distances[2, 126]) and (y[:5] == -1).all() and not x[:, :, 17:].any()
    assert data.test.y[:1][0, 0, 8, 8] == pytest.approx((distances[3, 2] + distances[3, 4]) / 2)
    first, second = (data.final.draw(np.array([1]), RANDOM)[1] for _ in range(2))
    assert first.max() == 16 and first.min() >= 1 and (first != second).any()


def test_the_sky_changes_only_in_training_and_ignored_pixels_are_marked(load):
    train, rows = load("cosmic").final, np.arange(4)
    change = (train.draw(rows, RANDOM)[0] - train.x[rows]).mean((1, 2, 3))
    assert (change != 0).tolist() == [False, False, True, False] and -9 < change[2] < 30
    assert [mask.min() for mask in train.y[rows]] == [0, 0, -1, -1]


def test_log_mel_agrees_with_torchs_stft():
    sound = (9999 * np.sin(np.arange(22050) ** 1.3 / 20) + RANDOM.normal(0, 99, 22050)).astype(np.int16)
    wavfile.write("chirp.wav", 22050, sound)
    window = torch.hann_window(661, dtype=torch.double)
    power = torch.stft(torch.tensor(sound / 2**15), 1920, 220, 661, window, return_complex=True).abs().numpy() ** 2
    edges = 700 * (10 ** (np.linspace(0, 2595 * np.log10(1 + 11025 / 700), 98) / 2595) - 1)
    slopes = edges[:, None] - np.linspace(0, 11025, 961)
    filters = np.minimum(-slopes[:-2] / np.diff(edges)[:-1, None], slopes[2:] / np.diff(edges)[1:, None]).clip(0)
    expected = 10 * np.log10(filters @ power)
    expected = np.maximum(expected, expected.max() - 80)
    np.testing.assert_allclose(fsd50k.log_mel(Path("chirp.wav")), expected - expected.mean(), atol=1e-3)


def test_penn_treebank_scores_each_word_once(load):
    data = load("penn-treebank")
    x, y = data.test.x, data.test.y
    assert data.vocabulary == 6 and (y[:, :40] == -1).all() and (y >= 0).sum() == 10 * (140 - 41)
    assert (x[0, 41:] == y[0, 40:-1]).all() and (x[1, :40] == x[0, 40:]).all()


class Runs:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def test_a_published_pickle_cannot_run_code():
    Path("challenge2017.pkl").write_bytes(pickle.dumps({"data": Runs()}))
    np.save("objects.npy", {"data": Runs()})
    with pytest.raises(NasxError, match="not plain data"):
        load_built_in("ecg", SourceSettings(folder=Path()), Console(quiet=True))
    with pytest.raises(NasxError, match="not plain data"), Path("objects.npy").open("rb") as file:
        load_plain_npy(file)
    assert not Path("ran").exists()


@pytest.fixture
def serve(monkeypatch):
    """Make a loopback server the benchmark's host. Returns the paths that it is asked for."""
    answer, asked = {}, []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(answer["status"])
            self.send_header("Content-Length", str(answer["length"]))
            self.end_headers()
            self.wfile.write(answer["body"])

        def log_message(self, *arguments):
            pass

    def start(body, status=200, length=None):
        answer.update(body=body, status=status, length=length or len(body))
        return asked

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(signals, "NAS_BENCH_360", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield start
        server.shutdown()


def test_a_download_is_made_once(serve, published_files, capsys):
    asked = serve((published_files / "challenge2017.pkl").read_bytes())
    first, second = (load_built_in("ecg", SourceSettings(), Console()) for _ in range(2))
    assert asked == ["/ECG/challenge2017.pkl"] and sizes(first) == sizes(second) and "100%" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("answer", "cause", "kept"),
    [
        ((b"", 404), "404", False),
        ((b"\n<!DOCTYPE html><p>Sign in",), "web page", False),
        ((b"\x80\x04 the start", 200, 9999), "Cannot download", False),
        ((pickle.dumps(list(range(99)))[:50],), "cut short", True),
    ],
)
def test_a_bad_download_says_what_to_fetch_and_where_to_put_it(serve, answer, cause, kept):
    serve(*answer)
    with pytest.raises(NasxError, match=rf"{cause}.*Fetch challenge2017\.pkl from http://127.*put it in .*nasx.data"):
        load_built_in("ecg", SourceSettings(), Console(quiet=True))
    assert Path(".cache/nasx/data/challenge2017.pkl").exists() == kept


def test_a_file_without_a_direct_link_is_asked_for():
    with pytest.raises(NasxError, match="Fetch train_data_batch_1 from https://drive"):
        load_built_in("imagenet16-120", SourceSettings(), Console(quiet=True))
