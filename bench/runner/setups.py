"""The servers that a measurement runs against."""

import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from harness import PATIENCE, PRODUCTION, ROOT, Process

from .workers import RUST, BenchError, read_line

SETUPS = {"one": "One server", "three": "Three servers", "delayed": "One server behind added delay"}
# Every client comes from one address, and ZooKeeper's default admits only 60 of those.
SETTINGS = replace(PRODUCTION, max_client_connections=0)
PARENT = "/zklock-bench"


@dataclass(frozen=True)
class Setup:
    hosts: str
    """Where clients connect."""
    servers: str
    """The servers' own addresses."""

    def requests(self) -> int:
        """How many requests the servers have received, by their own count."""
        return sum(int(server_facts(server)["Received"]) for server in self.servers.split(","))


def server_facts(server: str) -> dict[str, str]:
    """The answer to `srvr`, the one four-letter word that a server allows by default."""
    try:
        address = urlsplit(f"//{server}")
        with socket.create_connection((address.hostname, address.port or 2181), PATIENCE) as connection:
            connection.sendall(b"srvr")
            with connection.makefile() as reader:
                answer = reader.read()
    except (OSError, ValueError) as error:
        raise BenchError(f"cannot reach the server {server!r}: {error}") from None
    if "Received: " not in answer:
        raise BenchError(f"{server} does not answer `srvr` with its counters: {answer!r}")
    return dict(line.split(": ", 1) for line in answer.splitlines() if ": " in line)


@contextmanager
def delayed(server: str, millis: float) -> Iterator[Setup]:
    """The server behind a relay that adds this much to each round trip."""
    command = [RUST, "relay", server, str(round(millis * 1000))]
    with Process(command, cwd=ROOT, stdout=subprocess.PIPE) as relay:
        yield Setup(read_line(relay, "the relay").strip(), server)
