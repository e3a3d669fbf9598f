"""The idioms of asyncio."""

import asyncio
import functools
import gc
import os
import threading

import pytest

import zklock
from harness import PATIENCE


def in_a_loop(test):
    @functools.wraps(test)
    def run(**fixtures):
        asyncio.run(test(**fixtures), debug=False)

    return run


async def enter_and_leave(lock):
    async with lock as guard:
        return guard.token


@in_a_loop
async def test_connect_lock_and_close(server, admin, path):
    async with await zklock.connect(server.hosts, session_timeout=10) as client:
        lock = client.mutex(path, identifier="task")
        async with lock as outer, lock.hold(timeout=0) as inner:
            assert (inner.token, lock.guard) == (outer.token, inner)
            assert [each.identifier for each in await lock.contenders_async()] == ["task"]
        assert admin.queue(path) == []
    with pytest.raises(zklock.Closed):
        await enter_and_leave(lock)


@in_a_loop
async def test_a_child_task_is_another_owner(lock):
    async with lock:
        assert lock.acquire(blocking=False), "the task itself re-enters, by either API"
        lock.release()
        with pytest.raises(zklock.Timeout):
            await asyncio.create_task(enter_and_leave(lock.hold(timeout=0.05)))


@in_a_loop
async def test_wait_for_acquires_for_its_caller(lock, rival, admin, path):
    async with rival:
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(lock.acquire_async(), 0.05)
    assert await asyncio.wait_for(lock.acquire_async(), PATIENCE)
    await lock.release_async()
    admin.wait_for_queue(path, 0)


@in_a_loop
async def test_a_thousand_tasks_wait_in_order_without_threads(lock, rival, admin, path):
    async with rival:
        threads, descriptors = len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))
        tasks = [asyncio.create_task(enter_and_leave(lock)) for _ in range(1000)]
        await asyncio.sleep(0)
        admin.wait_for_queue(path, 1001)
        assert len(os.listdir("/proc/self/task")) <= threads + 2
        assert len(os.listdir("/proc/self/fd")) <= descriptors + 4
    tokens = await asyncio.gather(*tasks)
    assert tokens == sorted(set(tokens))


@in_a_loop
async def test_no_wait_blocks_the_loop(proxy, path):
    async def only_if_the_loop_runs(start):
        proxy.stall()
        call = asyncio.ensure_future(start())
        await asyncio.sleep(0.02)
        assert not call.done()
        proxy.resume()
        return await call

    client = await only_if_the_loop_runs(lambda: zklock.connect(proxy.hosts))
    lock = client.mutex(path)
    for start in (lock.acquire_async, lock.contenders_async, lock.release_async):
        await only_if_the_loop_runs(start)
    await only_if_the_loop_runs(lock.__aenter__)
    await only_if_the_loop_runs(lambda: lock.__aexit__(None, None, None))
    await only_if_the_loop_runs(client.close_async)


@in_a_loop
async def test_a_task_cancelled_at_any_step_leaves_nothing(lock, admin, path):
    reached = set()

    async def work(stages):
        stages.append("acquiring")
        async with lock:
            stages.append("holding")
            await asyncio.sleep(0)
            stages.append("releasing")
        stages.append("done")

    async def cancel_when(due):
        stages, steps = ["new"], 0
        task = asyncio.create_task(work(stages))
        while not (due(stages, steps) or task.done()):
            await asyncio.sleep(0)
            steps += 1
        task.cancel()
        reached.add(stages[-1])
        await asyncio.wait([task])
        assert task.cancelled() or task.result() is None
        async with lock.hold(PATIENCE):
            pass

    for stage in ("new", "acquiring", "holding", "releasing", "done"):
        await cancel_when(lambda stages, _, stage=stage: stage in stages)
    for limit in range(200):
        await cancel_when(lambda _, steps, limit=limit: steps == limit)
    assert reached == {"new", "acquiring", "holding", "releasing", "done"}
    assert admin.queue(path) == []


@pytest.mark.parametrize("steps", range(3))
@in_a_loop
async def test_a_cancel_after_the_grant_releases_it(lock, admin, path, steps):
    await lock.acquire_async()
    task = asyncio.create_task(enter_and_leave(lock))
    await asyncio.sleep(0)
    admin.wait_for_queue(path, 2)
    lock.release()
    for _ in range(steps):
        await asyncio.sleep(0)
    assert task.cancel()
    await asyncio.wait([task])
    admin.wait_for_queue(path, 0)


@in_a_loop
async def test_blocking_behind_a_task_of_the_same_thread_names_async_with(lock, admin, path):
    async def block():
        assert lock.acquire(blocking=False) is False
        for attempt in (lock.acquire, lock.__enter__, lambda: lock.acquire(timeout=PATIENCE)):
            with pytest.raises(zklock.InvalidArgument, match=f"{path}.*`async with`"):
                attempt()

    async with lock as guard:
        await asyncio.create_task(block())
        assert guard.is_held
    assert admin.queue(path) == []


def test_a_task_that_blocks_behind_its_own_thread_is_refused_too(lock):
    async def block():
        lock.acquire()

    with lock, pytest.raises(zklock.InvalidArgument, match="async with"):
        asyncio.run(block())


@in_a_loop
async def test_a_thread_may_block_behind_a_task(lock, admin, path):
    async with lock:
        waiting = asyncio.get_running_loop().run_in_executor(None, lock(lambda: lock.guard.is_held))
        admin.wait_for_queue(path, 2)
    assert await waiting


@in_a_loop
async def test_the_decorator_holds_across_awaits(lock):
    async def token():
        await asyncio.sleep(0.001)
        return lock.guard.token

    tokens = await asyncio.gather(*(lock.hold(PATIENCE)(token)() for _ in range(5)))
    assert tokens == sorted(set(tokens))
    assert await lock(lambda: token())() > tokens[-1]


@in_a_loop
async def test_an_abandoned_async_generator_releases(lock):
    async def rows():
        async with lock:
            yield 1
            yield 2

    async for _ in rows():
        break
    assert await asyncio.create_task(enter_and_leave(lock.hold(PATIENCE)))


@in_a_loop
async def test_a_loss_callback_runs_on_the_loop(lock, admin, path):
    threads = []

    async def work():
        async with lock as guard:
            guard.on_lost(lambda: threads.append(threading.current_thread()))
            guard.on_lost(asyncio.current_task().cancel)
            admin.delete(admin.queue(path)[0])
            await asyncio.sleep(PATIENCE)

    with pytest.raises(asyncio.CancelledError):
        await asyncio.create_task(work())
    while not threads:
        await asyncio.sleep(0.001)
    assert threads == [threading.current_thread()]


def test_a_loss_callback_outlives_its_loop(lock, lose):
    lost = threading.Event()

    async def register(guard):
        guard.on_lost(lost.set)

    lock.acquire()
    asyncio.run(register(lock.guard))
    lose(lock.guard)
    assert lost.wait(PATIENCE)


def test_closed_loops_leave_no_descriptor_and_no_waiter(lock, rival, admin, path):
    gc.collect()
    before = len(os.listdir("/proc/self/fd"))
    for _ in range(20):
        asyncio.run(enter_and_leave(lock))
    with rival:
        loop = asyncio.new_event_loop()
        loop.create_task(enter_and_leave(lock))  # noqa: RUF006  Being abandoned is the point.
        loop.run_until_complete(asyncio.sleep(0))
        admin.wait_for_queue(path, 2)
        loop.close()
        gc.collect()
        admin.wait_for_queue(path, 1)
    assert len(os.listdir("/proc/self/fd")) <= before
