import numpy as np
import pytest
import torch
from rich.console import Console

from nasx.data.settings import SourceSettings
from nasx.datasets import solvers
from nasx.datasets.catalog import load_built_in


def test_burgers_matches_the_cole_hopf_solution():
    start, k = solvers.burgers_start(0, 8192), np.arange(4097)
    potential = np.fft.irfft(np.fft.rfft(start) / (1j * k.clip(1)))
    heat = np.fft.rfft(np.exp(-potential / 0.2)) * np.exp(-0.1 * k**2)
    exact = -0.2 * np.fft.irfft(1j * k * heat) / np.fft.irfft(heat)
    np.testing.assert_allclose(solvers.solve_burgers(torch.tensor(start), 1024), exact, atol=2e-5)


def test_random_fields_have_their_stated_variance():
    line, plane = np.arange(1, 33), np.add.outer(*[np.fft.fftfreq(16, 1 / 16) ** 2] * 2).ravel()[1:]
    for draw, points, variance in (
        (solvers.burgers_start, 64, (2 * 625 / (4 * np.pi**2 * line**2 + 25) ** 2).sum()),
        (solvers.vorticity_start, 16, (2 * 7**3 / (4 * np.pi**2 * plane + 49) ** 2.5).sum()),
    ):
        assert np.var([draw(seed, points) for seed in range(1000)]) == pytest.approx(variance, rel=0.1)


def test_darcy_converges_at_second_order_to_a_known_solution():
    def error(points):
        x, y = np.pi * np.stack(np.meshgrid(*[np.linspace(0, 1, points)] * 2, indexing="ij"))
        a, u = 1 + x, np.sin(x) * np.sin(2 * y)
        return np.abs(solvers.solve_darcy(a, np.pi**2 * (5 * a * u - np.cos(x) * np.sin(2 * y))) - u).max()

    assert error(81) < 1e-3 and error(41) / error(81) == pytest.approx(4, rel=0.05)
    # The centre of a square under an even load.
    assert solvers.solve_darcy(np.ones((421, 421)))[210, 210] == pytest.approx(0.0736714, rel=1e-4)


def test_navier_stokes_matches_a_known_solution_and_converges():
    x = torch.arange(16, dtype=torch.double) * 2 * torch.pi / 16
    force, decay = 0.1 * ((x[:, None] + x).sin() + (x[:, None] + x).cos()), 8 * torch.pi**2 * 0.01
    # Waves of one length do not move one another.
    start = (x[:, None] - x).sin()
    exact = start * np.exp(-2 * decay) + force * (1 - np.exp(-2 * decay)) / decay
    torch.testing.assert_close(solvers.solve_navier_stokes(start, 0.01, 2)[..., 1], exact)

    def solved(grid):
        x = torch.arange(grid, dtype=torch.double) * 2 * torch.pi / grid
        return solvers.solve_navier_stokes(x[:, None].sin() + (2 * x).cos(), 1e-3, 3)[:: grid // 16, :: grid // 16]

    assert (solved(32) - solved(64)).abs().max() < (solved(16) - solved(64)).abs().max() / 100


def test_vorticity_moves_with_the_flow():
    x = torch.arange(32, dtype=torch.double) * 2 * torch.pi / 32
    start = 0.01 * (x[:, None].sin() + (2 * x).cos())
    # psi = w / |k|^2 for each wave, and w_t = -(psi_y w_x - psi_x w_y).
    expected = -1e-4 * (-1 / 2 + 2) * x[:, None].cos() * (2 * x).sin()
    torch.testing.assert_close(
        solvers.solve_navier_stokes(start, 0, 1, forcing=0)[..., 0] - start, expected, atol=3e-6, rtol=0
    )


@pytest.mark.parametrize(
    ("name", "grid", "shape"),
    [("burgers-256", 64, (1, 256)), ("darcy-85", 41, (1, 9, 9)), ("navier-stokes-1e-5", 16, (10, 16, 16, 10))],
)
def test_a_pde_task_needs_no_download_and_says_so(name, grid, shape, monkeypatch):
    first = load_built_in(name, SourceSettings(samples=8, grid=grid), Console(quiet=True))
    assert first.generated and first.final.x.shape == (8, *shape) and np.isfinite(first.test.y).all()
    assert not (first.test.x[0] == first.final.x[0]).all()
    monkeypatch.delattr(solvers, "_unit_time")
    monkeypatch.delattr(solvers, "solve_darcy")
    assert (load_built_in(name, SourceSettings(samples=8, grid=grid), Console(quiet=True)).test.y == first.test.y).all()
