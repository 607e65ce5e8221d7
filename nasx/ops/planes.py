"""Complex arithmetic as real matrix products.

A complex array is two real planes. Just before spectra are multiplied they become three, whose plain products make up
the complex one (Gauss's trick), which saves a quarter of the work.
"""

from typing import Literal

import torch
from torch import Tensor

from nasx.ops.stencil import constant

Role = Literal["input", "filter", "output"]

# (a + ib)(c + id) = (a + b)c (1 + i) - b(c + d) + a(d - c) i
_PLANES: dict[Role | None, list[list[int]]] = {
    "input": [[1, 1], [0, 1], [1, 0]],
    "filter": [[1, 0], [1, 1], [-1, 1]],
    "output": [[1, 1], [-1, 0], [0, 1]],
    None: [[1, 0], [0, 1]],
}


@constant
def planes(role: Role | None, dtype: torch.dtype, device: torch.device) -> Tensor:
    return torch.tensor(_PLANES[role], dtype=dtype, device=device)


def real_form(matrices: Tensor, real_input: bool, role: Role | None, first: bool = True, last: bool = True) -> Tensor:
    """Complex (batch, outputs, inputs) as real matrices, which give three planes for a `role` and otherwise two.

    The planes come before the inputs of an axis's `first` matrix, and after the outputs of its `last`.
    """
    pairs = torch.view_as_real(matrices.resolve_conj())
    products = _products(role, 1 if real_input else 2, pairs.dtype, pairs.device)
    layout = "q" + ("oP" if last else "Po") + ("pi" if first else "ip")
    return torch.einsum(f"qoiz,zPp->{layout}", pairs, products).flatten(3).flatten(1, 2)


@constant
def _products(role: Role | None, inputs: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    """(real or imaginary part of an entry, output plane, input plane)."""
    multiplication = torch.tensor([[[1, 0], [0, 1]], [[0, -1], [1, 0]]], dtype=dtype, device=device)
    return (planes(role, dtype, device) @ multiplication)[..., :inputs].contiguous()
