import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from toys import QUICK_ARGUMENTS

CHECKOUT = Path(__file__).parents[1]


def call(*arguments, **options):
    return subprocess.run(list(map(str, arguments)), check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def wheel(folder):
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (CHECKOUT / ".git").exists() or not shutil.which("git"):
        pytest.skip("needs a git checkout")
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_runs_the_example(source, tmp_path):
    site = tmp_path / "site"
    call(
        sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", site, source(tmp_path)
    )
    assert {path.name for path in site.iterdir() if "-" not in path.name} == {"bin", "nasx"}
    assert (site / "nasx/configs/thesis.yaml").exists()
    environment = os.environ | {"PYTHONPATH": str(site)}
    assert str(site) in call(sys.executable, "-c", "import nasx; print(nasx.__file__)", env=environment)
    assert "accuracy" in call(sys.executable, site / "bin/nasx", "run", "long-range", *QUICK_ARGUMENTS, env=environment)
