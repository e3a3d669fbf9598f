"""Stock kazoo behind the protocol in tests/drivers/README.md."""

import os
import sys
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from kazoo.client import KazooClient
from kazoo.exceptions import CancelledError, LockTimeout

KINDS = {LockTimeout: "Timeout", CancelledError: "Cancelled"}

# Clients and locks by name. kazoo has no guards, so a guard's name stands for its lock.
objects: dict[str, Any] = {}
printing = threading.Lock()


def run(command: str, name: str, *rest: str) -> bool | None:
    options = dict(field.split("=", 1) for field in rest if "=" in field)
    match command:
        case "connect":
            timeout = int(options.get("session_timeout_ms", 15_000)) / 1000
            objects[name] = KazooClient(options["hosts"], timeout=timeout)
            objects[name].start(timeout=60)
        case "close":
            objects[name].stop()
            objects[name].close()
        case "mutex":
            patterns = [options["extra_lock_pattern"]] if "extra_lock_pattern" in options else []
            objects[name] = objects[rest[0]].Lock(rest[1], options.get("identifier"), patterns)
        case "acquire":
            objects[name] = objects[rest[0]]
            if not objects[name].acquire(timeout=int(rest[1]) / 1000 if rest[1:] else None):
                raise LockTimeout("the lock is taken")
        case "try":
            objects[name] = objects[rest[0]]
            return bool(objects[name].acquire(blocking=False))
        case "cancel":
            objects[name].cancel()
        case "release":
            objects[name].release()
        case "held":
            return bool(objects[name].is_acquired)
        case _:
            raise ValueError(f"unknown command {command}")
    return None


def answer(request: str, fields: list[str]) -> None:
    try:
        value = run(*fields)
        reply = ["ok"] if value is None else ["ok", str(value).lower()]
    except Exception as error:
        reply = ["error", KINDS.get(type(error), "Driver"), repr(error)]
    with printing:
        print(request, *reply, sep="\t", flush=True)


def main() -> None:
    actors: dict[str, ThreadPoolExecutor] = defaultdict(lambda: ThreadPoolExecutor(1))
    for line in sys.stdin.buffer:
        request, actor, *fields = line.decode().removesuffix("\n").split("\t")
        actors[actor].submit(answer, request, fields)
    os._exit(0)  # A normal exit would wait for actors that still wait for a lock.


if __name__ == "__main__":
    main()
