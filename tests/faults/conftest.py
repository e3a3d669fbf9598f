from contextlib import ExitStack, closing

import pytest

pytest.register_assert_rewrite("conformance.support", "faults.support")

from faults.support import QUICK  # noqa: E402
from faults.worker import LONG_SESSION_MS, Worker  # noqa: E402
from harness import Server  # noqa: E402
from harness.admin import Admin  # noqa: E402


@pytest.fixture(scope="session")
def server():
    with Server(QUICK) as server:
        yield server


@pytest.fixture(scope="session")
def admin(server):
    with Admin(server.hosts, timeout=60) as admin:
        yield admin


@pytest.fixture
def start_worker():
    """Starts connected workers, and kills them after the test."""
    with ExitStack() as stack:

        def start_worker(*arguments, **options):
            worker = stack.enter_context(closing(Worker(*arguments, **options)))
            worker.wait_until_connected()
            return worker

        yield start_worker


@pytest.fixture
def client(connect, proxy):
    """A client behind the proxy, whose session outlasts the test: only its own cleanup deletes a node."""
    return connect("rust", proxy.hosts, session_timeout_ms=LONG_SESSION_MS)


@pytest.fixture
def peer(connect):
    """A client that no fault touches."""
    return connect("rust", session_timeout_ms=LONG_SESSION_MS)
