"""Ctrl-C, and the end of a process that never closes its client."""

import signal

import pytest


def test_ctrl_c_ends_a_wait_and_removes_the_node(start, rival, admin, path):
    with rival:
        program = start("exits.py", "interrupted_wait")
        admin.wait_for_queue(path, 2)
        program.send_signal(signal.SIGINT)
        program.expect("interrupted")
        admin.wait_for_queue(path, 1)
    assert program.finish() == "held\n"


def test_ctrl_c_ends_an_event_loop_and_leaves_no_node(start, rival, admin, path):
    with rival:
        program = start("exits.py", "interrupted_task")
        admin.wait_for_queue(path, 2)
        program.send_signal(signal.SIGINT)
        assert program.finish(-signal.SIGINT) == ""
        assert len(admin.queue(path)) == 1


def test_an_interrupt_at_any_instant_leaves_nothing_held(start):
    assert start("exits.py", "interrupted_at_any_instant").finish() == ""


def test_locks_are_freed_at_exit_but_only_after_the_programs_own_code(start, admin, path):
    program = start("exits.py", "late_code")
    for place in ("thread", "newer handler", "older handler"):
        program.expect(f"{place} True")
        assert len(admin.queue(path)) == 1
        program.tell()
    program.finish()
    assert admin.queue(path) == []


def test_an_exit_handler_may_be_the_first_to_lock(start, admin, path):
    assert start("exits.py", "first_use_in_a_handler").finish() == "True\n"
    assert admin.queue(path) == []


@pytest.mark.parametrize(("by", "status"), [("error", 1), ("exit", 3), ("interrupt", -signal.SIGINT)])
def test_an_uncaught_exception_frees_locks_too(start, admin, path, by, status):
    assert start("exits.py", "uncaught", BY=by).finish(status) == "True\n"
    assert admin.queue(path) == []


@pytest.mark.parametrize("scenario", ["stuck_callback", "daemon_in_a_callback"])
def test_a_callback_that_never_ends_neither_hangs_nor_crashes_the_exit(start, scenario):
    assert start("exits.py", scenario).finish() == ""


def test_200_exits_with_waits_and_callbacks_in_flight(start, admin, path):
    programs = [start("exits.py", "many_exits", FIRST=str(n), END=str(n + 50)) for n in range(0, 200, 50)]
    assert [status for program in programs for status in program.finish().split()] == ["0"] * 200
    assert [lock for lock in admin.queue(path) if admin.queue(lock)] == []
