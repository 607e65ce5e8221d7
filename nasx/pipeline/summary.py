"""What a run tells the user. Their own text is never read as markup."""

from collections.abc import Mapping
from statistics import mean, stdev
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from nasx.core.errors import listed
from nasx.data.settings import Form
from nasx.pipeline.config import Config
from nasx.pipeline.folder import Record
from nasx.pipeline.plan import Allotment
from nasx.pipeline.verdict import verdict
from nasx.spaces.catalog import kind_named
from nasx.spaces.space import Architecture
from nasx.stages.workbench import Workbench
from nasx.tasks.task import inner_shape


def show_rows(console: Console, title: str, rows: Mapping[str, str]) -> None:
    table = Table("", "", box=None, show_header=False, padding=(0, 0, 0, 2))
    table.columns[0].style, table.columns[1].overflow = "cyan", "fold"
    for name, value in rows.items():
        table.add_row(Text(name), Text(value))
    console.print(Text(title, "bold"), table)


def show_task(console: Console, config: Config, bench: Workbench) -> None:
    problem, task = bench.problem, bench.problem.task
    signature, labels = task.signature, task.labels or ()
    test = f"{len(problem.test):,} test" if problem.test else "no test data"
    space = getattr(config.space, "wiring", config.space.kind)
    size = " x ".join(map(str, signature.size))
    if (lengths := problem.whole.samples.lengths) is not None:
        size = f"{lengths.min()} to {lengths.max()}"
    outputs = f"{len(labels)}: {listed(labels)}" if labels else f"{signature.outputs} {task.targets}"
    rows = {
        "kind": task.kind,
        **_columns(task.form),
        "inputs": f"{signature.dims}D, size {size}, channels {inner_shape(task.input_shape, task.input_channels)[0]}",
        "classes" if labels else "outputs": outputs,
        "metric": task.metric,
        "split": f"{len(problem.train):,} train, {len(problem.validation):,} validation {problem.split_method}, {test}",
        "model": f"space {space} on {config.backbone.name}, batches of {bench.batch_size}",
        "device": str(bench.hardware),
    }
    show_rows(console, "Task", rows)
    for note in problem.notes:
        console.print(Text(f"Note: {note}", "yellow"))


def _columns(form: Form) -> dict[str, str]:
    """What became of a table's columns that are not inputs."""
    names, group = form.names or range(form.width or 0), () if form.group is None else (form.group,)
    unused = sorted({*range(len(names))} - {*(form.inputs or ()), *form.targets, *group})
    roles = {"targets": form.targets, "groups": group, "left out": unused}
    said = (f"{role} {listed([names[i] for i in places])}" for role, places in roles.items() if places)
    return {"columns": text} if (text := "; ".join(said)) else {}


def show_cost(console: Console, stage: str, allotment: Allotment, first: bool) -> None:
    runs, steps, seconds = allotment
    if first:
        show_rows(console, "Expected cost", {name: duration(value) for name, value in seconds.items()})
    if not console.is_terminal:
        # A log file gets no live progress bar.
        console.print(f"Starting {stage}: {f'{runs} x ' * (runs > 1)}{steps:,} steps, about {duration(seconds[stage])}")


def show_architecture(console: Console, architecture: Architecture, details: Mapping[str, Any]) -> None:
    rows = kind_named(architecture["space"]).describe(architecture)
    if "mixture_loss" in details:
        rows["discretising"] = (
            f"validation loss {details['mixture_loss']:.4g} mixed, {details['discretised_loss']:.4g} alone"
        )
    if "table_accuracy" in details:
        rows["in the table"] = "absent" if (accuracy := details["table_accuracy"]) is None else f"{accuracy:.2f}%"
    if rows:
        show_rows(console, "Architecture", rows)


def show_result(console: Console, record: Record, place: str) -> None:
    rows = {"tuned": ", ".join(f"{knob} {value:.3g}" for knob, value in record.tuned.items())} if record.tuned else {}
    if record.learned:
        rows["learned"] = ", ".join(f"{key} {value:.3g}" for key, value in record.learned.items())
    for split, scores in record.scores.items():
        rows[split] = ", ".join(
            f"{name} {'undefined' if v is None else format(v, '.4g')}" for name, v in scores.items()
        )
        values = [value for repeat in record.repeats if (value := repeat[split].get(record.task.metric)) is not None]
        if len(values) > 1:
            rows[f"{split}, {len(values)} seeds"] = f"{record.task.metric} {mean(values):.4g} ± {stdev(values):.2g}"
    if record.assessment and (interval := record.assessment.interval):
        rows["95% interval"] = f"{record.task.metric} {interval[0]:.4g} to {interval[1]:.4g}"
    if record.assessment and record.assessment.split == "race":
        rows["scored"] = "in the race, before the winner trained again on all the data"
    if size := record.whole_size:
        members = f"the mean of {record.members} members, " * (record.members > 1)
        rows["network"] = f"{members}{size.parameters:,} parameters, {size.latency_ms:.2g} ms for a sample"
    if record.rounds:
        rows["race"] = verdict(record)
    show_rows(console, "Result", rows | {"took": duration(record.seconds["total"]), "saved in": place})


def duration(seconds: float) -> str:
    return (
        f"{seconds:.0f} s"
        if seconds < 120
        else f"{seconds / 60:.1f} min"
        if seconds < 7200
        else f"{seconds / 3600:.1f} h"
    )
