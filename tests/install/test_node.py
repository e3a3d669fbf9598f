"""`npm install` of the tarball and of a git URL, each into a project outside the checkout."""

import re
import shutil
import tarfile
from pathlib import Path

import pytest

from harness.paths import ROOT
from install.commands import run

TAKE_A_LOCK = """
require('zklock').connect().then((client) =>
  client.mutex(process.argv[1]).withLock((guard) => console.log(guard.isHeld)))
"""


def assert_tidy(files):
    built = {
        name for name in files if re.fullmatch(r"build/node/(\w+\.(js|d\.ts)|zklock\.[\w-]+\.node)", name)
    }
    assert set(files) - built == {"package.json", "README.md", "LICENSE-APACHE", "LICENSE-MIT"}


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my project"
    folder.mkdir()
    (folder / "package.json").write_text("{}")
    return folder


def test_the_tarball_installs_without_rust_and_has_its_types(tmp_path, project, server, path):
    run("npm", "pack", "--pack-destination", tmp_path, cwd=ROOT)
    [tarball] = tmp_path.glob("zklock-*.tgz")
    with tarfile.open(tarball) as packed:
        assert_tidy([name.removeprefix("package/") for name in packed.getnames()])

    only_node = tmp_path / "bin"
    only_node.mkdir()
    for program in ("node", "npm", "sh"):
        (only_node / program).symlink_to(shutil.which(program))
    run("npm", "install", "--offline", tarball, cwd=project, PATH=str(only_node))
    assert run("node", "--eval", TAKE_A_LOCK, path, cwd=project, ZKLOCK_HOSTS=server.hosts) == "true\n"

    shutil.copy(Path(__file__).parent / "node/consumer.mts", project)
    settings = ["--strict", "--target", "es2022", "--module", "node16", "--types", "node"]
    tools = ROOT / "node_modules"
    run(tools / ".bin/tsc", *settings, "--typeRoots", tools / "@types", "consumer.mts", cwd=project)
    output = run("node", "consumer.mjs", path, cwd=project, ZKLOCK_HOSTS=server.hosts)
    assert output == "true ZKLOCK_INVALID_ARGUMENT 1\n0\n"


@pytest.mark.timeout(1200)
def test_a_git_url_installs(repository, project, server, path):
    run("npm", "install", f"git+{repository.as_uri()}", cwd=project)
    installed = project / "node_modules/zklock"
    assert_tidy([str(file.relative_to(installed)) for file in installed.rglob("*") if file.is_file()])
    assert run("node", "--eval", TAKE_A_LOCK, path, cwd=project, ZKLOCK_HOSTS=server.hosts) == "true\n"
