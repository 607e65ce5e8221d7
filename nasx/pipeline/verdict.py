"""Whether searching helped, as far as the race can tell."""

from nasx.pipeline.folder import Record
from nasx.pipeline.leading import clearly_leads
from nasx.training.evaluation import error_of

NAMES = {
    "backbone": "the plain backbone",
    "derived": "the searched network",
    "folded": "the folded supernet",
    "random": "random kernels",
    "xd": "the XD network",
    "linear": "a linear model",
}
_UNSEARCHED = ("backbone", "random", "linear")


def verdict(record: Record) -> str:
    finalists = {entrant.finalist for entrant in record.entrants.values()}
    if not record.rounds or not record.winner or len(finalists) == 1:
        won = (
            f"The settings named {record.entrants[record.winner].variant} won. "
            if record.rounds and record.winner
            else ""
        )
        return f"{won}This run did not compare search with the plain backbone."
    winner = record.entrants[record.winner].finalist
    if winner in _UNSEARCHED:
        searched = finalists - {*_UNSEARCHED}
        return f"{'Search did not help' if searched else 'Nothing was searched'}: {NAMES[winner]} won the race."
    for index, names in reversed(list(enumerate(record.rounds))):
        errors = {
            name: error_of(trial.scores, record.task) for name in names if (trial := record.heat(index, name)).scores
        }
        if rivals := [name for name in errors if record.entrants[name].finalist in _UNSEARCHED]:
            rival = min(rivals, key=errors.__getitem__)
            against = f"{NAMES[record.entrants[rival].finalist]} in validation {record.task.metric}"
            if clearly_leads(record.heat(index, record.winner), record.heat(index, rival), record.task):
                lead = errors[rival] - errors[record.winner]
                return f"Search helped: {NAMES[winner]} won, {lead:.3g} ahead of {against}."
            return f"Search did not clearly help: {NAMES[winner]} won, but within noise of {against}."
    return f"{NAMES[winner].capitalize()} won. No unsearched network finished the race to compare it with."
