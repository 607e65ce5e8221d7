"""`nasx` with a checkpoint at every step, which signals itself: python killable.py SIGNAL FUNCTION:TEXT:COUNT ARGUMENTS

The signal comes just after the COUNTth call of FUNCTION that has TEXT among its arguments.
"""

import os
import signal
import sys
from pathlib import Path

import torch

from nasx import cli
from nasx.pipeline import journal

number, (name, text, count) = getattr(signal, sys.argv.pop(1)), sys.argv.pop(1).split(":")
owner = {"save": torch, "replace": Path, "_log": journal.Journal}[name]
function, calls = getattr(owner, name), []


def signalling(*arguments):
    result = function(*arguments)
    calls.extend([1] * (text in str(arguments[1:])))
    if len(calls) == int(count):
        calls.append(1)
        os.kill(os.getpid(), number)
    return result


setattr(owner, name, signalling)
signal.signal(signal.SIGINT, signal.default_int_handler)
journal.CHECKPOINT_SECONDS = 0 if number == signal.SIGKILL else 1e9
cli.main()
