"""Moving values between torch's layout and tiles that are position-major, as matrix products want them."""

import math

import torch
from torch import Tensor

from nasx.ops.layout import copy_transposed, empty_image, is_channels_last
from nasx.ops.memory import scratch


class Gathering:
    """(batch, channels, *size) to and from (*a tile's places, groups, tiles, batch, channels in a group)."""

    def __init__(self, positions: list[Tensor], size: tuple[int, ...], groups: int, device: torch.device) -> None:
        """For each axis, `positions` is (places, tiles): what stands there, or -1 for zero."""
        self.size, self.groups, self.count = size, groups, math.prod(size)
        index = torch.zeros(1, 1, dtype=torch.long)
        for own, n in zip(positions, size, strict=True):
            index, own = index[:, None, :, None], own[:, None, :]
            index = (index * n + own).where((index >= 0) & (own >= 0), -1).flatten(2).flatten(0, 1)
        self.places, self.tiles = index.shape
        index = index.where(index >= 0, self.count)
        self.in_order = self.tiles == 1 and index[:, 0].equal(torch.arange(self.places).clamp_max(self.count))
        rows = (index[:, None] * groups + torch.arange(groups)[:, None]).flatten()
        self.rows, self.padding = rows.to(device), (rows >= self.count * groups).nonzero()[:, 0].to(device)
        # A position stands in several tiles if they overlap. Each layer holds one of its places, or the row of zeros.
        used = (rows < self.count * groups).nonzero()[:, 0]
        owners, order = rows[used].sort(stable=True)
        ranks = torch.arange(len(owners)) - torch.searchsorted(owners, owners)
        layers = torch.full((int(ranks.max()) + 1 if len(ranks) else 1, self.count * groups), len(rows))
        layers[ranks, owners] = used[order]
        self.first = layers[0].to(device)
        again = (layers[1:] < len(rows)).nonzero()
        self.again, self.again_places = again[:, 1].to(device), layers[1:][again[:, 0], again[:, 1]].to(device)

    def gather(self, x: Tensor) -> Tensor:
        """As (1, places, rest). It lasts until the next gathering."""
        batch, width = len(x), x.shape[1] // self.groups
        if self.in_order and self.places == self.count and self.groups == len(self.size) == 1 and x.is_contiguous():
            return x.view(1, -1, self.count).mT
        if self._moves_pixels(is_channels_last(x)):
            tiles = scratch("tiles", (len(self.rows), batch, width), x.dtype, x.device)
            pixels = self.rows.clamp_max(self.count - 1)[:, None] + self.count * torch.arange(batch, device=x.device)
            torch.index_select(x.movedim(1, -1).view(-1, width), 0, pixels.flatten(), out=tiles.view(-1, width))
            return tiles.index_fill_(0, self.padding, 0).view(1, self.places, -1)
        length = self.places if self.in_order else self.count + 1
        whole = scratch("whole", (length, self.groups, batch, width), x.dtype, x.device)
        whole[self.count :] = 0
        if self.groups == 1 and x.is_contiguous():
            copy_transposed(x.view(-1, self.count), whole[: self.count].view(self.count, -1), back=False)
        else:
            whole[: self.count] = self._by_position(x)
        if self.in_order:
            return whole.view(1, self.places, -1)
        tiles = scratch("tiles", (len(self.rows), batch * width), x.dtype, x.device)
        return torch.index_select(whole.view(-1, batch * width), 0, self.rows, out=tiles).view(1, self.places, -1)

    def room(self, like: Tensor, batch: int, channels: int) -> Tensor:
        """Where tiles are to be written for `scatter`, ahead of a row of zeros."""
        room = scratch("scattered", (len(self.rows) + 1, batch * channels // self.groups), like.dtype, like.device)
        room[-1] = 0
        return room

    def scatter(self, room: Tensor, batch: int, channels_last: bool) -> Tensor:
        """The adjoint of `gather`."""
        y = empty_image((batch, self.groups * room.shape[1] // batch, *self.size), room, channels_last)
        if self._moves_pixels(channels_last) and not len(self.again):
            pixels, samples = y.movedim(1, -1).view(batch, self.count, -1), torch.arange(batch, device=y.device)
            places = (self.first * batch + samples[:, None]).flatten()
            torch.index_select(room.view(-1, y.shape[1]), 0, places, out=pixels.flatten(0, 1))
            return y
        whole = room[: len(self.first)]
        if not self.in_order:
            whole = scratch("whole", (len(self.first), room.shape[1]), room.dtype, room.device)
            torch.index_select(room, 0, self.first, out=whole)
            if len(self.again):
                whole.index_add_(0, self.again, room.index_select(0, self.again_places))
        if self.groups == 1 and not channels_last:
            copy_transposed(y.view(-1, self.count), whole, back=True)
        else:
            self._by_position(y).copy_(whole.view(self.count, self.groups, batch, -1))
        return y

    def _moves_pixels(self, channels_last: bool) -> bool:
        """Whether a position's channels can go straight to their place, in one pass."""
        return channels_last and self.groups == 1 and not self.in_order

    def _by_position(self, x: Tensor) -> Tensor:
        return x.flatten(2).unflatten(1, (self.groups, -1)).permute(3, 1, 0, 2)
