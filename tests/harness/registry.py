"""Programs that each language registers with a small JSON file: drivers and the demo's buyers."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .paths import ROOT
from .process import Process


@dataclass(frozen=True)
class Program:
    """One entry of such a file. Its paths are relative to the root of the checkout."""

    name: str
    command: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    lacks: Sequence[str] = ()
    """Optional features of the driver protocol that the language does not have."""
    peer: bool = False
    """Another library, and no zklock binding."""

    def start(self, *arguments: str, env: Mapping[str, str] | None = None, **options: Any) -> Process:
        """Run the program from the root of the checkout, with more arguments and variables."""
        variables = {**os.environ, **self.env, **(env or {})}
        return Process([*self.command, *arguments], cwd=ROOT, env=variables, **options)


def read_programs(files: Iterable[Path]) -> dict[str, Program]:
    """The entries of these files by name."""
    entries = (entry for file in sorted(files) for entry in json.loads(file.read_text()).items())
    return {name: Program(name, **fields) for name, fields in entries}


def drivers() -> dict[str, Program]:
    """Every registered driver by name."""
    return read_programs(ROOT.glob("tests/drivers/*/driver.json"))
