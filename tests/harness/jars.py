"""ZooKeeper's and Curator's jars, fetched by Maven on first use."""

import fcntl
import subprocess
import tempfile
from pathlib import Path

from .paths import BUILD, HARNESS

LATEST = "3.9.6"
VERSIONS = (LATEST, "3.8.6", "3.4.13")
LIGHT_JVM = f"@{HARNESS / 'light.jvmflags'}"

_JARS = BUILD / "jars"
_COPY_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def server_jars(version: str = LATEST) -> Path:
    """The folder with all that a ZooKeeper server of this version needs."""
    return _resolve(f"zookeeper-{version}", "server", version)


def curator_jars() -> Path:
    """The folder with Curator's recipes and all that they need."""
    return _resolve("curator", "curator", LATEST)


def _resolve(name: str, profile: str, zookeeper_version: str) -> Path:
    folder = _JARS / name
    if folder.exists():
        return folder
    _JARS.mkdir(parents=True, exist_ok=True)
    # One Maven at a time, as its local repository has no locking; the rename publishes whole folders only.
    with (_JARS / "lock").open("w") as lock, tempfile.TemporaryDirectory(dir=_JARS) as scratch:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            _copy_with_maven(profile, zookeeper_version, Path(scratch, name))
            Path(scratch, name).rename(folder)
    return folder


def _copy_with_maven(profile: str, zookeeper_version: str, folder: Path) -> None:
    command = ["mvn", "--batch-mode", "--quiet", f"-P{profile}", _COPY_GOAL, "-DincludeScope=runtime"]
    command += [f"-Dzookeeper.version={zookeeper_version}", f"-DoutputDirectory={folder}"]
    maven = subprocess.run(command, cwd=HARNESS, capture_output=True, text=True, check=False)
    if maven.returncode != 0:
        raise RuntimeError(f"Maven could not fetch the jars of {folder.name}:\n{maven.stdout}{maven.stderr}")
