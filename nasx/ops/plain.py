"""Any geometry as ordinary torch.nn layers."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import Any

from torch import Tensor, nn

from nasx.ops.geometry import CONVS, Geometry, Padding, PaddingMode

PADS: dict[PaddingMode, tuple[Any, ...]] = {
    "zeros": (nn.ZeroPad1d, nn.ZeroPad2d, nn.ZeroPad3d),
    "circular": (nn.CircularPad1d, nn.CircularPad2d, nn.CircularPad3d),
    "reflect": (nn.ReflectionPad1d, nn.ReflectionPad2d, nn.ReflectionPad3d),
    "replicate": (nn.ReplicationPad1d, nn.ReplicationPad2d, nn.ReplicationPad3d),
}


def plain_conv(geometry: Geometry, size: Sequence[int], weight: Tensor, bias: Tensor | None) -> nn.Module:
    """A convolution with these weights for inputs of `size`, behind padding layers if it cannot pad itself."""
    g = geometry
    pads = list(_padding_steps(g.padding, g.padding_mode, size))
    pads_itself = pads == [(g.padding_mode, g.padding)] and all(before == after for before, after in g.padding)
    pads_itself &= can_pad_itself(g.stride)
    own: dict[str, Any] = {"padding": tuple(p for p, _ in g.padding), "padding_mode": g.padding_mode}
    shape: dict[str, Any] = {"kernel_size": g.kernel_size, "stride": g.stride, "dilation": g.dilation}
    conv = CONVS[g.dims](
        g.in_channels, g.out_channels, groups=g.groups, device="meta", **shape, **(own if pads_itself else {})
    )
    conv.weight = nn.Parameter(weight.detach().contiguous().clone())
    conv.bias = None if bias is None else nn.Parameter(bias.detach().clone())
    if pads_itself or not pads:
        return conv
    layers = {f"pad{i}": PADS[mode][g.dims - 1](flat(amounts)) for i, (mode, amounts) in enumerate(pads)}
    return nn.Sequential(OrderedDict(layers, conv=conv))


def can_pad_itself(stride: Sequence[int]) -> bool:
    """On a CPU, torch 2.14's padded and strided conv3d corrupts memory going backwards if the kernel is long."""
    return len(stride) < 3 or max(stride) == 1


def flat(padding: Padding) -> tuple[int, ...]:
    """Padding in torch's order: last axis first."""
    return tuple(amount for pair in reversed(padding) for amount in pair)


def _padding_steps(padding: Padding, mode: PaddingMode, size: Sequence[int]) -> Iterator[tuple[PaddingMode, Padding]]:
    """torch wraps or reflects at most once per layer, so padding longer than the input takes several."""

    def growth(axes: Sequence[bool]) -> Padding:
        return tuple((max(a, 0), max(b, 0)) if used else (0, 0) for (a, b), used in zip(padding, axes, strict=True))

    # A single value has no mirror image but itself.
    lone = [mode == "reflect" and n == 1 for n in size]
    if any(flat(repeated := growth(lone))):
        yield "replicate", repeated
    wanted = growth([not single for single in lone])
    done: Padding = ((0, 0),) * len(size)
    while any(a < b for a, b in zip(flat(done), flat(wanted), strict=True)):
        limits = [n + sum(pair) - (mode == "reflect") for n, pair in zip(size, done, strict=True)]
        step = tuple(
            (limit, limit)
            if mode in ("circular", "reflect") and max(a - c, b - d) > limit
            else (max(a - c, 0), max(b - d, 0))
            for (a, b), (c, d), limit in zip(wanted, done, limits, strict=True)
        )
        yield mode, step
        done = _sum(done, step, 1)
    if any(flat(excess := _sum(padding, _sum(done, repeated, 1), -1))):
        yield "zeros", excess


def _sum(first: Padding, second: Padding, sign: int) -> Padding:
    return tuple((a + sign * c, b + sign * d) for (a, b), (c, d) in zip(first, second, strict=True))
