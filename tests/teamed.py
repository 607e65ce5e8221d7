"""Run under torchrun: each run that a JSON file lists, and then what each process holds."""

import json
import os
import sys
from pathlib import Path

import torch
from toys import quick_run, toy

from nasx.pipeline.journal import Journal
from nasx.training import evaluation

fit, held = Journal.fit, {}


def fit_and_note(journal, name, trainer, *details):
    fit(journal, name, trainer, *details)
    held[f"{journal.folder.path.name}/{name}"] = dict(trainer.model.named_parameters())


if __name__ == "__main__":
    Journal.fit = fit_and_note
    evaluation.inference_batch = lambda *_: 6  # Five batches for two processes.
    for out, settings in json.loads(Path(sys.argv[1]).read_text()).items():
        (x, y), _ = toy("regression", 47)
        quick_run((x, y), (x[:29], y[:29]), out=out, **settings)
    torch.save(held, f"rank{os.environ['RANK']}.pt")
