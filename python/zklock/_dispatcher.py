"""The one Python thread per process that passes on what Rust has to say: log records and signals."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time

from . import _logs
from ._native import process_wakeups, running_loop

# `typing` is slow to import, and a short script's whole run is a few times that.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Callable

    from ._native import Call

_LOG_RECORDS = 0
_PATIENCE_AT_EXIT = 1.0


class _Dispatcher:
    def __init__(self) -> None:
        self.watches: dict[int, tuple[Call[bool], Callable[[], object], AbstractEventLoop | None]] = {}
        self.busy_threads: set[threading.Thread] = set()
        self.logging = threading.Lock()
        self.is_exiting = False

    def serve(self) -> None:
        wakeups = process_wakeups()
        while True:
            self.dispatch(wakeups.wait())

    def dispatch(self, ids: list[int]) -> None:
        for call_id in ids:
            if call_id in self.watches:
                self._check(call_id)
        if _LOG_RECORDS in ids:
            with self.logging:
                if not self.is_exiting:
                    _logs.forward()

    def _check(self, call_id: int) -> None:
        signal, callback, loop = self.watches[call_id]
        result = signal.poll(process_wakeups())
        if result is not None:
            del self.watches[call_id]
            if result[0]:
                self._deliver(callback, loop)

    def _deliver(self, callback: Callable[[], object], loop: AbstractEventLoop | None) -> None:
        if loop is not None:
            with contextlib.suppress(RuntimeError):  # The loop is closed.
                loop.call_soon_threadsafe(callback)
                return
        # A thread each, so that a slow callback delays no other.
        thread = threading.Thread(target=self._run, args=[callback], name="zklock-callback", daemon=True)
        try:
            thread.start()
        except RuntimeError:  # No thread can be started, as while the interpreter shuts down.
            self._run(callback)

    def _run(self, callback: Callable[[], object]) -> None:
        thread = threading.current_thread()
        self.busy_threads.add(thread)
        try:
            callback()
        except Exception:
            sys.excepthook(*sys.exc_info())
        finally:
            self.busy_threads.discard(thread)


_current = _Dispatcher()


def _forget_parent() -> None:
    global _current
    _current = _Dispatcher()


os.register_at_fork(after_in_child=_forget_parent)


def start() -> None:
    """Start this process's dispatcher."""
    if "gevent" in sys.modules:
        from . import _gevent

        if _gevent.replaces_threads():
            _gevent.serve(process_wakeups(), _current.dispatch)
            return
    # Python 3.12 starts no thread once the main one has ended. Locks must still work then.
    with contextlib.suppress(RuntimeError):
        threading.Thread(target=_current.serve, name="zklock-dispatcher", daemon=True).start()


def call_on(signal: Call[bool], callback: Callable[[], object]) -> None:
    """Run `callback` if the signal fires: on the caller's event loop if it has one, else on a new thread."""
    _current.watches[signal.id] = (signal, callback, running_loop())
    process_wakeups().post(signal.id)


def wind_down() -> None:
    """Let running callbacks end, and log what is left.

    Python aborts if it finalizes while a daemon thread is writing to a standard stream.
    """
    deadline = time.monotonic() + _PATIENCE_AT_EXIT
    while _current.busy_threads and time.monotonic() < deadline:
        time.sleep(0.001)
    _current.is_exiting = True
    if _current.logging.acquire(timeout=_PATIENCE_AT_EXIT):
        try:
            _logs.forward()
        finally:
            _current.logging.release()
