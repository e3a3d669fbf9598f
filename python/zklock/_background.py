"""Runs the Python side of what Rust has to say, since no Rust thread calls Python."""

import sys
import threading
from collections.abc import Callable

from ._native import Wakeups

PATIENCE_AT_EXIT = 1.0
"""Seconds that an exit waits for such work: Python may abort if it ends while a daemon thread prints."""


def serve(name: str, wakeups: Wakeups, handle: Callable[[list[int]], None]) -> None:
    """Pass each batch of wake-ups to `handle`, in the background, for as long as the process lives."""
    if "gevent" in sys.modules:
        from . import _gevent

        if _gevent.replaces_threads():
            _gevent.serve(wakeups, handle)
            return

    def run() -> None:
        while True:
            handle(wakeups.wait())

    threading.Thread(target=run, name=name, daemon=True).start()
