import contextlib

import pytest

from cli.support import Zklock


@pytest.fixture
def zklock(server):
    with contextlib.ExitStack() as stack:
        yield Zklock(server.hosts, stack)
