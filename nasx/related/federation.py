"""`nasx federate`: FedEx inside successive halving (Algorithms 7 and 9), with a data set's groups as the clients."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt
from rich.console import Console

from nasx.core.errors import NasxError
from nasx.core.settings import Settings
from nasx.pipeline.folder import RunFolder
from nasx.pipeline.request import nested
from nasx.pipeline.result import Run
from nasx.related.fedex import SERVER_RANGES, FedEx, Report, Schedule, client_step, draw, perturbed
from nasx.related.groups import Groups, by_group
from nasx.related.local import Batch


class FederationSettings(Settings):
    rounds: PositiveInt = 400
    """For all arms together."""
    final_rounds: PositiveInt = 100
    """How many of them the winning arm has had by the end."""
    rate: Annotated[int, Field(ge=2)] = 3
    eliminations: PositiveInt = 2
    clients: PositiveInt = 5
    candidates: PositiveInt = 27
    radius: Annotated[float, Field(ge=0, le=1)] = 0.1
    schedule: Schedule = "aggressive"
    objective: Literal["global", "personalised"] = "global"

    def plan(self) -> list[tuple[int, int]]:
        """For each round: how many arms are left, and which of them it trains (Appendix 3.D.1)."""
        fields = [self.rate**left for left in range(self.eliminations, 0, -1)]
        each = (self.rounds - self.final_rounds) // (sum(fields) - self.eliminations)
        if not 0 < each * self.eliminations <= self.final_rounds:
            raise NasxError(f"federation.rounds and final_rounds do not leave the {fields[0]} arms a fair share each.")
        heats = [(field, arm) for field in fields for arm in range(field) for _ in range(each)]
        return heats + [(1, 0)] * (self.final_rounds - each * self.eliminations)


def federate(data: Any, *, out: str | Path, quiet: bool = False, **settings: Any) -> Run:
    """Train one model on the groups of `data`, or on a list of data sets, tuning the clients' settings as it goes."""
    values = nested({"space": "none"} | settings)
    own, folder = FederationSettings.parse(values.pop("federation", {}), "federation."), RunFolder(Path(out))
    groups, plan = Groups.of(data, values, own), own.plan()
    if groups.config.space.given is None or min(map(len, groups.splits.values())) < 2:
        raise NasxError("nasx federate needs a space with nothing to search, and two samples or more in each group.")
    with folder.locked():
        if not groups.is_done(folder):
            _Federation(groups, own).run(plan, folder, Console(quiet=quiet))
            groups.finish(folder, groups.config.space.given)
    return Run(folder, trust=True)


class _Federation:
    def __init__(self, groups: Groups, own: FederationSettings) -> None:
        self.groups, self.own, self.network = groups, own, groups.model.network
        # With a stream for each arm, one candidate and many start from the same settings.
        randoms = (np.random.default_rng((groups.config.seed, arm)) for arm in range(own.rate**own.eliminations))
        servers = ((draw(SERVER_RANGES, random), perturbed(own.candidates, own.radius, random)) for random in randoms)
        self.arms = [FedEx(self.network, candidates, server, own.schedule) for server, candidates in servers]
        self.clients: dict[Any, list[Batch]] = {}
        for name, split in groups.splits.items():
            rows = np.random.default_rng(groups.config.seed).permutation(len(split))
            self.clients[name] = [groups.batch(split, part) for part in np.split(rows, [-math.ceil(len(rows) / 5)])]

    def run(self, plan: list[tuple[int, int]], folder: RunFolder, console: Console) -> None:
        names = list(self.clients)
        for number in self.groups.rounds(folder, len(plan), lambda: list(map(vars, self.arms)), self._restore, console):
            arm = self._survivors(plan[number][0])[plan[number][1]]
            arm.server_step(
                [self._visit(arm, names[i], arm.choose()) for i in torch.randperm(len(names))[: self.own.clients]]
            )
        (winner,) = self._survivors(1)
        if not winner.losses:
            raise NasxError("Every arm diverged. Run again with another --out and more federation.eliminations.")
        best, record, test = int(winner.theta.argmax()), self.groups.record, self.groups.bench.problem.test
        record.learned = {f"server.{key}": value for key, value in winner.server.items()} | winner.candidates[best]
        record.repeats[0]["validation"] = {
            "loss": winner.scores[self.own.objective] if math.isfinite(winner.scores["global"]) else None
        }
        scores, sizes = [], []
        with self.groups.bench.seeded("personalising"):
            for name, split in by_group(test).items() if test else ():
                if name in self.clients:
                    self._visit(winner, name, best)
                    scores.append(self.groups.bench.score(self.groups.model, split)[record.task.metric])
                    sizes.append(len(split))
        if scores:
            mean = None if None in scores else float(np.average(np.array(scores, float), weights=sizes))
            record.repeats[0]["personalised test"] = {record.task.metric: mean}
        self.network.load_state_dict(winner.state)

    def _survivors(self, count: int) -> list[FedEx]:
        if len(self.arms) > count:
            self.arms = sorted(self.arms, key=lambda arm: (arm.divergences, arm.scores[self.own.objective]))[:count]
        return self.arms

    def _visit(self, arm: FedEx, client: Any, choice: int) -> Report:
        train, validation = self.clients[client]
        return client_step(self.network, arm.state, arm.candidates[choice], choice, train, validation, self.groups.loss)

    def _restore(self, states: list[dict[str, Any]]) -> None:
        del self.arms[len(states) :]
        for arm, state in zip(self.arms, states, strict=True):
            vars(arm).update(state)
