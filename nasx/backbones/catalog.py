"""Backbones by name."""

from collections.abc import Mapping
from typing import Any

from nasx.backbones.backbone import Backbone
from nasx.backbones.cell_stack import CellStack
from nasx.backbones.convnet import ConvNet
from nasx.backbones.external import Imported, Timm
from nasx.backbones.linear import Linear
from nasx.backbones.pde import Fno, PdeCnn
from nasx.backbones.protein import ProteinResNet
from nasx.backbones.tcn import Tcn
from nasx.backbones.vision import LeNet, ResNet
from nasx.backbones.wrn import Wrn
from nasx.backbones.wrn1d import Wrn1d
from nasx.core.errors import NasxError, suggest

BACKBONES: dict[str, type[Backbone]] = {
    "convnet": ConvNet,
    "wrn": Wrn,
    "wrn1d": Wrn1d,
    "tcn": Tcn,
    "lenet": LeNet,
    "resnet": ResNet,
    "pde_cnn": PdeCnn,
    "fno": Fno,
    "protein_resnet": ProteinResNet,
    "cells": CellStack,
    "linear": Linear,
}


def parse_backbone(values: Mapping[str, Any]) -> Backbone:
    name = values.get("name", "wrn")
    if not isinstance(name, str):
        raise NasxError(
            "Give the backbone by name or import path, such as file.py:NAME, so that the run can remake it."
        )
    kind = Timm if name.startswith("timm/") else Imported if ":" in name else BACKBONES.get(name)
    if kind is None:
        raise NasxError(
            f"Unknown backbone {name}. {suggest(name, BACKBONES)} "
            "A timm model is timm/NAME, and your own is package.module:NAME or file.py:NAME."
        )
    return kind.parse({**values, "name": name}, "backbone.")
