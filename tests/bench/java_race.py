"""The race against jstack, which asks the JVM for the same frames."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from race import Entrant, mentions, race
from scenes import Absent, started

THREADS = 200


def race_jstack(vstack: str) -> tuple[float, float]:
    """The seconds of vstack's slower form, and those of jstack."""
    if not shutil.which("jstack"):
        raise Absent("no JDK is installed")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["javac", "-d", folder, str(Path("tests/targets/java/Harbour.java"))], check=True)
        with started("java", "-cp", folder, "Harbour", "crowd", str(THREADS)) as child:
            commands = {"vstack": [vstack, "--no-group"], "vstack --json": [vstack, "--json"], "jstack": ["jstack"]}
            entrants = [Entrant(name, [[*command, str(child.pid)]], mentions(name, "Harbour.descend", THREADS))
                        for name, command in commands.items()]
            race(entrants)
    return max(entrants[0].seconds, entrants[1].seconds), entrants[2].seconds
