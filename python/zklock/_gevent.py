"""Waiting under gevent, patched or not. It is imported only once the program has imported gevent."""

import os
from collections.abc import Callable
from typing import Any

import gevent  # type: ignore[import-untyped]
from gevent import monkey
from gevent._hub_local import get_hub_if_exists  # type: ignore[import-untyped]
from gevent.hub import Waiter  # type: ignore[import-untyped]

from ._errors import Cancelled
from ._native import Call, Wakeups, running_loop


class Switchboard:
    """Wakes the greenlets of one hub."""

    def __init__(self, hub: Any) -> None:
        self.wakeups = Wakeups()
        self._sleepers: dict[int, Any] = {}
        self._watcher = _watch(hub, self.wakeups, self._wake)

    def sleep(self, call_id: int) -> None:
        """Let other greenlets run until this id is posted."""
        sleeper = self._sleepers[call_id] = Waiter()
        # Only a wait keeps the hub alive, so an idle client does not hold up `gevent.wait()`.
        self._watcher.ref = True
        try:
            sleeper.get()
        finally:
            del self._sleepers[call_id]
            self._watcher.ref = bool(self._sleepers)

    def call_on(self, signal: Call[bool], callback: Callable[[], object]) -> None:
        """Run `callback` in a greenlet of its own if the signal fires."""
        gevent.spawn(self._call_on, signal, callback)

    def _call_on(self, signal: Call[bool], callback: Callable[[], object]) -> None:
        try:
            while (result := signal.poll(self.wakeups)) is None:
                self.sleep(signal.id)
        except Cancelled:
            return  # Greenlets survive a fork, but the callback is the parent's.
        if result[0]:
            callback()

    def retire(self) -> None:
        """In a forked child, leave the parent's descriptor alone and end the waits that were inherited."""
        self._watcher.stop()
        for call_id in self._sleepers:
            gevent.get_hub().loop.run_callback(self._switch_to, call_id)

    def _wake(self) -> None:
        for call_id in self.wakeups.drain():
            self._switch_to(call_id)

    def _switch_to(self, call_id: int) -> None:
        if (sleeper := self._sleepers.get(call_id)) is not None:
            sleeper.switch(None)


def switchboard() -> Switchboard | None:
    """This thread's switchboard; None if it has no hub, or if the caller is the hub or an asyncio task."""
    hub = get_hub_if_exists()
    if hub is None or hub is gevent.getcurrent() or running_loop() is not None:
        return None
    if not hasattr(hub, "_zklock_switchboard"):
        hub._zklock_switchboard = Switchboard(hub)
    found: Switchboard = hub._zklock_switchboard
    return found


def replaces_threads() -> bool:
    """Whether `threading` is patched, so that its threads are greenlets."""
    return bool(monkey.is_module_patched("threading"))


def serve(wakeups: Wakeups, handle: Callable[[list[int]], None]) -> None:
    """Stand in for a background thread, which as a greenlet would keep the hub alive for ever."""
    hub = gevent.get_hub()
    watcher = _watch(hub, wakeups, lambda: gevent.spawn(handle, wakeups.drain()))
    vars(hub).setdefault("_zklock_watchers", []).append(watcher)


def _watch(hub: Any, wakeups: Wakeups, on_readable: Callable[[], object]) -> Any:
    watcher = hub.loop.io(wakeups.fileno(), 1, ref=False)
    watcher.start(on_readable)
    return watcher


def _after_fork() -> None:
    state = getattr(get_hub_if_exists(), "__dict__", {})
    if "_zklock_switchboard" in state:
        state.pop("_zklock_switchboard").retire()
    for watcher in state.pop("_zklock_watchers", []):
        watcher.stop()


os.register_at_fork(after_in_child=_after_fork)
