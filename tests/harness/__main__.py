"""The launcher's command line: `PYTHONPATH=tests python3 -m harness --help`."""

import argparse
import os
import signal
import subprocess
import sys
from dataclasses import replace

from .ensemble import Ensemble
from .jars import LATEST, curator_jars, server_jars
from .server import PRODUCTION, Server, Settings


def _parse_arguments() -> argparse.Namespace:
    server = argparse.ArgumentParser(add_help=False)
    server.add_argument("--version", default=LATEST, help="of ZooKeeper (default: %(default)s)")
    server.add_argument("--servers", type=int, default=1, help="size of the ensemble (default: 1)")
    server.add_argument("--production", action="store_true", help="fsync, 2 s ticks, 60 connections")
    parser = argparse.ArgumentParser(prog="harness", description="Start ZooKeeper on free loopback ports.")
    actions = parser.add_subparsers(dest="action", required=True)
    run = actions.add_parser("run", parents=[server], help="run a command with ZKLOCK_HOSTS set")
    run.add_argument("command", nargs="+", help="put -- before it")
    actions.add_parser("serve", parents=[server], help="serve until interrupted")
    jars = actions.add_parser("jars", help="fetch jars and print their folder")
    jars.add_argument("name", help="`curator`, or a version of ZooKeeper")
    return parser.parse_args()


def _run(command: list[str], hosts: str) -> int:
    try:
        child = subprocess.Popen(command, env={**os.environ, "ZKLOCK_HOSTS": hosts})
    except OSError as error:
        print(f"harness: cannot run {command[0]!r}: {error.strerror}", file=sys.stderr)
        return 127
    try:
        status = child.wait()
    finally:
        child.terminate()
    return status if status >= 0 else 128 - status


def main() -> int:
    """Do what the command line asks, and return the exit status."""
    arguments = _parse_arguments()
    if arguments.action == "jars":
        print(curator_jars() if arguments.name == "curator" else server_jars(arguments.name))
        return 0
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    settings = replace(PRODUCTION if arguments.production else Settings(), version=arguments.version)
    with Server(settings) if arguments.servers == 1 else Ensemble(settings, arguments.servers) as zookeeper:
        if arguments.action == "run":
            return _run(arguments.command, zookeeper.hosts)
        print(f"ZooKeeper {settings.version} is serving until Ctrl-C. In another shell:")
        print(f"export ZKLOCK_HOSTS={zookeeper.hosts}", flush=True)
        while True:
            signal.pause()


if __name__ == "__main__":
    sys.exit(main())
