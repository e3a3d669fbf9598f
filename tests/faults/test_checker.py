"""The checker accepts what the promises allow, and rejects the rest."""

import math

import pytest

from faults.history import Call, check_holds, check_order, check_outcomes, note
from faults.journal import Node, read_nodes
from faults.support import QUICK
from harness import Server
from harness.admin import Admin


def hold(token, since, until, path="/a", **more):
    return Call(f"call{token}", path, token=token, since=since, until=until, **more)


def node(created, gone, session):
    return Node("/a", f"call{created}", session, created, gone, gone)


def promises(breaches):
    return [breach.partition(":")[0] for breach in breaches]


HOLDS = {
    "in turn": ([hold(1, 0, 10), hold(2, 11, 20)], []),
    "on two paths": ([hold(1, 0, 10), hold(2, 5, 20, "/b")], []),
    "paused between the answer and the clock": ([hold(1, 50, 0), hold(2, 11, 20)], []),
    "lost before the first look": ([hold(2, 0, 10), hold(1, math.inf, -math.inf)], []),
    "overlapping": ([hold(1, 0, 10), hold(2, 9, 20)], ["P1"]),
    "inside a long hold": ([hold(1, 0, 99), hold(2, 10, 20), hold(3, 30, 40)], ["P1", "P1"]),
    "seen once inside a hold": ([hold(1, 0, 10), hold(2, 6, 5)], ["P1"]),
    "with a falling token": ([hold(2, 0, 10), hold(1, 11, 20)], ["P4"]),
    "with one token": ([hold(1, 0, 10), hold(1, 11, 20)], ["P4"]),
    "revived": ([hold(1, 0, 10, unheld_at=5)], ["P5"]),
}


@pytest.mark.parametrize(("calls", "broken"), HOLDS.values(), ids=HOLDS)
def test_holds(calls, broken):
    assert promises(check_holds(calls)) == broken


QUEUES = {
    "in turn": ([node(1, 3, session=1), node(2, 4, session=2)], []),
    "behind its own client's slow delete": ([node(1, 4, session=1), node(2, 3, session=1)], []),
    "past a waiter who later gave up": ([node(1, 4, session=1), node(2, 3, session=2)], ["P2"]),
    "past a waiter who stays": ([node(0, math.inf, 1), node(1, 2, 1), node(2, 3, session=2)], ["P2"]),
    "ended early by a deposed leader": ([node(1, 4, 1), node(2, 3, session=2)._replace(gone_by=5)], []),
    "with no node": ([node(1, 3, session=1)], ["P4"]),
    "with another caller's node": ([node(2, 3, session=1)._replace(identifier="call9")], ["P4"]),
}


@pytest.mark.parametrize(("nodes", "broken"), QUEUES.values(), ids=QUEUES)
def test_a_grant_of_the_node_with_zxid_2(nodes, broken):
    assert promises(check_order([hold(2, 0, 10)], nodes)) == broken


@pytest.mark.parametrize(
    ("fields", "broken"),
    [
        ({"token": 1, "outcome": "LockLost"}, []),
        ({"may_give_up": True, "outcome": "Timeout"}, []),
        ({"outcome": "Killed"}, []),
        ({}, ["P8"]),
        ({"outcome": "Unavailable"}, ["P7"]),
        ({"may_give_up": True, "outcome": "Internal"}, ["P7"]),
        ({"token": 1, "outcome": "Denied"}, ["P7"]),
    ],
)
def test_outcomes(fields, broken):
    assert promises(check_outcomes([Call("call", "/a", **fields)])) == broken


def test_a_hold_runs_from_after_the_first_yes_to_before_the_last():
    calls = {}
    for line in [
        "asked x /a forever",
        "granted x 7",
        "held x 1 2",
        "held x 5 6",
        "unheld x 8",
        "ended x LockLost",
    ]:
        note(calls, line)
    assert calls == {"x": Call("x", "/a", token=7, since=2, until=5, unheld_at=8, outcome="LockLost")}


def test_the_journal_has_each_node_with_its_end():
    with Server(QUICK) as server, Admin(server.hosts) as admin:
        admin.create("/a")
        with Admin(server.hosts) as owner:
            session = owner.client_id[0]
            with owner.transaction() as refused:
                refused.create("/a/_c_never", ephemeral=True)
                refused.delete("/a/missing")
            owner.create("/a/_c_deleted", b"one", ephemeral=True)
            with owner.transaction() as multi:
                multi.delete("/a/_c_deleted")
                multi.create("/a/_c_expired", b"two", ephemeral=True)
        first = admin.create("/a/_c_staying", b"three", include_data=True)[1].czxid - 3
        assert sorted(read_nodes([server.folder]), key=lambda node: node.created) == [
            Node("/a", "one", session, first, first + 1, first + 1),
            Node("/a", "two", session, first + 1, first + 2, first + 2),
            Node("/a", "three", admin.client_id[0], first + 3, math.inf, math.inf),
        ]
