"""The peers' drivers do what other suites rely on."""

import pytest

from harness import Client, Driver, DriverError


@pytest.mark.parametrize("peer", ["curator", "kazoo"])
def test_a_peer_queues_times_out_and_cancels(peer, connect, admin, path):
    guard = connect(peer).mutex(path, identifier="première").acquire()
    assert guard.is_held()
    assert admin.get(admin.queue(path)[0])[0].decode() == "première"
    other = connect(peer).mutex(path)
    assert other.try_acquire() is None
    with pytest.raises(DriverError, match=r"^Timeout"):
        other.acquire(timeout_ms=50)
    admin.wait_for_queue(path, 1)
    cancelled = other.start_acquire()
    admin.wait_for_queue(path, 2)
    other.cancel()
    with pytest.raises(DriverError, match=r"^Cancelled"):
        cancelled.result()
    waiting = other.start_acquire()
    guard.release()
    assert waiting.result().is_held()
    assert not guard.is_held()


def test_curator_asks_and_hears_a_revoke(connect, admin, path):
    client = connect("curator")
    guard = client.mutex(path).acquire()
    assert not guard.wait_revoke(timeout=0.05)
    client.revoke(admin.queue(path)[0])
    assert guard.wait_revoke()


def test_a_paused_driver_answers_later_and_a_killed_one_fails(server, path):
    with Driver("kazoo") as driver:
        client = Client(driver, server.hosts)
        first, second = client.mutex(path), client.mutex(path)
        driver.process.pause()
        granted = first.start_acquire()
        assert not granted.done(within=0.2)
        driver.process.resume()
        granted.result()
        waiting = second.start_acquire()
        driver.process.kill()
        with pytest.raises(ChildProcessError):
            waiting.result()
