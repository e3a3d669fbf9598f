import pytest

from harness.admin import Admin
from harness.secure import SecureServer


@pytest.fixture(scope="session")
def secure():
    """Takes credentials and TLS, and serves anonymous clients too."""
    with SecureServer() as server:
        yield server


@pytest.fixture(scope="session")
def strict():
    """Requires credentials or a client certificate."""
    with SecureServer(strict=True) as server:
        yield server


@pytest.fixture(scope="session")
def anonymous(secure):
    """A view of `secure` without credentials."""
    with Admin(secure.hosts, timeout=60) as admin:
        yield admin
