"""Random inputs and solutions for Burgers' equation, Darcy flow and Navier-Stokes, as Li et al. (2021) pose them."""

import math
from collections.abc import Callable

import numpy as np
import torch
from scipy.fft import dstn, idctn, idstn
from scipy.sparse.linalg import LinearOperator, cg
from torch import Tensor


def burgers_start(seed: int, points: int) -> np.ndarray:
    """A periodic draw from N(0, 625 (25 - Laplacian)^-2), less its mean."""
    spread = math.sqrt(2) * 25 / ((2 * math.pi * np.arange(1, points // 2 + 1)) ** 2 + 25)
    waves = np.random.default_rng(seed).standard_normal((len(spread), 2)) @ [1, 1j]
    return np.fft.irfft(np.r_[0, spread * waves / 2], points, norm="forward")


def solve_burgers(start: Tensor, grid: int, viscosity: float = 0.1, length: float = 2 * math.pi) -> Tensor:
    """u at time 1, where u_t + u u_x = viscosity u_xx on a circle. Waves too fine for the `grid` die at once."""
    numbers = torch.arange(grid // 2 + 1, dtype=start.dtype, device=start.device)
    k = numbers * 2 * math.pi / length
    slope = -0.5j * k * (numbers <= grid / 3)

    def advection(u: Tensor) -> Tensor:
        return slope * torch.fft.rfft(torch.fft.irfft(u, grid, norm="forward").square(), norm="forward")

    u = torch.fft.rfft(start, norm="forward")[..., : len(k)]
    u = _unit_time(u, viscosity * k**2, advection, math.ceil(grid / 2 * max(1, 2 * math.pi / length)))
    return torch.fft.irfft(u, start.shape[-1], norm="forward")


def darcy_coefficient(seed: int, points: int) -> np.ndarray:
    """12 where a draw from N(0, (9 - Laplacian)^-2) is positive, and 3 elsewhere."""
    squares = np.add.outer(*[np.arange(points) ** 2] * 2)
    weights = np.where(squares, 1 / (math.pi**2 * squares + 9), 0)
    return np.where(
        idctn(weights * np.random.default_rng(seed).standard_normal(weights.shape), norm="ortho") >= 0, 12.0, 3.0
    )


def solve_darcy(a: np.ndarray, force: np.ndarray | float = 1.0) -> np.ndarray:
    """-div(a grad u) = force on the unit square, with u = 0 around it, by five-point differences.

    Conjugate gradients need a dozen steps, as the problem with a = 1, which a sine transform solves, is nearly it.
    """
    n = len(a) - 2
    down, across = (a[1:, 1:-1] + a[:-1, 1:-1]) / 2, (a[1:-1, 1:] + a[1:-1, :-1]) / 2
    eigenvalues = np.add.outer(*[2 - 2 * np.cos(math.pi * np.arange(1, n + 1) / (n + 1))] * 2)

    def divergence(inner: np.ndarray) -> np.ndarray:
        u = np.pad(inner.reshape(n, n), 1)
        return -(np.diff(down * np.diff(u[:, 1:-1], axis=0), axis=0) + np.diff(across * np.diff(u[1:-1]))).ravel()

    def poisson(residual: np.ndarray) -> np.ndarray:
        return idstn(dstn(residual.reshape(n, n), 1) / eigenvalues, 1).ravel()

    operator, guess = (LinearOperator((n * n, n * n), own, dtype=float) for own in (divergence, poisson))
    load = np.broadcast_to(force, a.shape)[1:-1, 1:-1].ravel() / (n + 1) ** 2
    return np.pad(cg(operator, load, rtol=1e-6, M=guess)[0].reshape(n, n), 1)


def vorticity_start(seed: int, points: int) -> np.ndarray:
    """A periodic draw from N(0, 7^3 (49 - Laplacian)^-2.5), less its mean."""
    squares = np.add.outer(*[np.fft.fftfreq(points, 1 / points) ** 2] * 2)
    spread = np.where(squares, math.sqrt(2) * 7**1.5 * (4 * math.pi**2 * squares + 49) ** -1.25, 0)
    waves = np.random.default_rng(seed).standard_normal((points, points, 2)) @ [1, 1j]
    return np.fft.ifft2(spread * waves, norm="forward").real


def solve_navier_stokes(start: Tensor, viscosity: float, frames: int, forcing: float = 0.1) -> Tensor:
    """The vorticity on the unit torus at times 1, 2 and so on, along a new last axis."""
    grid = start.shape[-1]
    x = torch.arange(grid, dtype=start.dtype, device=start.device) * 2 * math.pi / grid
    kx, ky = (2 * math.pi * own(grid, 1 / grid).to(start) for own in (torch.fft.fftfreq, torch.fft.rfftfreq))
    kx, force = kx[:, None], torch.fft.rfft2(forcing * ((x[:, None] + x).sin() + (x[:, None] + x).cos()))
    laplacian, kept = kx**2 + ky**2, torch.maximum(kx.abs(), ky) <= 2 * math.pi * grid / 3
    stream = torch.where(laplacian > 0, 1 / laplacian, 0)
    factors = 1j * torch.stack(torch.broadcast_tensors(ky * stream, -kx * stream, kx, ky))

    def advection(w: Tensor) -> Tensor:
        u, v, w_x, w_y = torch.fft.irfft2(factors * w[..., None, :, :], (grid, grid)).unbind(-3)
        return force - kept * torch.fft.rfft2(u * w_x + v * w_y)

    states = [torch.fft.rfft2(start)]
    for _ in range(frames):
        states.append(_unit_time(states[-1], viscosity * laplacian, advection, grid))
    return torch.fft.irfft2(torch.stack(states[1:], -3), (grid, grid)).movedim(-3, -1)


def _unit_time(state: Tensor, decay: Tensor, rest: Callable[[Tensor], Tensor], steps: int) -> Tensor:
    """state' = -decay * state + rest(state), by fourth-order Runge-Kutta with the decay taken exactly."""
    half, dt = torch.exp(-decay / steps / 2), 1 / steps
    for _ in range(steps):
        a = rest(state)
        b = rest(half * (state + dt / 2 * a))
        c = rest(half * state + dt / 2 * b)
        d = rest(half * (half * state + dt * c))
        state = half * (half * (state + dt / 6 * a) + dt / 3 * (b + c)) + dt / 6 * d
    return state
