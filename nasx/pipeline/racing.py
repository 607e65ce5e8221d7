"""Running the race."""

import math

from nasx.core.errors import NasxError
from nasx.pipeline.finalists import entrants, entry_of
from nasx.pipeline.folder import Search, Trial
from nasx.pipeline.leading import is_ahead, leads, overtakes
from nasx.pipeline.plan import Plan
from nasx.pipeline.steward import Steward
from nasx.pipeline.trainers import Entry
from nasx.stages.race import GROWTH
from nasx.tasks.task import Task
from nasx.training.evaluation import error_of

_OVERFITTING_EPOCHS = 15
# About how many times the last round's steps a budget leaves for the winner.
_FINAL_LENGTH = 12
_REMATCH_SHARE = 0.35
# A shorter first round would show little but how each network was initialised.
_TELLING_STEPS = 20


def race(steward: Steward, search: Search | None) -> Entry:
    record, config = steward.record, steward.plan.config
    if not record.entrants:
        record.entrants = steward.team.from_leader(lambda: entrants(config, steward.bench, search))
    entries = {name: entry_of(entrant, config) for name, entrant in record.entrants.items()}
    networks = {name: entry for name, entry in entries.items() if not entry.solved}
    winner, rounds = next(iter(entries)), list[list[str]]()
    if networks and config.race.fields:
        winner, rounds = _halving(steward, _affordable(steward, networks))
    if rounds and "linear" in entries:
        winner = _against_linear(steward, entries, winner, rounds)
    record.winner, record.rounds = winner, rounds
    return entries[winner]


def _affordable(steward: Steward, entries: dict[str, Entry]) -> dict[str, Entry]:
    """Under a budget that would leave each only a few steps, just the first two finalists start."""
    record, plan = steward.record, steward.plan
    finalists = list(dict.fromkeys(record.entrants[name].finalist for name in entries))
    if "race" not in record.steps and not record.narrowed and not plan.fixed_steps("race") and len(finalists) > 2:
        record.narrowed = steward.foreseen("race", next(iter(entries.values()))) < _TELLING_STEPS
    if not record.narrowed:
        return entries
    kept = [own for own in plan.config.race.finalists if own in (*finalists[:2], "linear")]
    record.entrants = {name: entrant for name, entrant in record.entrants.items() if entrant.finalist in kept}
    steward.plan = plan.with_finalists(kept)
    return {name: entry for name, entry in entries.items() if name in record.entrants}


def _round(steward: Steward, entries: dict[str, Entry], lengths: dict[str, int], number: int) -> dict[str, Trial]:
    trials = steward.trials("race", {f"race {number} {name}": (entries[name], n) for name, n in lengths.items()})
    return dict(zip(lengths, trials.values(), strict=True))


def _halving(steward: Steward, entries: dict[str, Entry]) -> tuple[str, list[list[str]]]:
    """The winner of successive halving, and who ran in each round."""
    record, running, rounds = steward.record, list(entries), list[list[str]]()
    record.costs = record.costs or _costs(steward, entries)
    steps = steward.steps("race", entries[running[0]])
    for index, count in enumerate(steward.plan.config.race.fields):
        lengths = {
            name: max(1, round(steps * GROWTH**index / record.costs[record.entrants[name].finalist]))
            for name in entries
            if name in running[:count]
        }
        results = _round(steward, entries, lengths, index + 1)
        rounds.append(list(results))
        variants = {name: record.entrants[name].variant for name in results}
        running = qualifying(results, variants, record.task, _is_early(steward.plan, steps * GROWTH**index))
        if not results[running[0]].scores:
            raise NasxError("Every network in the race diverged. Lower train.optimizer.lr, or set train.clip=1.")
    return running[0], rounds


def _against_linear(steward: Steward, entries: dict[str, Entry], network: str, rounds: list[list[str]]) -> str:
    """The winner of the two. A network that is behind may only have been slow to start, so it gets a rematch."""
    record, task = steward.record, steward.record.task
    own = record.heat(len(rounds) - 1, network)
    linear = _round(steward, entries, {"linear": 1}, len(rounds))["linear"]
    rounds[-1].append("linear")
    # One more sample classified rightly is weak evidence against a network.
    if not (is_ahead if task.targets == "continuous" else leads)(linear, own, task):
        return network
    record.rematch = record.rematch or steward.plan.config.race.rematch or _rematch_steps(steward, own)
    steward.journal.save()
    rounds.append([network, "linear"])
    # One after the other, so that the network has every thread.
    own, linear = (
        _round(steward, entries, {name: n}, len(rounds))[name]
        for name, n in zip(rounds[-1], (record.rematch, 1), strict=True)
    )
    return "linear" if is_ahead(linear, own, task) else network


def _rematch_steps(steward: Steward, last: Trial) -> int:
    """As many as another round would have, if they leave most of the time for the final training."""
    budget, steps = steward.plan.config.budget, GROWTH * last.steps
    if not budget or not last.pace:
        return steps
    seconds = steward.team.from_leader(lambda: _REMATCH_SHARE * (budget - steward.journal.elapsed))
    return min(steps, max(last.steps, int(seconds / last.pace)))


def _is_early(plan: Plan, steps: int) -> bool:
    """Whether a round ends before images or sounds are learned by heart, but the winner's training will not."""
    epochs = steps / plan.steps_per_epoch("race")
    final = (plan.fixed_steps("train") or _FINAL_LENGTH * steps) / plan.steps_per_epoch("train")
    pictured = plan.problem.task.signature.dims > 1 or bool(getattr(plan.config.backbone, "hop", None))
    return pictured and epochs < _OVERFITTING_EPOCHS < final


def qualifying(results: dict[str, Trial], variants: dict[str, str], task: Task, early: bool = False) -> list[str]:
    """The winner, the first under each of the settings, the second under each, and so on.

    A short round favours the settings that regularise least, so it must not be the one to choose among them.
    """
    fields = [
        standings({name: trial for name, trial in results.items() if variants[name] == variant}, task)
        for variant in dict.fromkeys(variants.values())
    ]
    winner = fields[0][0]
    for rival, *_ in fields[1:]:
        if overtakes(results[rival], results[winner], task, early):
            winner = rival
    places = {name: place if results[name].scores else math.inf for own in fields for place, name in enumerate(own)}
    del places[winner]
    return [winner, *sorted(places, key=lambda name: (places[name], error_of(results[name].scores, task)))]


def standings(results: dict[str, Trial], task: Task) -> list[str]:
    """The best first. Of many near equals the luckiest would win, so the earliest that the best does not lead wins."""
    # Few validation samples often tie; the likelihood then decides.
    names = sorted(
        results, key=lambda name: (error_of(results[name].scores, task), (results[name].scores or {}).get("nll") or 0)
    )
    first = next(name for name, trial in results.items() if not leads(results[names[0]], trial, task))
    return [first, *(name for name in names if name != first)]


def _costs(steward: Steward, entries: dict[str, Entry]) -> dict[str, float]:
    config, first = steward.plan.config, dict[str, Entry]()
    for name, entry in entries.items():
        first.setdefault(steward.record.entrants[name].finalist, entry)
    if not config.budget or config.race.costs or len(first) == 1:
        return {finalist: config.race.costs.get(finalist, 1) for finalist in config.race.networks}
    paces = steward.timed("race", first, steward.workers)
    base = next(iter(paces.values()))
    return steward.team.from_leader(lambda: {finalist: round(pace / base, 3) for finalist, pace in paces.items()})
