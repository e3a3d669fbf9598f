"""Each fault does to a connection what its name says."""

import socket
import time

import pytest
from kazoo.exceptions import ConnectionLoss

from harness import PATIENCE, Direction, Fault, Operation, Proxy, wait_until
from harness.admin import Admin


@pytest.fixture
def link():
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        Proxy(listener.getsockname()[1]) as proxy,
        socket.create_connection(("127.0.0.1", proxy.port), PATIENCE) as near,
        listener.accept()[0] as far,
    ):
        far.settimeout(PATIENCE)
        near.sendall(b"!")
        assert far.recv(1) == b"!"
        yield proxy, near, far


def is_silent(end):
    end.settimeout(0.2)
    try:
        end.recv(1)
    except TimeoutError:
        return True
    finally:
        end.settimeout(PATIENCE)
    return False


def test_a_stall_holds_one_direction_and_its_hang_up(link):
    proxy, near, far = link
    proxy.stall(Direction.UP)
    near.sendall(b"u")
    far.sendall(b"d")
    assert near.recv(1) == b"d"
    near.close()
    assert is_silent(far)
    proxy.heal()
    assert [far.recv(1), far.recv(1)] == [b"u", b""]


def test_dropped_data_never_arrives(link):
    proxy, near, far = link
    proxy.drop()
    near.sendall(b"u")
    assert is_silent(far)
    proxy.hang_up()
    assert far.recv(1) == b""


def test_a_delay_applies_each_way(link):
    proxy, near, far = link
    proxy.delay(0.1)
    start = time.monotonic()
    near.sendall(b"u")
    far.sendall(far.recv(1))
    assert near.recv(1) == b"u"
    assert time.monotonic() - start >= 0.2


def test_a_reset_is_no_clean_end(link):
    proxy, near, _ = link
    proxy.reset()
    with pytest.raises(ConnectionResetError):
        near.recv(1)


def test_connections_are_refused_until_healed(link):
    proxy, _, _ = link
    proxy.refuse()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", proxy.port))
    proxy.heal()
    socket.create_connection(("127.0.0.1", proxy.port)).close()


def test_requests_and_events_are_recorded(proxy, admin, path):
    admin.ensure_path(path)
    with Admin(proxy.hosts) as client:
        proxy.clear()
        client.exists(f"{path}/a", watch=lambda event: None)
        multi = client.transaction()
        multi.create(f"{path}/a", b"data")
        multi.set_data(path, b"data")
        multi.check(path, 1)
        multi.delete(f"{path}/a")
        multi.commit()
        assert [request.opcode for request in proxy.requests()] == ["exists", "multi"]
        assert proxy.operations() == [
            Operation("exists", f"{path}/a", watch=True),
            Operation("create", f"{path}/a"),
            Operation("setData", path),
            Operation("check", path),
            Operation("delete", f"{path}/a"),
        ]
        assert [(event.kind, event.path) for event in proxy.events()] == [("created", f"{path}/a")]


@pytest.mark.parametrize(
    ("fault", "carried_out", "outcome"),
    [
        (Fault.CUT_BEFORE, False, "lost"),
        (Fault.LOSE_REPLY, True, "lost"),
        (Fault.CUT_AFTER, True, "answered"),
        (Fault.STALL_BEFORE, False, "stalled"),
        (Fault.STALL_REPLY, True, "stalled"),
    ],
)
def test_a_trap_strikes_at_its_request(proxy, admin, path, fault, carried_out, outcome):
    admin.ensure_path(path)
    with Admin(proxy.hosts, timeout=60) as client:
        trap = proxy.trap(fault, lambda request: request.has("create", under=f"{path}/chosen"))
        client.create(f"{path}/other")
        create = client.create_async(f"{path}/chosen")
        trap.wait()
        assert bool(admin.exists(f"{path}/chosen")) == carried_out
        if outcome == "stalled":
            assert not create.wait(0.2)
            proxy.heal()
        else:
            wait_until(lambda: proxy.accepted == 2, "a reconnect")
        wait_until(create.ready)
        assert isinstance(create.exception, ConnectionLoss) == (outcome == "lost")
