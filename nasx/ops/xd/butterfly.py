"""K-matrices: products of butterflies.

A butterfly of size n = 2^m has m factors. The one with stride s maps each pair (i, i + s), where i mod 2s < s, by a
complex 2x2 matrix of its own. Twiddles hold them as (blocks, m, 2, 2, n / 2), with real pairs on a last axis.
The last block's strides fall, as an FFT's do, and the blocks before it rise and fall in turn.
"""

import math

import torch
from torch import Tensor

from nasx.ops.precision import at_least_float32


def fourier_twiddles(size: int, depth: int, unitary: bool) -> Tensor:
    """Identities, then the DFT with its outputs in bit-reversed order, which cancels between K, L and M."""
    strides = 2 ** torch.arange(size.bit_length() - 1)[:, None]
    turn = torch.exp((torch.arange(size // 2) % strides).double() * -1j * math.pi / strides)
    one = torch.ones_like(turn)
    fourier = torch.stack([one, one, turn, -turn], 1).unflatten(1, (2, 2)) / (math.sqrt(2) if unitary else 1)
    identity = torch.eye(2)[:, :, None].expand(depth - 1, *fourier.shape)
    return torch.view_as_real(torch.cat([identity, fourier[None]]))


def scale_columns(twiddles: Tensor, scales: Tensor) -> None:
    """Multiply the K-matrix by a diagonal on its right, in place, through the factor that acts first."""
    if len(twiddles) % 2:
        twiddles[0, -1] *= scales.view(1, 2, -1, 1)
    else:
        twiddles[0, 0] *= scales.view(-1, 2).T[:, None, :, None]


def multiply_out(twiddles: Tensor) -> tuple[Tensor, Tensor]:
    """Merge each block's factors into two block-diagonal matrices, of about n^1.5 entries each.

    With an index written as (slow, fast), the large strides give a matrix on `slow` for each `fast`, and the small
    strides a matrix on `fast` for each `slow`. Both are (blocks, other index, outputs, inputs).
    """
    factors = torch.view_as_complex(at_least_float32(twiddles))
    count = factors.shape[1]
    fast = 2 ** (count // 2)
    small, large = factors.split([count // 2, count - count // 2], 1)
    return (
        _merge(large.unflatten(-1, (-1, fast)).transpose(-1, -2)),
        _merge(small.unflatten(-1, (2**count // fast, -1))),
    )


def _merge(factors: Tensor) -> Tensor:
    """(blocks, factors, 2, 2, matrices, size / 2) to (blocks, matrices, size, size), doubling the size each time."""
    blocks, count, _, _, matrices, _ = factors.shape
    product = factors.new_ones(blocks, matrices, 2**count, 1, 1)
    for level, factor in enumerate(factors.permute(1, 0, 4, 2, 3, 5)):
        size = 2**level
        pairs = factor.unflatten(-1, (-1, size)).permute(0, 1, 4, 2, 3, 5).unsqueeze(4)
        product = product.reshape(blocks, matrices, -1, 2, size, 1, size) * pairs
    return product.reshape(blocks, matrices, 2**count, 2**count)


def stages(on_slow: Tensor, on_fast: Tensor) -> list[Tensor]:
    """One K-matrix as block-diagonal stages that act on slow, fast, slow, ..., fast."""
    slow, fast = list(on_slow), list(on_fast)
    result = []
    if len(slow) % 2 == 0:
        identity = torch.eye(on_slow.shape[-1], dtype=on_slow.dtype, device=on_slow.device)
        result = [identity.expand_as(slow[0]), fast[0].mT]
    for block in range(1 - len(slow) % 2, len(slow), 2):
        # A rising block is a falling one transposed, so its stages merge with its neighbours'.
        result.append(slow[block] @ slow[block - 1].mT if block else slow[block])
        result.append(fast[block + 1].mT @ fast[block] if block + 1 < len(slow) else fast[block])
    return result


def times(matrix: list[Tensor], columns: Tensor) -> Tensor:
    """The K-matrix with these stages times complex (n, columns)."""
    values = columns.view(-1, len(matrix[0]), columns.shape[1])
    for stage in matrix:
        values = stage @ values.transpose(0, 1)
    return values.flatten(0, 1)
