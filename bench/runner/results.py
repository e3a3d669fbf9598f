"""Figures on disk. A run replaces only the cells that it measures."""

import json
import statistics
from pathlib import Path

from harness import BUILD

RESULTS = BUILD / "bench/results.json"

Figures = dict[str, float]
"""What one run measured, by name."""


def runs_text(count: int) -> str:
    return "1 run" if count == 1 else f"{count} runs"


class Results:
    """Cells by `GROUP/CASE/IMPLEMENTATION`, each with the figures of its runs."""

    def __init__(self, file: Path) -> None:
        self._file = file
        saved = json.loads(file.read_text()) if file.exists() else {}
        self.facts: dict[str, str] = saved.get("facts", {})
        """The machine and the versions."""
        self.methods: dict[str, str] = saved.get("methods", {})
        """How each group was last measured."""
        self.cells: dict[str, list[Figures]] = saved.get("cells", {})

    def save(self) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        new = self._file.with_suffix(".new")
        new.write_text(
            json.dumps({"facts": self.facts, "methods": self.methods, "cells": self.cells}, indent=1)
        )
        new.replace(self._file)

    def cases(self, group: str) -> list[str]:
        keys = (key.split("/") for key in self.cells)
        return list(dict.fromkeys(case for of_group, case, _ in keys if of_group == group))

    def runs(self, group: str, case: object, name: str, figure: str) -> list[float]:
        return [run[figure] for run in self.cells.get(f"{group}/{case}/{name}", [])]

    def median(self, group: str, case: object, name: str, figure: str) -> float | None:
        runs = self.runs(group, case, name, figure)
        return statistics.median(runs) if runs else None
