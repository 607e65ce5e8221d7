"""The relaxed DARTS operations in place of a backbone's convolutions: the baseline for XD (Section 10.2.3)."""

from typing import Annotated, Any, Literal

from pydantic import Field
from torch import Tensor, nn

from nasx.core.choice import Relaxation
from nasx.ops.mixed import MixedOperation
from nasx.spaces.continuous import ContinuousSpace
from nasx.spaces.space import searchable
from nasx.surgery.sites import Site, replace_layers


class DartsOperations(ContinuousSpace):
    kind: Literal["darts-ops"] = "darts-ops"
    perturb: Annotated[float, Field(gt=0, lt=1)] = 0.1

    def supernet(self, model: nn.Module, example: Tensor, relaxation: Relaxation) -> nn.Module:
        causal = self.is_causal(model, example)
        self.check_relaxation(relaxation)

        def mixed(site: Site) -> nn.Module:
            conv, geometry = self.convolution_at(site)
            layer = MixedOperation(
                geometry, site.size(geometry.dims), conv.weight, conv.bias, causal, self.perturb, relaxation
            )
            return layer.to(conv.weight.device, conv.weight.dtype)

        return self.marked(searchable(replace_layers(model, example, mixed)), relaxation, causal=causal)

    @classmethod
    def summary(cls, layer: nn.Module) -> dict[str, Any] | None:
        if not isinstance(layer, MixedOperation):
            return None
        shares = (round(share, 4) for share in layer.choice.probabilities().tolist())
        return {"shares": dict(zip(layer.choice.options, shares, strict=True))}

    @classmethod
    def in_words(cls, summary: dict[str, Any]) -> str:
        largest = sorted(summary["shares"].items(), key=lambda item: -item[1])[:3]
        return ", ".join(f"{share:.2f} {name}" for name, share in largest)
