"""The hardware and the versions behind the figures."""

import os
import platform
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path

from harness import curator_jars

from .setups import server_facts


def _first_line(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[0].strip()


def describe(server: str) -> dict[str, str]:
    processors = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.split(": ")[1] for line in processors if line.startswith("model name"))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    disk = _first_line("findmnt", "--noheadings", "--output=FSTYPE", "--target", tempfile.gettempdir())
    curator = next(curator_jars().glob("curator-recipes-*.jar")).stem.removeprefix("curator-recipes-")
    zookeeper = server_facts(server)["Zookeeper version"].split("-")[0]
    return {
        "Processor": f"{len(os.sched_getaffinity(0))} cores of {next(models, platform.machine())}",
        "Memory": f"{memory:.0f} GiB",
        "System": f"Linux {platform.release().split('-')[0]}, with the servers' data on {disk}",
        "Server and peers": f"ZooKeeper {zookeeper}, Curator {curator}, kazoo {version('kazoo')}",
        "Runtimes": f"{_first_line('java', '--version')}, Python {platform.python_version()}",
    }
