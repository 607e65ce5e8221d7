from pathlib import Path

import pytest
import torch
from exported import assert_exports_match
from torch import nn
from toys import quick_run, toy

import nasx
from nasx.exports import export


@pytest.mark.parametrize("name", ["text labels", "volumes", "multilabel", "dense last", "segmentation", "next token"])
def test_exports_run_without_nasx(name):
    (x, y), settings = toy(name)
    source = assert_exports_match(quick_run((x, y), **settings), x[:9, :11] if name == "next token" else x[:9])
    assert "nn.Conv" in source and "aten" not in source


def test_a_weight_normalised_network_exports_and_still_works():
    (x, y), _ = toy("regression")
    run = quick_run((x, y), backbone={"name": "tcn", "blocks": 2, "width": 8})
    assert_exports_match(run, x[:4])
    assert run.model(torch.tensor(x[:4]).float()).shape == (4,)


@pytest.mark.parametrize("name", ["timm/resnet10t", "timm/convnext_atto"])
def test_timm_models_export(name):
    x, y = torch.randn(24, 3, 32, 32).numpy(), [0, 1] * 12
    run = quick_run((x, y), backbone=name, space={"kernel_sizes": [3], "dilations": [1, 2]}, tune={"trials": 0})
    assert "nn.Conv2d" in assert_exports_match(run, x[:3])


class Branches(nn.Module):
    """torch.fx cannot follow a branch on a shape."""

    def __init__(self, channels, outputs):
        super().__init__()
        self.conv = nn.Conv1d(channels, outputs, 3, padding=1, padding_mode="circular")

    def forward(self, x):
        x = self.conv(x)
        return x.reshape(x.shape[0], x.shape[1], -1).amax(-1) if x.shape[-1] > 1 else x[..., 0]


def test_a_model_that_fx_cannot_trace_still_exports():
    (x, y), _ = toy("text labels")
    assert "aten.conv1d" in assert_exports_match(quick_run((x, y), backbone="test_exports:Branches"), x[:4])


def test_an_export_that_differs_is_not_kept(monkeypatch):
    run, right = quick_run(toy("multilabel")[0]), export.FORMATS["python"]
    wrong = export.Format(".py", right.write, lambda path: lambda x: right.read(path)(x) + 1e-3)
    monkeypatch.setitem(export.FORMATS, "python", wrong)
    with pytest.raises(nasx.NasxError, match="differs from predict"):
        run.export("out/model.py")
    assert not list(Path("out").iterdir())
