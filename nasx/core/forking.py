"""Jobs in forked processes, which have this one's data and code without copying or pickling either."""

import functools
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, NoReturn

import torch

from nasx.core.errors import NasxError

Jobs = Mapping[str, Callable[[], Any]]
_LOST = "A worker process was killed, perhaps for lack of memory. The same command resumes, and workers=1 needs less."
_parent: Connection | None = None


def in_the_parent[Method: Callable[..., None]](method: Method) -> Method:
    """A worker that calls this method of the `host` has the parent call it instead, and waits for that."""

    @functools.wraps(method)
    def call(host: object, *arguments: Any) -> None:
        if _parent is None:
            return method(host, *arguments)
        _parent.send((method.__name__, arguments))
        return _parent.recv()

    return call  # type: ignore[return-value]


def run_forked(
    jobs: Jobs, workers: int, host: object, done: Callable[[str, Any], None], stopping: Callable[[], Any]
) -> None:
    """Each job has the threads of one in so many `workers`. If one fails, or on `stopping`, the rest get SIGTERM."""
    waiting, failures = iter(jobs), list[BaseException]()
    with ExitStack() as cleanup:
        threads = max(1, torch.get_num_threads() // workers)
        busy = dict(_fork(jobs, threads, cleanup) for _ in range(min(workers, len(jobs))))
        while busy:
            ready: list[Any] = wait(list(busy), timeout=0.1)
            for process in busy.values() if failures or stopping() else ():
                process.terminate()
            for pipe in ready:
                try:
                    kind, arguments = pipe.recv()
                except (EOFError, ConnectionError):
                    kind, arguments = "failed", [NasxError(_LOST)]
                reply = None
                if kind == "failed":
                    failures += arguments
                elif kind == "free":
                    if arguments:
                        done(*arguments)
                    reply = None if failures or stopping() else next(waiting, None)
                else:
                    getattr(host, kind)(*arguments)
                if kind in ("failed", "free") and reply is None:
                    del busy[pipe]
                else:
                    with suppress(ConnectionError):  # Its loss shows when the pipe is next read.
                        pipe.send(reply)
    if failures and not stopping():
        raise failures[0]


def _fork(jobs: Jobs, threads: int, cleanup: ExitStack) -> tuple[Connection, BaseProcess]:
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(jobs, threads, theirs))
    # OpenMP hangs in the child of a thread that has used it.
    with theirs, ThreadPoolExecutor(1) as fresh_thread:
        fresh_thread.submit(process.start).result()
    for ending in (ours.close, process.join, process.kill):
        cleanup.callback(ending)
    return ours, process


def _serve(jobs: Jobs, threads: int, pipe: Connection) -> NoReturn:
    global _parent
    _parent = pipe
    # Ctrl-C reaches every process, and it is for the parent to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.set_wakeup_fd(-1)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    torch.set_num_threads(threads)
    try:
        pipe.send(("free", ()))
        while True:
            name = pipe.recv()
            pipe.send(("free", (name, jobs[name]())))
    except BaseException as error:
        if not isinstance(error, NasxError):
            error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        pipe.send(("failed", [error]))
    os._exit(1)


def _end_with_the_parent() -> NoReturn:
    """An orphan would go on holding the run's lock."""
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)
