"""What workers saw, and the promises that it has to keep. Times are nanoseconds on the monotonic clock."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .journal import Node

_AFTER_A_GRANT = {"Released", "LockLost"}
_WITHOUT_A_GRANT = {"Timeout", "QueueFull", "Unavailable", "Cancelled"}


@dataclass
class Call:
    """One acquire. A hold is certain from `since` to `until`, however the process was paused."""

    id: str
    path: str
    may_give_up: bool = False
    token: int | None = None
    since: float = math.inf
    """A time after `is_held` first said yes."""
    until: float = -math.inf
    """A time before it last said yes."""
    unheld_at: float = math.inf
    """A time after it first said no."""
    signalled_at: float = math.inf
    """A time after the loss signal."""
    outcome: str | None = None
    """`Released`, an error's kind, or `Killed`."""

    @property
    def was_held(self) -> bool:
        """Whether `is_held` ever said yes."""
        return self.since < math.inf

    @property
    def is_lost(self) -> bool:
        """Whether `is_held` has said no and the loss signal has fired."""
        return max(self.unheld_at, self.signalled_at) < math.inf


def note(calls: dict[str, Call], line: str) -> None:
    """Add one line of a worker's output."""
    match line.split():
        case ["asked", name, path, patience]:
            calls.setdefault(name, Call(name, path)).may_give_up = patience == "limited"
        case ["granted", name, token]:
            calls[name].token = int(token)
        case ["held", name, before, after]:
            calls[name].since = min(calls[name].since, int(after))
            calls[name].until = int(before)
        case ["unheld", name, time]:
            calls[name].unheld_at = int(time)
        case ["signalled", name, time]:
            calls[name].signalled_at = int(time)
        case ["ended", name, outcome]:
            calls[name].outcome = outcome
        case _:
            raise ValueError(f"a worker wrote {line!r}")


def check_holds(calls: Iterable[Call]) -> Iterator[str]:
    """P1, P4 and P5: taken by token, each hold is over for good before the next begins."""
    holds = sorted((call for call in calls if call.was_held), key=lambda call: (call.path, call.token))
    for hold in holds:
        if hold.until > hold.unheld_at:
            yield f"P5: held again after its loss: {hold}"
    for _, on_path in itertools.groupby(holds, key=lambda call: call.path):
        longest, *later = on_path
        previous = longest
        for hold in later:
            if hold.token == previous.token:
                yield f"P4: one token for two grants: {previous} and {hold}"
            if hold.since < longest.until:
                both = longest.since < hold.until
                problem = "P1: two holders at once" if both else "P4: the larger token came first"
                yield f"{problem}: {longest} and {hold}"
            longest, previous = max(longest, hold, key=lambda call: call.until), hold


def check_order(calls: Iterable[Call], nodes: Iterable[Node]) -> Iterator[str]:
    """P2 and P4 by the servers' own record: a grant is for the caller's node, and passes no other."""
    unmatched = {(call.path, call.token, call.id): call for call in calls if call.token is not None}
    in_order = sorted(nodes, key=lambda node: (node.path, node.created))
    for _, queue in itertools.groupby(in_order, key=lambda node: node.path):
        ahead: list[Node] = []
        for node in queue:
            ahead = [other for other in ahead if other.there_until > node.created]
            if call := unmatched.pop((node.path, node.created, node.identifier), None):
                # A client hands over to itself without waiting for its own deletes.
                for other in ahead:
                    if other.session != node.session and other.there_until > node.gone_by:
                        yield f"P2: {call} passed {other}"
            ahead.append(node)
    yield from (f"P4: the token is not that of the caller's node: {call}" for call in unmatched.values())


def check_outcomes(calls: Iterable[Call]) -> Iterator[str]:
    """P7 and P8: every call ends, and one that set no limit ends in a grant."""
    for call in calls:
        allowed = _AFTER_A_GRANT if call.token is not None else _WITHOUT_A_GRANT if call.may_give_up else ()
        if call.outcome is None:
            yield f"P8: never finished: {call}"
        elif call.outcome != "Killed" and call.outcome not in allowed:
            yield f"P7: ended without cause: {call}"
