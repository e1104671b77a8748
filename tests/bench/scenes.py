"""The processes that are dumped, and the checks that a dump of them is whole."""

import json
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TOOLS = Path("build/bench")

Thread = dict[str, Any]


class Invalid(Exception):
    """An answer was wrong or partial, so its time means nothing."""


class Absent(Exception):
    """A program that this scene needs is not installed."""


@dataclass
class Scene:
    pids: list[int]  # the first is the ancestor of the others
    landmark: str  # a function on the stack of each parked thread
    parked: int
    has_lines: bool = False

    @property
    def target(self) -> list[str]:
        return ["--tree"] * (len(self.pids) > 1) + [str(self.pids[0])]

    def tids(self) -> set[int]:
        return {int(task.name) for pid in self.pids for task in Path(f"/proc/{pid}/task").iterdir()}


class Child:
    """A process that has said "ready", and the words that followed."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdin and process.stdout
        self.pid, self.input, self.output = process.pid, process.stdin, process.stdout
        line = self.output.readline()
        if not line.startswith("ready"):
            raise Invalid(f"{process.args!r} did not start: {line}")
        self.words = line.split()[1:]

    def ask(self) -> str:
        print(file=self.input, flush=True)
        return self.output.readline()


@contextmanager
def started(*argv: str) -> Iterator[Child]:
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Child(process)
        finally:
            process.terminate()
            process.communicate()


@contextmanager
def crowd_process(count: int, *role: str, program: str = "crowd") -> Iterator[tuple[Scene, Child]]:
    with started(str(TOOLS / program), str(count), *role) as child:
        tasks = list(Path(f"/proc/{child.pid}/task").iterdir())
        while sum(") R " in (task / "stat").read_text() for task in tasks) > len(role):
            time.sleep(0.01)
        yield Scene([child.pid], "settle", count, has_lines=True), child


@contextmanager
def crowd(count: int) -> Iterator[Scene]:
    with crowd_process(count) as (scene, _):
        yield scene


@contextmanager
def laden_crowd(count: int) -> Iterator[Scene]:
    """A crowd whose lines lie behind 400 MiB of compressed debug info."""
    subprocess.run(["make", "-s", str(TOOLS / "laden")], check=True)
    with crowd_process(count, program="laden") as (scene, _):
        yield scene


@contextmanager
def goroutines(count: int) -> Iterator[Scene]:
    if not shutil.which("go"):
        raise Absent("go is not installed")
    subprocess.run(["go", "build", "-o", str(TOOLS / "shop"), "tests/targets/go/shop.go"], check=True)
    with started(str(TOOLS / "shop"), "leak", str(count)) as child:
        yield Scene([child.pid], "main.receiver", count)


@contextmanager
def server(name: str, program: str, waiters: int, landmark: str) -> Iterator[Scene]:
    if not shutil.which(program, path="/usr/bin:/usr/sbin"):
        raise Absent(f"{program} is not installed")
    with started("tests/targets/servers/serve", name, str(waiters)) as keeper:
        pid = keeper.words[0]
        time.sleep(0.5)  # for the process that served the last look at the queue to leave
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        yield Scene([int(word) for word in (pid, *children)], landmark, waiters)


def threads_of(dump: str) -> list[Thread]:
    return [thread for process in json.loads(dump)["processes"] for thread in process["threads"]]


def parked_in(scene: Scene, threads: list[Thread]) -> list[Thread]:
    return [t for t in threads if any((f["function"] or "").split("(")[0] == scene.landmark for f in t["frames"])]


def check_whole(scene: Scene, threads: list[Thread], with_source: bool) -> None:
    parked = parked_in(scene, threads)
    if len(parked) != scene.parked:
        raise Invalid(f"{len(parked)} threads in {scene.landmark}, not {scene.parked}")
    if cut := [thread["tid"] for thread in threads if not thread["complete"]]:
        raise Invalid(f"the stacks of {cut[:5]} end early")
    if with_source and scene.has_lines:
        if not all(frame["line"] for t in parked for frame in t["frames"] if f"/{TOOLS}/" in frame["module"]):
            raise Invalid("line numbers are missing")


def eu_stack_frames(pid: int) -> dict[int, list[tuple[int, bool]]]:
    """Each thread's addresses, and whether eu-stack has a name for them."""
    text = subprocess.run(["eu-stack", "-n", "0", "-p", str(pid)], capture_output=True, text=True).stdout
    return {
        int(tid): [(int(pc, 16), bool(name.strip())) for pc, name in re.findall(r"^#\d+ +(0x\w+)(.*)", frames, re.M)]
        for tid, frames in re.findall(r"^TID (\d+):\n((?:#.*\n)*)", text, re.M)
    }


def check_against_peer(scene: Scene, vstack: str) -> None:
    """vstack lists every thread, and gives the parked ones eu-stack's frames, with a name wherever that has one."""
    before = scene.tids()
    threads = threads_of(subprocess.run([vstack, "--json", *scene.target], capture_output=True).stdout.decode())
    if missing := (before & scene.tids()) - {thread["tid"] for thread in threads}:
        raise Invalid(f"threads {sorted(missing)[:5]} are missing")
    truth = {tid: frames for pid in scene.pids for tid, frames in eu_stack_frames(pid).items()}
    for thread in parked_in(scene, threads):
        ours, theirs = [frame for frame in thread["frames"] if not frame["inlined"]], truth[thread["tid"]]
        if [int(frame["pc"], 16) for frame in ours] != [pc for pc, _ in theirs]:
            raise Invalid(f"thread {thread['tid']} has other frames in eu-stack")
        if any(named and not frame["function"] for frame, (_, named) in zip(ours, theirs)):
            raise Invalid(f"thread {thread['tid']} lacks a name that eu-stack has")
