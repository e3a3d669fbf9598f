"""Children of a lock's path that are not zklock's, Curator's mutex's or kazoo's."""

import uuid

import pytest

from deployments.support import assert_excludes, failure, line_up

ID = uuid.UUID("0f8fad5b-d9cb-469f-a165-70867728950e")


@pytest.mark.parametrize("kazoo_compat", [False, True])
@pytest.mark.parametrize(
    ("stem", "library"),
    [
        (f"_c_{ID}-__READ__", "Curator's read-write lock"),
        (f"_c_{ID}-__WRIT__", "Curator's read-write lock"),
        ("lock-", "zk-lock or DistributedLock"),
    ],
    ids=["read", "write", "lock-N"],
)
def test_a_library_that_cannot_see_us_is_incompatible(stem, library, kazoo_compat, connect, admin, path):
    node = admin.create(f"{path}/{stem}", sequence=True, makepath=True)
    message = failure("IncompatiblePeer", connect("rust", kazoo_compat=kazoo_compat).mutex(path).acquire)
    assert library in message
    assert path in message
    assert admin.wait_for_queue(path, 1) == [node]


@pytest.mark.parametrize(
    "stem", [f"_c_{ID.hex}-lock-", f"lock-{ID.hex}-", "x-72057594037927936-"], ids=["go", "aiozk", "recipe"]
)
def test_a_library_that_sees_us_is_waited_for(stem, connect, admin, path):
    node = admin.create(f"{path}/{stem}", sequence=True, makepath=True)
    mutex = connect("rust").mutex(path)
    assert mutex.try_acquire() is None
    admin.wait_for_queue(path, 1)
    (waiting,) = line_up([mutex], admin, path)
    assert not waiting.done(within=0.05)
    admin.delete(node)
    assert waiting.result().is_held()


def test_stray_children_are_ignored_and_left_alone(connect, admin, path):
    strays = {"config", "0000000000", "order-0000000000", "lock-", "_c_x-lock-1", "备注"}
    for name in strays:
        admin.create(f"{path}/{name}", makepath=True)
    client = connect("rust")
    assert_excludes(client, connect("rust"), path)
    client.mutex(path, max_contenders=1).acquire().release()
    assert set(admin.get_children(path)) == strays


@pytest.mark.parametrize("child", ["inner", "0000000000", "1234567890"])
def test_a_nested_path_is_a_lock_of_its_own(child, connect, path):
    first, second = connect("rust"), connect("rust")
    inner = first.mutex(f"{path}/{child}").acquire()
    assert_excludes(first, second, path)
    assert inner.is_held()
    inner.release()
    outer = first.mutex(path).acquire()
    assert_excludes(second, first, f"{path}/{child}")
    assert outer.is_held()
