"""The command line. Each command imports what it needs, so that --help need not wait for torch."""

import os
import sys
import time
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from nasx import __version__
from nasx.core.errors import NasxError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

RunArgument = Annotated[Path, Argument(metavar="RUN", help="The folder of a finished run.")]
DataFolder = Annotated[Path | None, Option("--data", help="A folder with the published files of built-in tasks.")]
SettingsArgument = Annotated[list[str] | None, Argument(metavar="[KEY.PATH=VALUE]...", help="Settings to change.")]
GroupedData = Annotated[
    list[str], Argument(metavar="DATA... [KEY.PATH=VALUE]...", help="Several data sets, or one with groups.")
]
Trust = Annotated[bool, Option("--trust", help="Import the backbone that somebody else's run names.")]


@app.callback(invoke_without_command=True)
def _root(version: Annotated[bool, Option("--version", help="Show the version.")] = False) -> None:
    """Search for a network that suits your data, train it, and export it."""
    if version:
        print(f"nasx {__version__}")
        raise typer.Exit


@app.command()
def run(
    data: Annotated[str, Argument(help="A data file, a folder, or a built-in task such as long-range.")],
    settings: SettingsArgument = None,
    test: Annotated[str | None, Option(help="A file of test data.")] = None,
    space: Annotated[
        str | None, Option(help="A search space or its YAML file. [default: dash, and xd where it suits]")
    ] = None,
    config: Annotated[str | None, Option(help="A named config or a YAML file.")] = None,
    budget: Annotated[str | None, Option(help="Wall-clock time for the whole command, such as 10m.")] = None,
    seed: Annotated[int | None, Option(help="[default: 0]")] = None,
    out: Annotated[Path | None, Option(help="The run's folder. [default: under runs/]")] = None,
    folder: DataFolder = None,
    start: Annotated[Path | None, Option("--from", help="A finished run whose network to adapt.")] = None,
) -> None:
    """Search, race the finalists, train and score. The same command resumes an unfinished run."""
    started = time.monotonic()
    from rich.console import Console

    from nasx.datasets.catalog import built_in
    from nasx.pipeline.request import Request, parse_assignments
    from nasx.pipeline.runner import execute

    given = {"space": space, "budget": budget, "seed": seed, "source.folder": folder, "start.run": start}
    options = {key: value for key, value in given.items() if value is not None} | parse_assignments(settings or [])
    execute(data, test, out, Request.of(config, options, built_in(data)), Console(), started)


@app.command()
def predict(
    run: RunArgument,
    data: Annotated[Path, Argument(help="A file or folder of inputs. Its test inputs, if it has splits.")],
    out: Annotated[Path, Option(help="An .npy or a .csv file.")],
    probabilities: Annotated[bool, Option("--probabilities", help="Write probabilities instead of labels.")] = False,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    trust: Trust = False,
) -> None:
    """Predict with a finished run."""
    from nasx.pipeline.predictions import write_predictions
    from nasx.pipeline.result import load

    count = write_predictions(load(run, trust=trust, device=device), data, out, probabilities)
    print(f"Wrote {count:,} predictions to {out}")


@app.command()
def export(
    run: RunArgument,
    out: Annotated[Path, Option(help="The file to write.")],
    format: Annotated[str | None, Option(help="onnx, pt2 or python. [default: by the file's suffix]")] = None,
    trust: Trust = False,
) -> None:
    """Write the network as a file that runs without nasx, and check it against predict."""
    from nasx.exports.export import destination
    from nasx.pipeline.result import load

    difference = load(run, trust=trust).export(out, format)
    print(f"Wrote {destination(out, format)[0]}, which matches predict to {difference:.1e}")


@app.command()
def report(
    run: RunArgument,
    out: Annotated[Path | None, Option(help="The HTML file to write. [default: RUN/report.html]")] = None,
    trust: Trust = False,
) -> None:
    """Show what a run found, and whether searching helped, here and as one HTML file."""
    from rich.console import Console

    from nasx.pipeline.result import load
    from nasx.pipeline.summary import show_result

    loaded = load(run, trust=trust)
    path = loaded.report(out)
    show_result(Console(), loaded.record, str(run))
    print(f"Wrote {path}")


