"""The flash sale's Python buyers: a thread and a client each. README.md has the rules."""

import os
import sys
import threading
import time
import traceback
from pathlib import Path

import zklock


def buy(name: str, lock_path: str, stock_file: Path) -> None:
    with zklock.Client() as client, client.mutex(lock_path, identifier=name) as guard:
        stock = int(stock_file.read_text().strip() or 0)
        if stock > 0:
            time.sleep(0.05)
            stock_file.write_text(str(stock - 1))
            say(f"sold {name} {guard.token} {stock - 1}")
        else:
            say(f"missed {name}")


def say(line: str) -> None:
    os.write(sys.stdout.fileno(), f"{line}\n".encode())


def fail(failure: threading.ExceptHookArgs) -> None:
    traceback.print_exception(failure.exc_value)
    os._exit(1)


if __name__ == "__main__":
    threading.excepthook = fail
    say("ready")
    buyers = []
    for order in sys.stdin:
        buyers.append(threading.Thread(target=buy, args=[*order.split(), Path(sys.argv[1])]))
        buyers[-1].start()
    for buyer in buyers:
        buyer.join()
