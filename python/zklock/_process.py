"""What each process sets up at its first use of zklock, and does at its end."""

import atexit
import os
import sys
import threading

from . import _callbacks, _logs
from ._native import close_and_exit


@atexit.register
def _wind_down() -> None:
    _callbacks.let_finish()
    _logs.stop()


def start() -> None:
    """Called once in each process, forked ones included, before it first talks to the server."""
    _logs.start()
    if "multiprocessing" in sys.modules:
        from multiprocessing import parent_process, util

        if parent_process() is not None:
            _prepare_worker()
        else:
            # A fork server's child imports the program before it becomes a worker.
            util.register_after_fork(start, _prepare_worker)


def is_main_thread() -> bool:
    """Whether the calling thread runs signal handlers."""
    return threading.get_ident() == threading.main_thread().ident


def _prepare_worker(_: object = None) -> None:
    from multiprocessing import util

    util.Finalize(None, _end_worker, exitpriority=0)


def _end_worker() -> None:
    # After its last hook a worker waits for its other threads, which may still hold locks, and then leaves
    # by `os._exit`, which runs no exit handler. That call is the only place that is late enough.
    os._exit = _exit_worker  # type: ignore[assignment]  # It never returns either.


def _exit_worker(status: int) -> None:
    try:
        _wind_down()
    finally:
        close_and_exit(status)
