"""Where things are in the checkout."""

from pathlib import Path

HARNESS = Path(__file__).resolve().parent
ROOT = HARNESS.parents[1]
BUILD = ROOT / "build"
