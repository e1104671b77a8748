"""The race against py-spy, which gives the same merged stacks with --native."""

import shutil
import sys
import tempfile
from pathlib import Path

from race import Entrant, mentions, race
from scenes import Absent, started

THREADS = 50


def race_py_spy(vstack: str) -> tuple[float, float]:
    """The seconds of vstack's slower form, and those of py-spy. Neither reads lines for libc."""
    if not shutil.which("py-spy"):
        raise Absent("py-spy is not installed")
    script = str(Path("tests/targets/runtimes/scenes.py").resolve())
    with tempfile.TemporaryDirectory() as folder:
        with started("env", "-C", folder, sys.executable, script, "crowd", str(THREADS)) as child:
            commands = {
                "vstack": [vstack, "--no-source", "--no-group"],
                "vstack --json": [vstack, "--no-source", "--json"],
                "py-spy": ["py-spy", "dump", "--native", "--pid"],
            }
            entrants = [Entrant(name, [[*command, str(child.pid)]], mentions(name, "_bootstrap_inner", THREADS - 1))
                        for name, command in commands.items()]
            race(entrants)
    return max(entrants[0].seconds, entrants[1].seconds), entrants[2].seconds
