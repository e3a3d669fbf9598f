"""One path shared with stock Curator."""

import pytest

from deployments.support import (
    assert_kept_out_until_release,
    assert_served_in_order,
    failure,
    line_up,
    wait_for_watches,
)


@pytest.mark.parametrize("kazoo_compat", [False, True])
@pytest.mark.parametrize("holder", ["rust", "curator"])
def test_each_excludes_the_other(holder, kazoo_compat, connect, admin, path):
    ours = connect("rust", kazoo_compat=kazoo_compat).mutex(path)
    theirs = connect("curator").mutex(path)
    first, second = (ours, theirs) if holder == "rust" else (theirs, ours)
    assert_kept_out_until_release(first, second, admin, path)


def test_arrival_order_holds_across_threads_clients_and_curator(connect, admin, path):
    clients = {"a": connect("rust"), "b": connect("rust"), "c": connect("rust"), "J": connect("curator")}
    arrivals = [f"{client}{place}" for place, client in enumerate("aaJabbJJcabcaJb")]
    mutexes = [clients[name[0]].mutex(path, identifier=name) for name in arrivals]
    acquires = line_up(mutexes, admin, path)
    assert [contender.identifier for contender in mutexes[0].contenders()] == arrivals
    assert_served_in_order(acquires)
    assert admin.queue(path) == []


def test_curator_giving_up_in_the_middle_is_no_grant(connect, proxy, admin, path):
    quitter = connect("curator").mutex(path)
    mutexes = [connect("curator").mutex(path), quitter, connect("rust", proxy.hosts).mutex(path)]
    first, cancelled, last = line_up(mutexes, admin, path)
    wait_for_watches(proxy, admin.queue(path)[1])
    quitter.cancel()
    failure("Cancelled", cancelled.result)
    admin.wait_for_queue(path, 2)
    assert_served_in_order([first, last])


def test_curators_revoke_request_reaches_our_holder_and_takes_nothing(connect, admin, path):
    guard = connect("rust").mutex(path).acquire()
    assert not guard.wait_revoke(timeout=0.05)
    connect("curator").revoke(admin.queue(path)[0])
    assert guard.wait_revoke()
    assert guard.is_held()
    guard.release()
    assert not guard.mutex.acquire().wait_revoke(timeout=0.05)


def test_other_data_is_no_revoke_request_and_the_holder_keeps_listening(connect, proxy, admin, path):
    guard = connect("rust", proxy.hosts).mutex(path).acquire()
    (node,) = admin.queue(path)
    wait_for_watches(proxy, node)
    admin.set(node, b"a note")
    wait_for_watches(proxy, node, 2)
    assert not guard.wait_revoke(timeout=0.05)
    connect("curator").revoke(node)
    assert guard.wait_revoke()


def test_our_revoke_request_reaches_curators_holder(connect, admin, path):
    guard = connect("curator").mutex(path).acquire()
    mutex = connect("rust").mutex(path)
    assert not guard.wait_revoke(timeout=0.05)
    mutex.client.revoke(admin.queue(path)[0])
    assert guard.wait_revoke()
    assert mutex.try_acquire() is None


@pytest.mark.parametrize("holder", ["rust", "curator"])
def test_a_revoke_request_is_no_grant_for_the_waiter_behind(holder, connect, proxy, admin, path):
    mutexes = [connect(holder).mutex(path), connect("rust", proxy.hosts).mutex(path)]
    first, second = line_up(mutexes, admin, path)
    node = admin.queue(path)[0]
    wait_for_watches(proxy, node)
    connect("curator").revoke(node)
    assert first.result().wait_revoke()
    wait_for_watches(proxy, node, 2)
    assert_served_in_order([first, second])
