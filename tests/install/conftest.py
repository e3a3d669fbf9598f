import pytest

from harness import ROOT
from install.commands import run


@pytest.fixture
def repository(tmp_path):
    """A commit of the working tree.

    In a shared target folder Cargo takes a clone's build for the checkout's own, unless a source is newer.
    So the clone must match the working tree, and a file edited meanwhile must look new afterwards.
    """
    repository = tmp_path / "zklock.git"
    run("git", "init", "--quiet", "--bare", repository)
    git = ["git", f"--git-dir={repository}", "--work-tree=."]
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run(*git, "add", "--all")
    run(*git, *author, "commit", "--quiet", "--no-gpg-sign", "--message=Snapshot")
    yield repository
    for edited in run(*git, "diff", "--name-only", "--diff-filter=M", "--", "*.rs").splitlines():
        (ROOT / edited).touch()
