import pytest

pytest.register_assert_rewrite("conformance.support")

from conformance.support import BINDINGS  # noqa: E402


@pytest.fixture(params=BINDINGS)
def language(request):
    return request.param


@pytest.fixture
def client(language, connect):
    return connect(language)


@pytest.fixture
def holder(connect, path):
    """The guard of another client, which holds `path`."""
    return connect("rust").mutex(path).acquire()
