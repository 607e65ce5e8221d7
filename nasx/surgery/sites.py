"""Find a model's layers with the inputs they really get, and replace them in a copy."""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from nasx.core.errors import NasxError
from nasx.ops.geometry import CONVS, Conv, Geometry, centred
from nasx.ops.plain import flat
from nasx.ops.spatial import CONVOLVE


class Skip(Exception):
    """Raised while replacing a layer, with the reason for leaving it as it is."""


@dataclass
class Site:
    """A layer, and the shape of its input each time that the model called it."""

    path: str
    module: nn.Module
    shapes: list[torch.Size] = field(default_factory=list)
    extra_arguments: bool = False

    def size(self, dims: int) -> tuple[int, ...]:
        """The size of its smallest input along the last `dims` axes."""
        return tuple(min(sizes) for sizes in zip(*(shape[-dims:] for shape in self.shapes), strict=True))


@dataclass(frozen=True)
class Surgery:
    model: nn.Module
    replaced: list[str]
    skipped: dict[str, str]


ANY_CONV = (*CONVS.values(), nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)


def replace_layers(
    model: nn.Module,
    example: Tensor,
    make: Callable[[Site], nn.Module],
    kinds: tuple[type[nn.Module], ...] = ANY_CONV,
) -> Surgery:
    """A copy of `model` with `make(site)` in place of each layer of `kinds`, unless `make` raises Skip."""
    model = clone(model)
    new: dict[nn.Module, nn.Module] = {}
    replaced, skipped = list[str](), dict[str, str]()
    for site in observe(model, example, kinds):
        try:
            if any(site.path.startswith(f"{outer}." if outer else "") for outer in replaced):
                continue
            if not site.shapes:
                raise Skip("the model did not call it on the example")
            new[site.module] = make(site).train(site.module.training)
            replaced.append(site.path)
        except Skip as reason:
            skipped[site.path] = str(reason)
    return Surgery(swap(model, new), replaced, skipped)


def swap(model: nn.Module, new: Mapping[nn.Module, nn.Module]) -> nn.Module:
    """Put the new modules in place, under every name that a shared one has."""
    for path, module in list(model.named_modules(remove_duplicate=False)):
        if path and module in new:
            model.set_submodule(path, new[module])
    return new.get(model, model)


def clone(model: nn.Module) -> nn.Module:
    # Hook-based weight norm leaves a computed weight on the module, which deepcopy refuses.
    values = (value for module in model.modules() for value in vars(module).values())
    computed = {id(v): v.detach().clone() for v in values if isinstance(v, Tensor) and not v.is_leaf}
    return copy.deepcopy(model, computed)


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Run the model without gradients, and without moving BatchNorm's statistics."""
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for module, mode in modes.items():
            module.training = mode


def try_on(model: nn.Module, example: Tensor, name: str = "The model") -> Tensor:
    """The model's output in evaluation mode, or an error that says on what it failed."""
    if not isinstance(example, Tensor):
        raise NasxError(f"The example must be a tensor, not a {type(example).__name__}.")
    try:
        with evaluating(model):
            return model(example)
    except (RuntimeError, AssertionError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise NasxError(f"{name} fails on an input of shape {tuple(example.shape)}: {error}") from error


def observe(model: nn.Module, example: Tensor, kinds: tuple[type[nn.Module], ...]) -> list[Site]:
    sites = {module: Site(path, module) for path, module in model.named_modules() if isinstance(module, kinds)}

    def record(module: nn.Module, args: tuple[Tensor, ...], keywords: dict[str, Tensor]) -> None:
        sites[module].shapes.append(getattr([*args, *keywords.values()][0], "shape", torch.Size()))
        sites[module].extra_arguments |= len(args) + len(keywords) > 1

    hooks = [module.register_forward_pre_hook(record, with_kwargs=True) for module in sites]
    try_on(model, example)
    for hook in hooks:
        hook.remove()
    return list(sites.values())


def convolution_at(site: Site) -> tuple[Conv, Geometry]:
    """The site's convolution and what it really computes, which for a subclass takes an experiment."""
    conv = site.module
    if not isinstance(conv, Conv):
        raise Skip("it is a transposed convolution")
    declared = Geometry.of(conv)
    if type(conv).forward is CONVS[declared.dims].forward and not conv._forward_hooks and not _overrides(conv):
        return conv, declared
    found = {_match(conv, declared, shape[-declared.dims :]) for shape in set(site.shapes)}
    if len(found) > 1:
        raise Skip(f"{type(conv).__name__} pads each of its inputs differently")
    return conv, found.pop()


def _overrides(conv: Conv) -> bool:
    return type(conv)._conv_forward is not CONVS[len(conv.kernel_size)]._conv_forward


def _match(conv: Conv, declared: Geometry, size: torch.Size) -> Geometry:
    """Try the paddings that subclasses use: the declared one, TensorFlow's "same", and causal."""
    axes = zip(size, declared.stride, declared.extent, strict=True)
    same = tuple(centred(max((-(-n // stride) - 1) * stride + extent + 1 - n, 0)) for n, stride, extent in axes)
    probe = clone(conv).to("cpu", torch.double)
    assert isinstance(probe, Conv)
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(1, conv.in_channels, *size, dtype=torch.double, generator=generator)
    with evaluating(probe):
        for parameter in probe.parameters():
            parameter.normal_(generator=generator)
        actual = probe(x)
        for padding in (declared.padding, same, tuple((extent, 0) for extent in declared.extent)):
            geometry = replace(declared, padding=padding)
            if isinstance(actual, Tensor) and geometry.output_size(size) == actual.shape[2:]:
                padded = F.pad(x, flat(padding), "constant" if conv.padding_mode == "zeros" else conv.padding_mode)
                convolve = CONVOLVE[geometry.dims]
                expected = convolve(padded, probe.weight, probe.bias, conv.stride, 0, conv.dilation, conv.groups)
                if expected.shape == actual.shape and torch.allclose(actual, expected):
                    return geometry
    raise Skip(f"{type(conv).__name__} computes something other than a plain convolution")
