"""What the sections share: warm workers, a warm server, and runs that take turns."""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property

from harness import Server

from .arguments import Arguments
from .results import Figures, Results
from .rows import CLIENTS, ONE_CLIENT, Row
from .setups import SETTINGS, Setup
from .window import steady
from .workers import IMPLEMENTATIONS, Worker


class Bench:
    def __init__(self, arguments: Arguments, results: Results, resources: ExitStack) -> None:
        self.arguments = arguments
        self.results = results
        self._resources = resources
        self._workers: dict[str, Worker] = {}
        self._began = time.monotonic()

    def say(self, text: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        print(f"{minutes:2}:{seconds:02} {text}", file=sys.stderr, flush=True)

    def chosen(self, able: Sequence[str], usual: Sequence[str] | None = None) -> list[str]:
        """Those that were asked for and are `able` to run a measurement, or else the `usual` ones."""
        wanted = self.arguments.implementations or usual or able
        return [name for name in able if name in wanted]

    @cached_property
    def one_server(self) -> Setup:
        if hosts := self.arguments.hosts:
            return Setup(hosts, hosts)
        server = self._resources.enter_context(Server(SETTINGS))
        return self.warmed(Setup(server.hosts, server.hosts))

    def warmed(self, setup: Setup) -> Setup:
        """Give a new server's JIT both zklock's requests and the peers'."""
        self.say(f"warming up {setup.servers}")
        with Worker("rust") as rust, Worker("kazoo") as kazoo:
            for worker, row in ((rust, Row(4, 16, 32)), (kazoo, CLIENTS), (rust, CLIENTS)):
                self._exercise(worker, setup, row, self.arguments.warm_up * 2 / 3)
        return setup

    def worker(self, name: str) -> Worker:
        """The implementation's one process, warm."""
        if name not in self._workers:
            setup = self.one_server
            self.say(f"warming up {name}")
            self._workers[name] = self._resources.enter_context(Worker(name))
            seconds = self.arguments.warm_up / (1 if IMPLEMENTATIONS[name].has_jit else 20)
            # A lock each makes the most cycles in the time; the others reach the code that waits.
            rows = [Row(1, 16, 16)] if name == "bare" else [Row(1, 16, 16), ONE_CLIENT, CLIENTS]
            for row in rows:
                self._exercise(self._workers[name], setup, row, seconds / len(rows))
        return self._workers[name]

    @staticmethod
    def _exercise(worker: Worker, setup: Setup, row: Row, seconds: float) -> None:
        if seconds:
            with steady(worker, setup, row, 0):
                time.sleep(seconds)

    def alternate(
        self, group: str, case: object, names: Sequence[str], run: Callable[[str], Figures], repeats: int = 0
    ) -> None:
        """Run each implementation in turn, round after round, and save the cells."""
        repeats = repeats or self.arguments.repeats
        runs: dict[str, list[Figures]] = {name: [] for name in names}
        for repeat in range(repeats):
            for name in reversed(names) if repeat % 2 else names:
                runs[name].append(figures := run(name))
                shown = "  ".join(f"{figure}={value:,.1f}" for figure, value in figures.items())
                self.say(f"{group} {case} {repeat + 1}/{repeats} {name:<14} {shown}")
        self.results.cells.update({f"{group}/{case}/{name}": each for name, each in runs.items()})
        self.results.save()
