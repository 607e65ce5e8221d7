"""Settings that follow from the data's shape and size and from the budget. They apply unless a backbone is named."""

import math
from typing import Any

import numpy as np

from nasx.backbones.convnet import SHORTEST
from nasx.core.settings import read_preset
from nasx.pipeline.config import Config
from nasx.pipeline.traits import is_rough, periodic_axes
from nasx.spaces.catalog import parse_space
from nasx.tasks.problem import Problem
from nasx.tasks.task import Task

_USUAL_BUDGET = 300
_GPU_SPEED = 30
_FEW_SAMPLES = 500
_BALANCE = {"balanced_accuracy": 1.0, "macro_f1": 0.5, "macro_f1_by_group": 0.5, "mean_iou": 0.3}
# A batch's statistics and a maximum's kinks each put a floor under the error of a smooth function.
_PRECISE: dict[str, Any] = {"norm": "none", "smooth": True}
# The backbone's keys that follow from the samples' values, and not just from their shapes.
FROM_THE_SAMPLES = ("differences", "magnitudes", "circular", "changes", *_PRECISE)
_FINALISTS = {"dash": ["backbone", "derived", "folded", "random"], "none": ["backbone"], "xd": ["xd"]}


def defaults_for(problem: Problem, config: Config, any_space: bool, gpu: bool) -> dict[str, Any]:
    """With `any_space`, the user has not named one, and XD or a linear model may enter the race."""
    task, samples = problem.task, len(problem.whole)
    # It is the budget asked for, and never a timing, so that the same command makes the same network.
    effort = (config.budget or _USUAL_BUDGET) / _USUAL_BUDGET * (_GPU_SPEED if gpu else 1)
    for_kind = _next_step if task.kind == "next_step" else _dense if task.dense else _whole_sample
    own, variants = for_kind(problem, effort)
    # Amounts get no mixup or dropout, so it falls to decay to make a network forget a sample within some 20 epochs.
    decay = min(1, max(0.1, round(12 * own["batch_size"] / samples, 2))) if task.targets == "continuous" else 0.1
    values: dict[str, Any] = {
        "train.optimizer": {"name": "muon", "lr": 5e-3, "weight_decay": decay},
        "train.average": 0.02,
        "train.members": "auto",
    }
    if task.targets == "categorical" and not task.tokens:
        values["train.balance"] = _BALANCE.get(task.metric, 0)
    if config.space.kind == "dash":
        values["space"] = fitting_space(config)
        values["search"] = _search(task, samples, next(iter(variants.values())))
    finalists = _FINALISTS.get(config.space.kind, [])
    if config.space.kind == "dash" and any_space and _suits_xd(task):
        finalists = [*finalists[:2], "random", "xd"]
    if config.space.kind == "dash" and any_space and _is_quickly_solved(task, samples, effort):
        finalists = [*finalists, "linear"]
    race = {"finalists": finalists, "variants": variants if finalists else {}}
    return values | own | ({"race": race, "tune.values.lr": None} if finalists else {})


def fitting_space(config: Config) -> dict[str, Any]:
    """Changes to the DASH space, less those that the user's own space has decided."""
    shipped = parse_space(read_preset("search_spaces", "dash"))
    changes = {"kernel_sizes": "auto", "dilations": "auto", "normalized": True, "init_std": 0.05}
    return {key: value for key, value in changes.items() if getattr(config.space, key) == getattr(shipped, key)}


def _search(task: Task, samples: int, variant: dict[str, Any]) -> dict[str, Any]:
    """Left to itself it takes the largest kernels, which are slow and learn the samples by heart the soonest."""
    penalty = {"size_penalty": 0.02 * task.signature.dims**2, "size_measure": "kernel_size"}
    return {
        "bilevel": samples >= 100,
        "warmup": 0.15,
        "optimizer": {"lr": 0.01},
        "augment": dict(variant.get("train", {}).get("augment", {})),
        "architecture": {"normalize": "max", "lr": 0.05} | penalty,
    }


