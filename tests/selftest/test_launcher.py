"""The launcher starts what it is asked for, and always stops it."""

import os
import socket
import subprocess
import sys

import pytest

from harness import ROOT, VERSIONS, Ensemble, Process, Server, Settings, wait_until
from harness.admin import Admin

LAUNCHER = [sys.executable, "-m", "harness"]
ENV = {**os.environ, "PYTHONPATH": str(ROOT / "tests")}


def listens(hosts):
    host, port = hosts.split(":")
    with socket.socket() as probe:
        return probe.connect_ex((host, int(port))) == 0


@pytest.mark.parametrize("version", VERSIONS)
def test_each_version_serves_and_counts_watches(version):
    with Server(Settings(version=version)) as server, Admin(server.hosts) as admin:
        assert f"version: {version}" in server.ask("srvr")
        admin.exists("/watched", watch=lambda event: None)
        assert server.watch_count() == 1
    assert not listens(server.hosts)
    assert not server.folder.exists()


def test_a_server_that_cannot_start_fails_with_its_log():
    with pytest.raises(RuntimeError, match="soon"), Server(Settings(config={"tickTime": "soon"})):
        pass


def test_run_passes_on_the_hosts_and_the_status():
    command = [*LAUNCHER, "run", "--", "sh", "-c", 'echo "$ZKLOCK_HOSTS"; exit 7']
    run = subprocess.run(command, env=ENV, stdout=subprocess.PIPE, text=True)
    assert run.returncode == 7
    assert not listens(run.stdout.strip())


def test_a_killed_launcher_takes_its_server_along(tmp_path):
    with Process([*LAUNCHER, "serve"], env={**ENV, "TMPDIR": str(tmp_path)}, stdout=subprocess.PIPE) as serve:
        hosts = next(line for line in serve.stdout if line.startswith("export")).split("=")[1].strip()
        assert listens(hosts)
        serve.kill()
        wait_until(lambda: not listens(hosts), "the server's end")


def test_an_isolated_leader_is_replaced_and_a_restarted_server_rejoins():
    with Ensemble(proxied=True) as ensemble:
        deposed, others = ensemble.leader(), ensemble.followers()
        ensemble.isolate(deposed)
        wait_until(lambda: {server.mode() for server in others} == {"leader", "follower"}, "an election")
        wait_until(lambda: deposed.mode() is None, "the old leader to step down")
        with Admin(others[0].hosts) as admin:
            admin.create("/written-meanwhile")
        ensemble.heal()
        deposed.wait_until_serving()
        deposed.restart()
        with Admin(deposed.hosts) as admin:
            assert admin.exists("/written-meanwhile")
