"""Languages, and stock Curator, on one path."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

from conformance.support import PARTIES

PAIRS = [pair for pair in itertools.product(PARTIES, repeat=2) if set(pair) != {"curator"}]


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_a_pair_excludes_each_other_and_keeps_the_order_of_arrival(first, second, connect, admin, path):
    ours, theirs = connect(first), connect(second)
    guard = ours.mutex(path).acquire()
    assert theirs.mutex(path).try_acquire() is None
    admin.wait_for_queue(path, 1)
    line = []
    for client in (theirs, ours, ours, theirs, theirs, ours):
        line.append(client.mutex(path).start_acquire())
        admin.wait_for_queue(path, 1 + len(line))
    while line:
        assert guard.is_held()
        assert not any(waiting.done() for waiting in line)
        guard.release()
        guard = line.pop(0).result()
    guard.release()
    assert admin.queue(path) == []


def test_all_parties_at_once_never_overlap(connect, admin, path):
    rounds, inside, tokens = 25, [], []

    def contend(mutex):
        for _ in range(rounds):
            guard = mutex.acquire()
            inside.append(guard)
            assert guard.is_held()
            if mutex.client.driver.name != "curator":
                tokens.append(guard.token())
            assert inside == [guard]
            inside.remove(guard)
            guard.release()

    mutexes = [client.mutex(path) for client in map(connect, PARTIES) for _ in range(3)]
    with ThreadPoolExecutor(len(mutexes)) as pool:
        list(pool.map(contend, mutexes))
    assert tokens == sorted(set(tokens))
    assert admin.queue(path) == []
