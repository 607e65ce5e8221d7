"""Running the race."""

from nasx.core.errors import NasxError
from nasx.pipeline.finalists import entrants, entry_of
from nasx.pipeline.folder import Search, Trial
from nasx.pipeline.leading import leads
from nasx.pipeline.steward import Steward
from nasx.pipeline.trainers import Entry
from nasx.stages.race import GROWTH
from nasx.tasks.task import Task
from nasx.training.evaluation import error_of


def race(steward: Steward, search: Search | None) -> Entry:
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
        running = standings({name: results[name] for name in entries if name in results}, record.task)
        if not results[running[0]].scores:
            raise NasxError("Every network in the race diverged. Lower train.optimizer.lr, or set train.clip=1.")
    record.winner, record.rounds = running[0], [list(results) for results in rounds]
    return entries[running[0]]


def standings(results: dict[str, Trial], task: Task) -> list[str]:
    """The best first. Of many near equals the luckiest would win, so the earliest that the best does not lead wins."""
    # Few validation samples often tie; the likelihood then decides.
    names = sorted(
        results, key=lambda name: (error_of(results[name].scores, task), (results[name].scores or {}).get("nll") or 0)
    )
    first = next(name for name, trial in results.items() if not leads(results[names[0]], trial, task))
    return [first, *(name for name in names if name != first)]


def _costs(steward: Steward, entries: dict[str, Entry]) -> dict[str, float]:
    config, paces = steward.plan.config, dict[str, float]()
    timed = config.budget and not config.race.costs
    by_finalist = {steward.record.entrants[name].finalist: entry for name, entry in reversed(entries.items())}
    for finalist in filter(by_finalist.__contains__, config.race.finalists):
        paces[finalist] = steward.pace("race", by_finalist[finalist]) if timed else config.race.costs.get(finalist, 1)
    first = next(iter(paces.values())) if timed else 1
    return steward.team.from_leader(lambda: {finalist: round(pace / first, 3) for finalist, pace in paces.items()})
