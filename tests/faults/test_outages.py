"""Releasing, waiting and closing while the server cannot be reached."""

import os
import resource
import time
from pathlib import Path

import pytest

from conformance.support import fails
from faults.support import A_MOMENT, assert_in_turn, wait_for_nothing_left, wait_for_watches
from faults.worker import LONG_SESSION_MS, SHORT_SESSION_MS
from harness import Client, Driver, Fault

SOON = 12
"""Seconds within which a 2 s wait has to end. No timer of a long session ends it that early."""


def cut(proxy, how):
    if how == "silent":
        proxy.drop()
    else:
        proxy.refuse()
        proxy.reset()


each_outage = pytest.mark.parametrize("how", ["silent", "refused"])


@each_outage
def test_a_release_during_an_outage_returns_and_is_made_good(how, server, proxy, client, peer, admin, path):
    """P6 and P9."""
    guard = client.mutex(path).acquire()
    waiting = peer.mutex(path).start_acquire()
    admin.wait_for_queue(path, 2)
    cut(proxy, how)
    start = time.monotonic()
    guard.start_release().result(SOON)
    assert time.monotonic() - start >= 2
    assert not guard.is_held()
    assert not waiting.done()

    proxy.heal()
    waiting.result().release()
    wait_for_nothing_left(server, admin, path)


@each_outage
def test_a_deadline_holds_during_an_outage(how, proxy, client, admin, path):
    """P6 and P7: nobody is ahead, so it is no `Timeout`. The create has been carried out."""
    admin.ensure_path(path)
    proxy.trap(Fault.STALL_REPLY, lambda request: request.has("create", path), then=lambda: cut(proxy, how))
    with fails("Unavailable", path):
        client.mutex(path).start_acquire(timeout_ms=1000).result(SOON)
    admin.wait_for_queue(path, 1)
    proxy.reset()
    proxy.heal()
    admin.wait_for_queue(path, 0)


def test_a_zero_timeout_takes_a_free_lock_on_a_slow_link(proxy, client, admin, path):
    """P7."""
    admin.ensure_path(path)
    proxy.delay(0.1)
    assert client.mutex(path).acquire(timeout_ms=0).is_held()


def test_waiters_whose_session_expires_go_to_the_back(server, proxy, start_worker, admin, path):
    """P2 and P8."""
    other, victim = start_worker(server.hosts), start_worker(proxy.hosts, SHORT_SESSION_MS)
    first = other.hold(path)
    expired = [victim.ask(path) for _ in range(3)]
    admin.wait_for_queue(path, 4)
    second = other.ask(path)
    admin.wait_for_queue(path, 5)
    proxy.drop()
    admin.wait_for_queue(path, 2)
    proxy.heal()
    admin.wait_for_queue(path, 5)

    for call in expired:
        victim.start_release(call)
    other.release(first)
    other.release(second)
    victim.wait(lambda: all(call.outcome for call in expired), "the waiters' turns")
    assert_in_turn(first, second, *sorted(expired, key=lambda call: call.since))
    wait_for_nothing_left(server, admin, path)


def test_a_lock_lost_in_an_outage_cannot_be_reentered(proxy, connect, admin, path):
    """P3 and P8."""
    mutex = connect("rust", proxy.hosts, session_timeout_ms=SHORT_SESSION_MS).mutex(path)
    outer, inner = mutex.acquire(), mutex.acquire()
    proxy.drop()
    assert outer.wait_lost()
    proxy.heal()
    for attempt in (mutex.acquire, inner.release, mutex.acquire, outer.release):
        with fails("LockLost", path):
            attempt()
    mutex.acquire()
    admin.wait_for_queue(path, 1)


@pytest.mark.parametrize("link", ["up", "just-broken", "down"])
def test_close_ends_every_hold_and_wait(link, server, proxy, client, peer, admin, path):
    """P1, P5 and P6."""
    ours, theirs = f"{path}-ours", f"{path}-theirs"
    guard, their_guard = client.mutex(ours).acquire(), peer.mutex(theirs).acquire()
    waiters = [client.mutex(each).start_acquire() for each in (ours, theirs, theirs)]
    admin.wait_for_queue(ours, 2)
    admin.wait_for_queue(theirs, 3)
    successor = peer.mutex(ours).start_acquire()
    admin.wait_for_queue(ours, 3)

    if link == "just-broken":
        proxy.reset()
    elif link == "down":
        proxy.drop()
    client.actor.start(list, "close", client.name).result(SOON)
    assert not guard.is_held()
    assert guard.wait_lost()
    for waiter in waiters:
        with fails("Closed"):
            waiter.result()

    if link == "down":
        assert not successor.done(within=A_MOMENT)
        return
    successor.result().release()
    admin.wait_for_queue(theirs, 1)
    their_guard.release()
    wait_for_nothing_left(server, admin, ours)


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def test_a_reconnect_without_descriptors_does_not_spin(server, proxy, admin, path):
    """P5 and P7: deadlines hold and name the cause, and the lock outlives the shortage."""
    with Driver("rust") as driver, Client(driver, proxy.hosts, session_timeout_ms=LONG_SESSION_MS) as client:
        pid, guard, other = driver.process.pid, client.mutex(path).acquire(), client.mutex(f"{path}-other")
        limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        used, connections = cpu_seconds(pid), proxy.accepted
        proxy.reset()
        with fails("Unavailable", "Too many open files"):
            other.start_acquire(timeout_ms=2000).result(SOON)
        assert cpu_seconds(pid) - used < 0.1
        assert proxy.accepted == connections

        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)
        other.acquire().release()
        assert guard.is_held()
        wait_for_watches(server, 1)
        guard.release()
        assert admin.queue(path) == []
