"""Every test here runs on each supported version of the server, with no setting in the client."""

import pytest

from harness import VERSIONS, Server, Settings
from harness.admin import Admin


@pytest.fixture(scope="session", params=VERSIONS)
def server(request):
    reap_soon = {"znode.container.checkIntervalMs": 100}
    with Server(Settings(version=request.param, properties=reap_soon)) as server:
        yield server


@pytest.fixture(scope="session")
def admin(server):
    with Admin(server.hosts, timeout=60) as admin:
        yield admin


@pytest.fixture
def is_3_4(server):
    return server.settings.version.startswith("3.4.")
