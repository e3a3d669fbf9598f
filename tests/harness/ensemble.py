"""Several ZooKeeper servers that form a quorum, with their links under a test's control."""

from __future__ import annotations

import itertools
import socket
import struct
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from io import BufferedReader

from .ports import LOOPBACK, Port
from .proxy import Connection, Direction, Proxy
from .server import Server, Settings
from .waiting import wait_until


class Ensemble:
    """`servers` that run inside a `with` block. With `proxied`, each link between two passes a `Proxy`."""

    def __init__(self, settings: Settings | None = None, size: int = 3, *, proxied: bool = False) -> None:
        self._resources = ExitStack()
        own = self._resources.enter_context
        self.servers = [own(closing(Server(settings, number + 1))) for number in range(size)]
        self.hosts = ",".join(server.hosts for server in self.servers)
        ports = {server: [own(closing(Port())).number for _ in range(2)] for server in self.servers}
        self._links = {
            (caller, callee): (own(_QuorumProxy(ports[callee][0])), own(_ElectionProxy(ports[callee][1])))
            for caller, callee in itertools.permutations(self.servers, 2)
            if proxied
        }
        for server in self.servers:
            members: dict[str, object] = {}
            for peer in self.servers:
                quorum, election = [link.port for link in self._links.get((server, peer), ())] or ports[peer]
                members[f"server.{peer.id}"] = f"{LOOPBACK}:{quorum}:{election}"
            server.settings = replace(server.settings, config={**members, **server.settings.config})

    def __enter__(self) -> Ensemble:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> None:
        """Start each server that is not running, and wait until all serve."""
        for server in self.servers:
            if server.process is None:
                server.start(wait=False)
        for server in self.servers:
            server.wait_until_serving()

    def kill(self) -> None:
        """Kill every server, keeping the data."""
        for server in self.servers:
            server.kill()

    def close(self) -> None:
        """Kill every server and proxy, and delete the data."""
        self._resources.close()

    def leader(self) -> Server:
        """Wait until exactly one server says that it leads, and return it."""

        def only_leader() -> Server | None:
            leaders = [server for server in self.servers if server.mode() == "leader"]
            return leaders[0] if len(leaders) == 1 else None

        return wait_until(only_leader, "one leader")

    def followers(self) -> list[Server]:
        """Every server but the leader."""
        leader = self.leader()
        return [server for server in self.servers if server is not leader]

    def link(self, follower: Server, leader: Server) -> Proxy:
        """The proxy through which `follower` follows `leader`; `Direction.UP` is towards the leader."""
        return self._links[follower, leader][0]

    def isolate(self, server: Server) -> None:
        """Silently drop all between `server` and its peers, votes too. Clients still reach it."""
        for caller, callee in itertools.permutations(self.servers, 2):
            if server in (caller, callee):
                for proxy in self._links[caller, callee]:
                    proxy.drop()

    def depose(self, leader: Server) -> None:
        """`isolate` the leader so that the others elect a new one at once, while it still thinks it leads."""
        self.isolate(leader)
        for follower in self.servers:
            if follower is not leader:
                self.link(follower, leader).hang_up_one_side()

    def heal(self) -> None:
        """Lift the faults on every link."""
        for proxy in itertools.chain(*self._links.values()):
            proxy.heal()


class _QuorumProxy(Proxy):
    """A follower retries while its new leader does not listen yet, but not once a proxy has accepted.

    So the proxy retries in its place. Otherwise the election would stall for `initLimit` ticks.
    """

    def _dial(self) -> socket.socket:
        dial = super()._dial

        def attempt() -> socket.socket | None:
            with suppress(ConnectionRefusedError):
                return dial()
            return None

        return wait_until(attempt, "the leader to listen", timeout=4)


class _ElectionProxy(Proxy):
    """From 3.5 a voter's greeting has its real address, and the peer calls back there, past the proxies.

    So pass on the older greeting, a bare server id, which makes the peer use its own configuration.
    """

    def _read(self, connection: Connection, direction: Direction, source: BufferedReader) -> Iterator[bytes]:
        if direction is Direction.UP:
            server_id = source.read(8)
            if int.from_bytes(server_id, "big", signed=True) < 0:
                server_id, address_length = struct.unpack(">8si", source.read(12))
                source.read(address_length)
            yield server_id
        yield from super()._read(connection, direction, source)