@app.command()
def reproduce(
    table: Annotated[str, Argument(help="A table of the thesis, such as 10.3 or nas-bench-360.")],
    settings: SettingsArgument = None,
    folder: DataFolder = None,
    out: Annotated[Path, Option(help="The folder for the runs and the tables.")] = Path("reproduced"),
    tasks: Annotated[str | None, Option(help="Only these tasks, separated by commas.")] = None,
    methods: Annotated[str | None, Option(help="Only these methods, separated by commas.")] = None,
    seeds: Annotated[int | None, Option(min=1, help="[default: as many as the thesis]")] = None,
    scale: Annotated[float, Option(help="The fraction of every stage's epochs to run.")] = 1.0,
    worker: Annotated[str, Option(help="K/N: take the Kth of N shares of the runs, counting from 1.")] = "1/1",
    collect: Annotated[bool, Option("--collect", help="Run nothing; write the table from what is finished.")] = False,
) -> None:
    """Run a table's rows, and write it with the published figures beside yours. The same command resumes."""
    from rich.console import Console

    from nasx.pipeline.request import parse_assignments
    from nasx.reproduction.reproduce import Order, reproduce

    chosen = {"tasks": tasks.split(",") if tasks else [], "methods": methods.split(",") if methods else []}
    values = {"out": out, "folder": folder, "seeds": seeds, "scale": scale, "worker": worker, "collect": collect}
    reproduce(table, Order.parse(values | chosen | {"settings": parse_assignments(settings or [])}, "--"), Console())


@app.command()
def meta(arguments: GroupedData, out: Annotated[Path, Option(help="The run's folder.")]) -> None:
    """Learn a start and step sizes from related data sets, for `nasx run NEW --from RUN` (ARUBA)."""
    _across_groups("meta", arguments, out)


@app.command()
def federate(arguments: GroupedData, out: Annotated[Path, Option(help="The run's folder.")]) -> None:
    """Train on simulated clients, and tune their local settings in the same run (FedEx)."""
    _across_groups("federate", arguments, out)


def _across_groups(function: str, arguments: list[str], out: Path) -> None:
    from rich.console import Console

    import nasx
    from nasx.pipeline.request import parse_assignments
    from nasx.pipeline.summary import show_result

    paths = [argument for argument in arguments if "=" not in argument or Path(argument).exists()]
    if not paths:
        raise NasxError("Give several data sets, or one with groups.")
    settings = parse_assignments(argument for argument in arguments if argument not in paths)
    show_result(Console(), getattr(nasx, function)(paths, out=out, **settings).record, str(out))


@app.command()
def lookup(
    cell: Annotated[str, Argument(help="A run's folder, or a cell such as '|nor_conv_3x3~0|+|...|'.")],
    table: Annotated[Path, Argument(help="A NATS-Bench file, a CSV file, or NAS-Bench-101's .tfrecord.")],
    data_set: Annotated[str, Option(help="cifar10, cifar100 or imagenet16.")] = "cifar10",
) -> None:
    """Print the test accuracy that a benchmark's table gives a cell."""
    import nasx

    accuracy = nasx.lookup(cell if "|" in cell else nasx.load(cell).architecture, table, data_set)  # type: ignore[arg-type]
    if accuracy is None:
        raise NasxError(f"{table} does not have this cell.")
    print(f"{accuracy:.2f}")


@app.command("list")
def list_names() -> None:
    """List the built-in tasks, spaces, backbones, configs, tables and metrics."""
    from rich.console import Console

    from nasx.backbones.catalog import BACKBONES
    from nasx.core.settings import presets
    from nasx.datasets.catalog import TASKS
    from nasx.pipeline.summary import show_rows
    from nasx.tasks.metrics import METRICS

    names = {
        "tasks": list(TASKS),
        "spaces": list(presets("search_spaces")),
        "backbones": [*BACKBONES, "timm/NAME", "package.module:NAME", "file.py:NAME"],
        "configs": [*presets("configs"), "TASK/METHOD"],
        "tables": list(presets("configs/tables")),
        "metrics": list(METRICS),
    }
    show_rows(Console(), "Built in", {kind: ", ".join(items) for kind, items in names.items()})


def main() -> None:
    # Huge pages spare large tensors most of their page faults. torch reads this when it first allocates.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    try:
        app(prog_name="nasx")
    except (NasxError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
