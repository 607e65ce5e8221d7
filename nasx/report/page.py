"""The report's sections, and the page that holds them. All of the user's text is escaped."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path

from torch import nn

from nasx.core.ensemble import members_of
from nasx.core.errors import NasxError
from nasx.core.files import write_text
from nasx.pipeline.folder import Record, RunFolder
from nasx.pipeline.summary import duration
from nasx.pipeline.verdict import verdict
from nasx.report import charts
from nasx.report.drawing import layer_rows
from nasx.spaces.catalog import kind_named

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>{title}</title>
<style>
{style}</style>
<h1>{title}</h1>
<p class="verdict">{verdict}</p>
{sections}
<p class="note">Written by nasx {version}.</p>
</html>
"""
_SPLITS = {
    "test": "test data, which chose nothing",
    "validation": "validation data, which also chose the settings, so the score may flatter",
    "race": "validation data in the race, which chose the winner; the saved model then trained on that data too",
}


def write_report(record: Record, folder: RunFolder, network: nn.Module, path: Path) -> Path:
    if path.suffix.lower() not in (".html", ".htm"):
        raise NasxError(f"A report must end in .html, which {path} does not.")
    with charts.styled():
        sections = [
            f"<h2>{title}</h2>\n<section>{body}</section>" for title, body in _sections(record, folder, network)
        ]
    words = {"title": f"nasx: {folder.path.resolve().name}", "verdict": verdict(record), "version": record.version}
    style = Path(__file__).with_name("style.css").read_text(encoding="utf-8")
    write_text(
        path,
        _PAGE.format(style=style, sections="\n".join(sections), **{key: escape(text) for key, text in words.items()}),
    )
    return path


def _sections(record: Record, folder: RunFolder, network: nn.Module) -> Iterator[tuple[str, str]]:
    epochs, assessment, architecture = folder.read_metrics(), record.assessment, folder.read_architecture()
    yield "Score", _score(record)
    if assessment and assessment.confusion:
        yield (
            "Confusion",
            _note("A row for each true class, a column for each prediction.")
            + _confusion(assessment.confusion, record.task.labels or ()),
        )
    if assessment and assessment.examples:
        yield "Predictions", charts.examples(assessment.examples, record.task.dense)
    if record.rounds:
        timing = (
            "Each round trains from scratch, for up to three times as long as the one before. "
            "A network beats one above it with the same settings only by a lead that is unlikely to be luck."
        )
        yield "The race", _note(timing) + charts.race_chart(record)
    described = kind_named(architecture["space"]).describe(architecture) if architecture["space"] != "dash" else {}
    tables = [(["Part", "Operation"], [[escape(part), escape(words)] for part, words in described.items()])]
    first = members_of(network)[0]
    tables.append(
        (["Layer", "Channels", "Kernel", "Taps", "Receptive field"], layer_rows(first, record.task.signature))
    )
    members = _note(f"The model is the mean of {record.members} trainings of this network.") * (record.members > 1)
    drawn = "".join(_table(header, rows) for header, rows in tables if rows)
    yield "The network", members + (_linear(record, first) if record.backbone["name"] == "linear" else drawn)
    searching = [epoch for epoch in epochs if "entropy" in epoch or "distance" in epoch]
    if trainings := list(dict.fromkeys(epoch["stage"] for epoch in searching)):
        own = [epoch for epoch in searching if epoch["stage"] == trainings[record.selected]]
        options = record.searches[record.selected].options if record.searches else {}
        yield "The search", _note("The operations over the steps of the search.") + charts.search_course(own, options)
    if epochs:
        yield "Learning curves", charts.learning_curves(epochs, record.task.metric)
    yield "Cost", _cost(record)


def _linear(record: Record, network: nn.Module) -> str:
    weights = network.get_parameter("head.weight").detach().numpy()
    names = [str(label) for label in record.task.labels or (f"Output {n}" for n in range(len(weights)))]
    return _note("One linear layer on the scaled inputs, channel after channel.") + charts.coefficients(weights, names)


def _score(record: Record) -> str:
    parts, assessment = [_note(note) for note in record.notes], record.assessment
    if assessment and assessment.interval:
        (low, high), score = assessment.interval, list(record.scores.values())[-1][record.task.metric]
        words = f"(95% interval {low:.4g} to {high:.4g}) on {_SPLITS[assessment.split]}."
        parts.insert(0, f"<p><b>{escape(record.task.metric)} {score:.4g}</b> {words}</p>")
    names = list({name: None for own in record.scores.values() for name in own})
    rows = [
        [escape(split), *("" if own.get(name) is None else f"{own[name]:.4g}" for name in names)]
        for split, own in record.scores.items()
    ]
    return "".join(parts) + (
        _table(["", *map(escape, names)], rows) if rows else _note("No data was held out to score on.")
    )


def _confusion(counts: list[list[int]], labels: Sequence[object]) -> str:
    def cell(count: int, total: int) -> str:
        return f'<td style="background: rgba(31, 119, 180, {0.65 * count / max(total, 1):.2f})">{count or ""}</td>'

    names = [f"<th>{escape(str(label))}</th>" for label in labels]
    rows = "".join(
        f"<tr>{name}{''.join(cell(n, sum(row)) for n in row)}</tr>" for name, row in zip(names, counts, strict=True)
    )
    return f'<table class="confusion"><tr><th></th>{"".join(names)}</tr>{rows}</table>'


def _cost(record: Record) -> str:
    rows = [
        [stage.capitalize(), duration(sum(value for name, value in record.seconds.items() if name.split()[0] == stage))]
        for stage in map(escape, record.steps)
    ]
    rows.append(["In all", duration(record.seconds["total"])])
    if size := record.whole_size:
        rows += [
            ["Parameters", f"{size.parameters:,}"],
            ["Latency for one sample", f"{size.latency_ms:.2g} ms"],
        ]
    overlap = sum(record.seconds.values()) > 2 * record.seconds["total"]
    return _table([], rows) + _note("Trainings that ran side by side each count in full.") * overlap


def _note(text: str) -> str:
    return f'<p class="note">{escape(text)}</p>'


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    head = "".join(f"<th>{cell}</th>" for cell in header)
    return (
        f"<table><tr>{head}</tr>"
        + "".join(f"<tr>{''.join(f'<td>{c}</td>' for c in row)}</tr>" for row in rows)
        + "</table>"
    )
