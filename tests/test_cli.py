import csv
import subprocess
import sys

import numpy as np
import pytest
from toys import QUICK_ARGUMENTS, toy

import nasx

X, Y = toy("text labels")[0]


def test_run_predict_and_export(cli, tmp_path):
    np.savez("data.npz", x_train=X, y_train=Y, x_test=X[:6], y_test=Y[:6])
    status, printed, _ = cli("run", "data.npz", "--out", "run", *QUICK_ARGUMENTS)
    assert status == 0
    for fact in ("classification", "accuracy", "validation stratified", "Expected cost", "dilation", "test "):
        assert fact in printed
    expected = nasx.load("run").predict(X[:6])
    np.save("inputs.npy", X[:6])
    assert cli("predict", "run", "inputs.npy", "--out", "out/labels.npy")[0] == 0
    assert (np.load("out/labels.npy") == expected).all()
    assert cli("predict", "run", "data.npz", "--out", "scores.csv", "--probabilities")[0] == 0
    header, *rows = csv.reader((tmp_path / "scores.csv").open(encoding="utf-8"))
    assert header == ['"""', "'=1+1", "é"]
    np.testing.assert_allclose(np.array(rows, float), nasx.load("run").predict_proba(X[:6]), rtol=1e-6)
    assert cli("export", "run", "--format", "python", "--out", "exported")[0] == 0
    assert sorted(path.name for path in (tmp_path / "exported").iterdir()) == ["model.py", "model.weights.safetensors"]

    (tmp_path / "mine.py").write_text("work")
    for arguments, cause in [
        (("export", "run", "--out", "mine.py"), "not an export"),
        (("export", "run", "--out", "model.onnx", "--format", "pt2"), "must end in .pt2"),
        (("predict", "run", "inputs.npy", "--out", "inputs.npy"), "is the input"),
        (("predict", "nowhere", "inputs.npy", "--out", "x.npy"), "no run.json"),
    ]:
        status, _, message = cli(*arguments)
        assert status == 2 and cause in message
    assert (tmp_path / "mine.py").read_text() == "work"


@pytest.mark.parametrize(
    ("arrays", "arguments", "cause"),
    [
        ({"x": np.where(X > 500, np.nan, X), "y": Y}, [], "x in data.npz has NaN"),
        ({"x": X, "y": Y[1:]}, [], "48 samples but y has 47"),
        ({"x": X, "y": np.ones(48, int)}, [], "only one class"),
        ({"x": X[..., :5], "y": Y}, ["batch_size=1", "backbone=wrn", "backbone.pool=5"], "fails with batch_size=1"),
        (None, [], "no file data.npz"),
        ({"x": X, "y": Y}, ["search.epoch=3"], "Unknown setting search.epoch. Did you mean epochs?"),
        ({"x": X, "y": Y}, ["train.epochs=many"], "train.epochs='many'"),
        ({"x": X, "y": Y}, ["space.dilations=[0]"], "space.dilations"),
        ({"x": X, "y": Y}, ["search.architecture.weight_decay=0.1"], "has no weight_decay"),
        ({"x": X, "y": Y}, ["tune.values.dropout=[2]"], "tune.values.dropout"),
        ({"x": X, "y": Y}, ["search=3"], "search=3"),
        ({"x": X, "y": Y}, ["epochs"], "train.epochs=20"),
        ({"x": X, "y": Y}, ["device=tpu"], "no device tpu"),
        ({"x": X, "y": Y}, ["--budget", "soon"], "budget 'soon'"),
        ({"x": X, "y": Y}, ["--space", "dahs"], "Did you mean dash"),
        ({"x": X, "y": Y}, ["backbone=linear.py:make"], "nothing to search"),
        ({"x": X, "y": Y}, ["backbone=torch.nn:Identity"], "the task needs (2, 3)"),
    ],
)
def test_bad_input_exits_2_with_its_cause_before_anything_is_written(cli, tmp_path, arrays, arguments, cause):
    if arrays:
        np.savez("data.npz", **arrays)
    code = "from torch import nn\ndef make(outputs): return nn.Sequential(nn.Flatten(), nn.Linear(40, outputs))"
    (tmp_path / "linear.py").write_text(code)
    status, _, message = cli("run", "data.npz", "--out", "run", *arguments)
    assert status == 2 and cause in message
    assert not (tmp_path / "run").exists()


def test_list_names_what_is_built_in(cli):
    _, printed, _ = cli("list")
    assert all(name in printed for name in ("long-range", "dash", "tcn", "thesis"))


def test_help_does_not_wait_for_torch():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "nasx", "--help"], capture_output=True, text=True
    )
    assert "predict" in result.stdout and "torch" not in result.stderr
