"""Scenarios for test_exit.py. None of them closes its client before the end."""

import atexit
import os
import sys
import threading
import time

PATH = os.environ["LOCK"]


def connect():
    import zklock

    return zklock.Client(session_timeout=10)


def late_code():
    def report(place):
        print(place, guard.is_held)
        sys.stdin.readline()

    def after_main():
        threading.main_thread().join()
        report("thread")

    atexit.register(report, "older handler")
    lock = connect().mutex(PATH)
    lock.acquire()
    guard = lock.guard
    atexit.register(report, "newer handler")
    threading.Thread(target=after_main).start()


def first_use_in_a_handler():
    import zklock  # noqa: F401

    atexit.register(lambda: print(connect().mutex(PATH).acquire()))


def uncaught():
    print(connect().mutex(PATH).acquire())
    raise {"error": ValueError(), "exit": SystemExit(3), "interrupt": KeyboardInterrupt()}[os.environ["BY"]]


def interrupted_wait():
    lock = connect().mutex(PATH)
    try:
        lock.acquire()
    except KeyboardInterrupt:
        print("interrupted")
    sys.stdin.readline()
    with lock:
        print("held")


def interrupted_task():
    import asyncio

    async def wait():
        async with connect().mutex(PATH):
            print("held")

    asyncio.run(wait())


def interrupted_at_any_instant():
    import random
    import signal

    lock = connect().mutex(PATH)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for _ in range(300):
        try:
            signal.setitimer(signal.ITIMER_REAL, random.uniform(0.00001, 0.003))
            while True:
                with lock, lock:
                    len(PATH)
        except KeyboardInterrupt:
            assert lock.guard is None
    assert lock.acquire(timeout=60)
    assert len(lock.contenders()) == 1


def exit_in_flight(number):
    """Leave with waits of each kind, traffic, callbacks and logging all under way."""
    import asyncio
    import contextlib
    import logging

    import zklock

    def background(work):
        threading.Thread(target=work, daemon=True).start()

    def cycle():
        with contextlib.suppress(zklock.Closed, zklock.LockLost):
            while True:
                with busy as guard:
                    guard.on_lost(lambda: print("lost"))
                    cycling.set()

    async def wait():
        await asyncio.gather(held.acquire_async(), held.acquire_async())

    logging.basicConfig(level=logging.DEBUG, stream=sys.stdout)
    client, doomed, cycling = connect(), connect(), threading.Event()
    held, busy = client.mutex(f"{PATH}/held-{number}"), doomed.mutex(f"{PATH}/busy-{number}")
    held.acquire()
    held.guard.on_lost(lambda: print("lost"))
    for work in (held.acquire, lambda: asyncio.run(wait()), cycle, cycle):
        background(work)
    lost = doomed.mutex(f"{PATH}/lost-{number}")
    lost.acquire()
    for _ in range(3):
        lost.guard.on_lost(lambda: [print("lost") for _ in range(20)])
    cycling.wait()
    if number % 2:
        doomed.close()
    time.sleep(number % 5 / 2000)


def many_exits():
    # Forked from a warm interpreter that has not used zklock, each child goes through the whole shutdown.
    import asyncio  # noqa: F401
    import gc
    import signal

    import zklock  # noqa: F401

    gc.freeze()
    for number in range(int(os.environ["FIRST"]), int(os.environ["END"])):
        if (pid := os.fork()) == 0:
            signal.alarm(60)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            sys.stdout = open(1, "w", closefd=False)  # noqa: SIM115  Buffered, as without -u.
            exit_in_flight(number)
            return
        print(os.waitpid(pid, 0)[1])


def stuck_callback():
    client, running = connect(), threading.Event()
    lock = client.mutex(PATH)
    lock.acquire()
    lock.guard.on_lost(lambda: running.set() or threading.Event().wait())
    client.close()
    running.wait()


def daemon_in_a_callback():
    class SlowToGo:
        def __del__(self, sleep=time.sleep):
            sleep(0.1)

    def callback():
        running.set()
        while True:
            time.sleep(0.001)

    client, running = connect(), threading.Event()
    lock = client.mutex(PATH)
    lock.acquire()
    client.close()
    # On a lost lock the callback is called from inside the extension, and finalization finds it there.
    threading.Thread(target=lock.guard.on_lost, args=[callback], daemon=True).start()
    running.wait()
    sys.slow_to_go = SlowToGo()


globals()[sys.argv[1]]()
