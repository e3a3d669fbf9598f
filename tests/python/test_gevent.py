"""Greenlets are owners, and keep running while one waits. The checks are in programs/greenlets.py."""

import pytest


@pytest.mark.parametrize("patch", ["yes", "no"])
@pytest.mark.parametrize("scenario", ["owners", "kill_and_timeout", "callbacks_and_logs", "fork"])
def test_gevent(start, scenario, patch):
    assert start("greenlets.py", scenario, PATCH=patch).finish() == "done\n"


def test_without_a_hub_blocking_behind_another_greenlet_is_refused(start):
    assert start("greenlets.py", "bare_greenlets", PATCH="no").finish() == "done\n"
