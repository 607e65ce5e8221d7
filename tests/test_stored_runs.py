import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from stored_runs import ROOT, RUNS, X

import nasx
from nasx.pipeline.folder import FORMAT


def test_todays_format_has_a_run_of_each_space():
    assert {path.name for path in (ROOT / f"format-{FORMAT}").iterdir()} == RUNS.keys()


@pytest.mark.parametrize("path", sorted(ROOT.glob("*/*")), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_stored_run_opens_whole(path):
    run = nasx.load(path)
    np.testing.assert_allclose(run.predict_proba(X), np.load(path / "expected.npy"), atol=1e-5)
    assert run.labels == ["a", "b"] and run.scores["validation"]["nll"] > 0
    assert "Learning curves" in run.report("report.html").read_text("utf-8")


def edited(change):
    shutil.copytree(ROOT / "format-1/none", "run")
    record = json.loads(Path("run/run.json").read_text())
    Path("run/run.json").write_text(json.dumps(record | change))
    return "run"


def test_a_later_format_asks_for_an_upgrade():
    with pytest.raises(nasx.NasxError, match="Upgrade nasx"):
        nasx.load(edited({"format": FORMAT + 1}))


@pytest.mark.parametrize("command", [["predict", "x.npy", "--out", "y.npy"], ["export", "--out", "m.py"], ["report"]])
def test_a_run_that_names_code_does_not_run_it(cli, command):
    Path("theirs.py").write_text("open('ran', 'w')")
    np.save("x.npy", X)
    status, _, message = cli(command[0], edited({"backbone": {"name": "theirs.py:make"}}), *command[1:])
    assert status == 2 and "--trust" in message and not Path("ran").exists()
