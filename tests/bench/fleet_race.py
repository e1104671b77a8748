"""A fleet made of one crowd's dump, in which no two threads of a host have the same stack."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from race import Entrant, mentions
from scenes import crowd


@contextmanager
def fleet_forms(vstack: str, hosts: int, threads: int) -> Iterator[list[Entrant]]:
    with crowd(threads - 1) as scene:
        dump = subprocess.check_output([vstack, "--json", *scene.target], text=True)
    host = '"host": {"name": ' + json.dumps(json.loads(dump)["host"]["name"])
    with tempfile.TemporaryDirectory() as folder:
        files = [f"{folder}/{number}.json" for number in range(hosts)]
        for number, file in enumerate(files):
            Path(file).write_text(dump.replace(host, f'"host": {{"name": "web{number}"', 1))
        title = f"{hosts} hosts, {hosts} processes, {hosts * threads} threads"
        yield [
            Entrant("vstack", [[vstack, *files]], mentions("vstack", title, 1)),
            Entrant("vstack --json", [[vstack, "--json", *files]],
                    mentions("vstack --json", f'"{scene.landmark}"', hosts * scene.parked)),
        ]
