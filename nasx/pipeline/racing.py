"""Running the race."""

import math

from nasx.core.errors import NasxError
from nasx.pipeline.finalists import entrants, entry_of
from nasx.pipeline.folder import Search, Trial
from nasx.pipeline.steward import Steward
from nasx.pipeline.trainers import Entry
from nasx.stages.race import GROWTH


def race(steward: Steward, search: Search | None) -> tuple[Entry, float]:
    """The winner, and the most steps that it is worth training for."""
    record, config, settings = steward.record, steward.plan.config, steward.plan.config.race
    if not record.entrants:
        record.entrants = steward.team.from_leader(lambda: entrants(config, steward.bench, search))
    entries = {name: entry_of(entrant, config) for name, entrant in record.entrants.items()}
    running, rounds = list(entries), list[dict[str, Trial]]()
    if settings.fields:
        record.costs = record.costs or _costs(steward, entries)
        steps = steward.steps("race", entries[running[0]])
    for index, count in enumerate(settings.fields):
        lengths = {
            name: max(1, round(steps * GROWTH**index / record.costs[record.entrants[name].finalist]))
            for name in running[:count]
        }
        trials = steward.trials("race", {f"race {index + 1} {name}": (entries[name], n) for name, n in lengths.items()})
        rounds.append(results := dict(zip(lengths, trials.values(), strict=True)))
        # Few validation samples often tie; the likelihood then decides.
        running = sorted(
            results, key=lambda name: (steward.error(results[name]), (results[name].scores or {}).get("nll") or 0)
        )
        if not results[running[0]].scores:
            raise NasxError("Every network in the race diverged. Lower train.optimizer.lr, or set train.clip=1.")
    record.winner, record.rounds = running[0], [list(results) for results in rounds]
    return entries[running[0]], _worthwhile(steward, [results[running[0]] for results in rounds])


def _costs(steward: Steward, entries: dict[str, Entry]) -> dict[str, float]:
    config, paces = steward.plan.config, dict[str, float]()
    timed = config.budget and not config.race.costs
    by_finalist = {steward.record.entrants[name].finalist: entry for name, entry in reversed(entries.items())}
    for finalist in filter(by_finalist.__contains__, config.race.finalists):
        paces[finalist] = steward.pace("race", by_finalist[finalist]) if timed else config.race.costs.get(finalist, 1)
    first = next(iter(paces.values())) if timed else 1
    return steward.team.from_leader(lambda: {finalist: round(pace / first, 3) for finalist, pace in paces.items()})


def _worthwhile(steward: Steward, trials: list[Trial]) -> float:
    """If a longer round was clearly worse for the winner than a shorter one, longer still would only overfit."""
    best = min(trials, key=steward.error, default=None)
    if best is None or best is trials[-1] or not best.assessment or not best.assessment.interval:
        return math.inf
    low, high = best.assessment.interval
    return 1.5 * best.steps if steward.error(trials[-1]) - steward.error(best) > (high - low) / 4 else math.inf
