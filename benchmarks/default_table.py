"""The lines that quality.py wrote, as a table of test errors: python benchmarks/default_table.py FILE"""

import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from measuring import print_header, print_row

from nasx.tasks.metrics import METRICS

METHODS = ("default", "backbone", "random kernels")


def error(line, value=None):
    """The task's metric comes first. One that is best at 1 becomes what it lacks, in %."""
    metric, score = next(iter(line["scores"]["test"].items()))
    value = score if value is None else value
    return 100 * (1 - value) if METRICS[metric].higher_is_better else value


def interval(lines):
    """Half its width."""
    ends = [[error(line, end) for end in line["interval"]] for line in lines if line.get("interval")]
    return f"± {statistics.mean(abs(a - b) / 2 for a, b in ends):.2g}" if ends else "not recorded"


def summary(lines):
    errors = [error(line) for line in lines]
    spread = f" ± {statistics.stdev(errors):.2g}" if len(errors) > 1 else ""
    return f"{statistics.mean(errors):.3g}{spread}" if errors else "not measured"


def main():
    rows = defaultdict(lambda: defaultdict(list))
    for line in map(json.loads, Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()):
        method = next(method for method in METHODS if line["name"].endswith(method))
        rows[line["name"].removesuffix(f" {method}"), line["threads"]][method].append(line)
    print_header("Data", "Threads", "Seeds", *map(str.capitalize, METHODS), "95% interval", "The default's winners")
    for (data, threads), runs in rows.items():
        winners = ", ".join(f"{line['winner']} x {line['members']}" for line in runs["default"])
        errors = (summary(runs[method]) for method in METHODS)
        print_row(data, threads, len(runs["default"]), *errors, interval(runs["default"]), winners)


if __name__ == "__main__":
    main()
