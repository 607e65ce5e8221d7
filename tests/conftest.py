import os

import pooch
import published
import pytest
import torch
from hypothesis import HealthCheck, settings

from nasx.cli import main

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Test processes that each spin a thread per core slow one another down many times over. With one thread, a run also
# stays in the process that a test watches.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a GPU")


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    download = pooch.HTTPDownloader.__call__

    def only_from_loopback(downloader, url, *arguments):
        assert url.startswith("http://127.0.0.1:"), f"A test tried to download {url}."
        return download(downloader, url, *arguments)

    monkeypatch.setattr(pooch.HTTPDownloader, "__call__", only_from_loopback)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command line in this process: (exit status, standard output, standard error)."""

    def call(*arguments):
        monkeypatch.setattr("sys.argv", ["nasx", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return call


@pytest.fixture(scope="session")
def published_files(tmp_path_factory):
    return published.write_all(tmp_path_factory.mktemp("published"))
