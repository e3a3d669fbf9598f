"""`gem install` of the built gem, and then the example outside the checkout."""

import os
import shutil
import subprocess

from harness.paths import ROOT


def test_the_installed_gem_locks(server, tmp_path):
    environment = {**os.environ, "GEM_HOME": str(tmp_path / "my gems"), "ZKLOCK_HOSTS": server.hosts}
    subprocess.run(["gem", "install", "--local", ROOT / "build/zklock.gem"], env=environment, check=True)
    example = shutil.copy(ROOT / "examples/ruby/lock.rb", tmp_path)
    done = subprocess.run(["ruby", "-w", example], cwd=tmp_path, env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert b"counted 5" in done.stdout
    [gem] = tmp_path.glob("my gems/gems/zklock-*")
    assert {file.name for file in gem.iterdir()} == {"LICENSE-APACHE", "LICENSE-MIT", "README.md", "lib"}
