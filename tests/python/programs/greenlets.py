"""Scenarios for test_gevent.py."""

import os
import sys

if os.environ["PATCH"] == "yes":
    from gevent import monkey

    monkey.patch_all()

import logging

import gevent
import gevent.event
import greenlet

import zklock

client = zklock.Client()
lock = client.mutex(os.environ["LOCK"])


def wait_for_queue(length):
    while len(lock.contenders()) != length:
        gevent.sleep(0.002)


def take_token():
    with lock as guard, lock:
        gevent.sleep(0.001)
        assert lock.contenders()[0].token == guard.token
        return guard.token


def owners():
    with lock:
        assert gevent.spawn(lock.acquire, blocking=False).get() is False
        assert gevent.spawn(lambda: lock.guard).get() is None
        threads = len(os.listdir("/proc/self/task"))
        waiters = [gevent.spawn(take_token) for _ in range(50)]
        wait_for_queue(51)
        assert len(os.listdir("/proc/self/task")) <= threads
    # The main greenlet yields as well.
    last = take_token()
    tokens = [*(waiter.get() for waiter in waiters), last]
    assert tokens == sorted(set(tokens))
    assert gevent.wait(timeout=60), "an idle client keeps the hub alive"


def kill_and_timeout():
    def time_out():
        with gevent.Timeout(0.02, False):
            return lock.acquire()
        return "timed out"

    with lock:
        waiter = gevent.spawn(lock.acquire)
        wait_for_queue(2)
        waiter.kill()
        assert gevent.spawn(time_out).get() == "timed out"
        wait_for_queue(1)


def callbacks_and_logs():
    lost, records = gevent.event.AsyncResult(), []
    logging.getLogger("zklock").addFilter(lambda record: records.append(record.getMessage()))
    lock.acquire()
    gevent.spawn(lock.guard.on_lost, lambda: lost.set(gevent.get_hub())).get()
    client.close()
    assert lost.get() is gevent.get_hub()
    while not any("lock lost" in record for record in records):
        gevent.sleep(0.002)


def fork():
    def inherited_wait():
        try:
            return take_token()
        except zklock.Cancelled:
            return None

    with lock as guard:
        waiter = gevent.spawn(inherited_wait)
        guard.on_lost(lambda: print("lost"))
        wait_for_queue(2)
        if (pid := gevent.fork()) == 0:
            assert waiter.get() is None
            assert gevent.spawn(lock.acquire, timeout=0.02).get() is False
            sys.exit()
        assert os.waitpid(pid, 0)[1] == 0
    assert waiter.get() > guard.token


def bare_greenlets():
    def block():
        assert not lock.acquire(blocking=False)
        try:
            lock.acquire()
        except zklock.InvalidArgument:
            return "refused"

    with lock:
        assert greenlet.greenlet(block).switch() == "refused"


globals()[sys.argv[1]]()
print("done")
