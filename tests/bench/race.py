"""Timing commands in turns, so that all of them meet the same machine."""

import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import median

from scenes import Invalid, Scene, check_whole, threads_of

ROUNDS = 21
SECONDS_EACH = 2.0  # an entrant that has used this much runs no further round


@dataclass
class Entrant:
    name: str
    commands: list[list[str]]  # run one after the other
    check: Callable[[str], None]
    must_succeed: bool = True
    times: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return median(self.times)

    def run(self) -> None:
        with tempfile.TemporaryFile("w+", errors="replace") as answer, tempfile.TemporaryFile("w+") as errors:
            began = time.perf_counter()
            statuses = [subprocess.call(command, stdout=answer, stderr=errors) for command in self.commands]
            self.times.append(time.perf_counter() - began)
            answer.seek(0)
            errors.seek(0)
            if self.must_succeed and any(statuses):
                raise Invalid(f"{self.name} ended with status {max(statuses, key=abs)}: {errors.read(300)}")
            self.check(answer.read())


def race(entrants: Sequence[Entrant]) -> None:
    for _ in range(ROUNDS):
        for entrant in entrants:
            if sum(entrant.times) < SECONDS_EACH:
                entrant.run()


def mentions(who: str, word: str, times: int) -> Callable[[str], None]:
    def check(answer: str) -> None:
        if answer.count(word) < times:
            raise Invalid(f"{who} shows {word} {answer.count(word)} times, not {times}")

    return check


def vstack_forms(program: str, scene: Scene, with_source: bool) -> list[Entrant]:
    """Text, which people ask for, and JSON, in which every answer can be checked in full."""
    command = [program, *["--no-source"] * (not with_source), *scene.target]
    return [
        Entrant("vstack", [command], mentions("vstack", scene.landmark, 1)),
        Entrant("vstack --json", [[*command, "--json"]], lambda it: check_whole(scene, threads_of(it), with_source)),
    ]


def peer(name: str, command: list[str], scene: Scene) -> Entrant:
    commands = [[*command, "-p", str(pid)] for pid in scene.pids]
    return Entrant(name, commands, mentions(name, scene.landmark, scene.parked), must_succeed=False)


def gdb(scene: Scene) -> Entrant:
    settings = ("auto-load off", "debuginfod enabled off", "print frame-arguments none", "width 0")
    command = ["gdb", "-nx", "-batch", *(f"-iex=set {setting}" for setting in settings), "-ex=thread apply all bt"]
    return peer("gdb", command, scene)


def with_args(program: str, scene: Scene) -> list[Entrant]:
    """vstack's two forms that print every value of a crowd, and then gdb."""
    command = [program, "--args", *scene.target]
    debugger = [word for word in gdb(scene).commands[0] if "frame-arguments" not in word]
    return [
        Entrant("vstack --args", [[*command, "-f", "pstack"]], mentions("vstack", "remaining=19)", scene.parked)),
        Entrant("vstack --args --json", [[*command, "--json"]], mentions("vstack", '"value": "19"', scene.parked)),
        Entrant("gdb", [debugger], mentions("gdb", "=19)", scene.parked), must_succeed=False),
    ]


def ps(scene: Scene) -> Entrant:
    command = ["ps", "-L", "-o", "tid,stat,wchan,comm", "-p", str(scene.pids[0])]
    return Entrant("ps", [command], mentions("ps", "\n", scene.parked))


def goroutine_forms(program: str, scene: Scene) -> list[Entrant]:
    command = [program, *scene.target]
    return [
        Entrant("vstack", [command], mentions("vstack", f"{scene.parked} goroutines", 1)),
        Entrant("vstack --json", [[*command, "--json"]], mentions("vstack --json", scene.landmark, scene.parked)),
    ]


def delve(scene: Scene, home: str) -> Entrant:
    """The last line answers its question whether to kill the target."""
    script = r"printf 'goroutines -t 64\nquit\nn\n' | dlv attach $0 --allow-non-terminal-interactive"
    command = ["env", f"HOME={home}", f"XDG_CONFIG_HOME={home}", "sh", "-c", script, str(scene.pids[0])]
    return Entrant("delve", [command], mentions("delve", scene.landmark, scene.parked), must_succeed=False)


def eu_stack(name: str, program: str, scene: Scene, with_source: bool) -> Entrant:
    return peer(name, [program, "-n", "0", *["-i", "-s"] * with_source], scene)
