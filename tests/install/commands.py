import os
import subprocess

from harness import ROOT


def run(*command, cwd=ROOT, **variables):
    """A command's output, with nothing of the checkout in reach but its built dependencies."""
    environment = os.environ | {"CARGO_TARGET_DIR": str(ROOT / "target")} | variables
    environment.pop("PYTHONPATH", None)
    return subprocess.check_output(command, cwd=cwd, env=environment, text=True)