def _suits_xd(task: Task) -> bool:
    """It is for sequences and fields, and is slow on large ones."""
    return task.kind == "next_step" or (task.kind == "dense" and math.prod(task.signature.size) <= 4096)


def _is_quickly_solved(task: Task, samples: int, effort: float) -> bool:
    """Whether a linear model takes under a hundredth of the budget, and little memory."""
    signature = task.signature
    features = signature.channels * math.prod(signature.size)
    work = samples * min(samples, features) * (features + 20 * signature.outputs)
    return not task.dense and samples * features <= 2**24 and work <= 1e10 * min(effort, 10)


def _width(base: float, effort: float, samples: int) -> int:
    """Compute is shared between a wider network and more steps, and few samples need no great width."""
    width = min(base * effort**0.25, 2.5 * math.sqrt(samples), 256)
    return max(16, 16 * round(width / 16))


def _halvings(length: int, down_to: int) -> int:
    return max(0, math.ceil(math.log2(length / down_to)))


def _whole_sample(problem: Problem, effort: float) -> tuple[dict[str, Any], dict[str, Any]]:
    task, samples, lengths = problem.task, len(problem.whole), problem.train.samples.lengths
    size, dims, classes = task.signature.size, task.signature.dims, task.targets != "continuous"
    longest, backbone = max(size), dict[str, Any](name="convnet", dropout=0.1 * classes)
    # Most of what pads short sequences to the longest is no reason to stride.
    usual = longest if lengths is None else max(int(np.median(lengths)), longest // 3)
    # One-hot letters have motifs, which bands would blur and a stride would catch only in some places.
    letters = dims == 1 and task.input_scale is None
    if dims == 1 and not letters and (hop := _hop(usual, task.form.rate)):
        backbone |= {"hop": hop, "dropout": 0.2 * classes}
        length = math.ceil(longest / hop)
    else:
        # The cost goes by the positions, so an oblong input is strided as a square one with as many would be.
        side = usual if dims == 1 else round(math.prod(size) ** (1 / dims))
        stride = math.ceil(side / {1: 384, 2: 48, 3: 24}[dims])
        # Signals often have an even period, of which an even stride would only ever see one phase.
        stride = min(stride | (dims == 1 and stride > 2), max(1, min(size) // 4))
        backbone["pool" if letters else "stride"], length = stride, math.ceil(longest / stride)
    if dims == 1:
        # With few samples, a network that sees each one whole learns it by heart.
        stages = min(1 + _halvings(length, 16), max(4, round(math.log2(samples)) - 5))
        backbone |= {"kernel_size": 5} | ({} if "hop" in backbone else _for_the_signal(problem))
    else:
        stages = 1 + _halvings(length, SHORTEST)
    # The first stage has the most positions, so it is there that a narrow one saves the most.
    roomy = "hop" in backbone or (dims == 1 and length <= 128 and (samples >= 1000 or task.signature.channels >= 8))
    width, widest = _width(32 if roomy else 16, effort, samples), _width(64 if dims == 1 else 128, effort, samples)
    backbone |= {"stages": max(2, stages), "blocks": 1 + (effort >= 8), "width": width, "growth": round(widest / width)}
    moved = dict[str, Any](shift=max(1, min(usual, *size) // 8), flip=dims == 2 and size[0] == size[1])
    moved |= {"stretch": 0.15} if classes and "hop" in backbone else {}
    batch = min(64, max(8, samples // 16), max(8, 2**19 // math.prod(size)))
    blends = classes and not task.ragged
    values = {"backbone": backbone, "batch_size": batch} | ({"train.augment.mixup": 0.2} if blends else {})
    # An amount may change with the slightest move or gap.
    placed: dict[str, Any] = {"cutout": usual // 5 * classes} if dims == 1 else {"shift": min(size) // 14 * classes}
    # Where lengths differ, so does the pace, and a feature's place is known only roughly.
    placed |= (
        {"stretch": 0.2} if classes and task.ragged and samples < _FEW_SAMPLES and "differences" in backbone else {}
    )
    precise = _PRECISE if dims > 1 and not classes else {}
    positional = {"backbone": {"positions": True} | precise, "train": {"augment": placed}}
    return values, {"invariant": {"train": {"augment": moved}}, "positional": positional}


def _hop(length: int, rate: int | None) -> int | None:
    """Long signals become frequency bands. So do shorter ones that are known to be sounds, every 8 ms."""
    hop, of_sound = length // min(256, max(128, length // 128)), (rate or 0) // 125
    return max(hop, min(of_sound, length // 16)) if length >= (1024 if rate else 4096) else None


def _for_the_signal(problem: Problem) -> dict[str, Any]:
    """A smooth signal's detail is in its differences. If neighbouring steps are unrelated, it is in their size."""
    if not problem.task.input_scale or problem.task.signature.size[0] < 16:
        return {}
    if is_rough(problem):
        return {"magnitudes": True}
    # Differences that are mostly noise make a few samples all the easier to learn by heart.
    noisy = len(problem.whole) < _FEW_SAMPLES and is_rough(problem, order=1)
    return {"differences": 0 if noisy else 2} | (_PRECISE if problem.task.targets == "continuous" else {})


def _dense(problem: Problem, effort: float) -> tuple[dict[str, Any], dict[str, Any]]:
    task, samples = problem.task, len(problem.whole)
    size, dims = task.signature.size, task.signature.dims
    positions = math.prod(size)
    backbone = {
        "name": "convnet",
        "coordinates": True,
        "stages": 1 + _halvings(max(size), 4 if dims > 1 else 16),
        "kernel_size": 5 if dims == 1 else 3,
        "width": _width(32 if positions <= 2048 else 16, effort, samples * positions),
        "growth": 2 if positions <= 2048 else 4,
    }
    values = {"backbone": backbone, "batch_size": min(16, max(2, 2**15 // positions))}
    if task.metric == "relative_l2":
        values["task.loss"] = "relative_l2"
    if task.kind == "dense":
        backbone |= _PRECISE
        if axes := periodic_axes(problem):
            backbone["circular"] = True
            return values, {"plain": {}, "rolled": {"train": {"augment": {"roll": axes}}}}
    turned = (
        {"flip": True}
        if dims == 1 or size[-1] != size[-2]
        else {"transpose": True, "flip": task.kind == "segmentation"}
    )
    variants = [("plain", {}), ("symmetric", {"train": {"augment": turned}})]
    # The first wins a tie. A picture can nearly always be mirrored, and a physical field often cannot.
    return values, dict(variants[::-1] if task.kind == "segmentation" and dims > 1 else variants)


def _next_step(problem: Problem, effort: float) -> tuple[dict[str, Any], dict[str, Any]]:
    task, samples = problem.task, len(problem.whole)
    (length,) = task.signature.size
    backbone = {"name": "tcn", "blocks": min(7, max(2, _halvings(length, 24))), "kernel_size": 2}
    backbone["width"] = _width(128, effort, samples * length)
    values = {"backbone": backbone, "batch_size": min(32, max(2, 1024 // length)), "train.clip": 1}
    values["train.optimizer"] = {"name": "adamw", "lr": 6e-3, "weight_decay": 0.2}
    light, heavy = (0.25, 0.45) if samples * length < 10**5 else (0.05, 0.25)
    if task.targets == "continuous":
        # Dropout's noise can be many times the error of a good forecast.
        light, heavy = 0, light
        backbone["changes"] = problem.train.samples.y is None and not is_rough(problem)
    return values, {"light": {"backbone": {"dropout": light}}, "heavy": {"backbone": {"dropout": heavy}}}
