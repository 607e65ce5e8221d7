"""Several trainings of one network, as one."""

from collections.abc import Sequence

from torch import Tensor, nn


class Ensemble(nn.Module):
    """The mean of its members' outputs."""

    def __init__(self, members: Sequence[nn.Module]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, x: Tensor) -> Tensor:
        first, *others = (member(x) for member in self.members)
        return sum(others, first) / len(self.members)


def joined(members: Sequence[nn.Module]) -> nn.Module:
    return members[0] if len(members) == 1 else Ensemble(members)


def members_of(network: nn.Module) -> list[nn.Module]:
    return list(network.members) if isinstance(network, Ensemble) else [network]
