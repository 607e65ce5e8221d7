"""Running every export in a folder, for a process of its own."""

import json
import runpy
import sys

import numpy as np
import onnxruntime
import pytest
import torch


def outputs_and_labels(folder, x):
    assert not sys.modules.get("nasx")
    sys.modules["nasx"] = None
    batches = np.split(x.astype(np.float32), [1])
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    extra = {"labels": ""}
    program = torch.export.load(folder / "model.pt2", extra_files=extra).module()
    code = runpy.run_path(str(folder / "model.py"))

    if None not in code["INPUT_SHAPE"][1:]:
        longer = np.concatenate([batches[0]] * 2, -1)
        for model in (lambda x: session.run(None, {"x": x.numpy()}), program, code["load"]()):
            with pytest.raises(Exception, match=r"(?i)expected|guard"):
                model(torch.tensor(longer))

    outputs = {
        "onnx": np.concatenate([session.run(None, {"x": batch})[0] for batch in batches]),
        "pt2": torch.cat([program(torch.tensor(batch)) for batch in batches]).detach().numpy(),
        "python": code.get("predict_proba", code["predict"])(x),
        "decisions": code["predict"](x),
    }
    labels = session.get_modelmeta().custom_metadata_map["labels"], extra["labels"]
    return outputs, [*map(json.loads, labels), code["LABELS"]]
