"""`@lock` and `@lock.hold(...)`."""

import functools
import inspect
from collections.abc import Callable, Coroutine
from typing import Any

from ._native import Hold


def decorate(hold: Hold, function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a plain or async function, so that each call holds the lock from start to end."""
    if not callable(function):
        raise TypeError("a lock decorates a function; to limit the wait, use @lock.hold(timeout=...)")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("a lock cannot decorate a generator, which runs after the call; use `with` inside it")

    @functools.wraps(function)
    async def locked_async(*args: Any, **kwargs: Any) -> Any:
        async with hold:
            return await function(*args, **kwargs)

    async def await_locked(body: Coroutine[Any, Any, Any]) -> Any:
        async with hold:
            return await body

    @functools.wraps(function)
    def locked(*args: Any, **kwargs: Any) -> Any:
        with hold:
            result = function(*args, **kwargs)
        # An async function behind a plain wrapper has not run yet, and must not run unlocked.
        return await_locked(result) if inspect.iscoroutine(result) else result

    return locked_async if inspect.iscoroutinefunction(function) else locked
