"""Times vstack beside gdb and eu-stack, and prints the results as Markdown. Run it from the top folder."""

import argparse
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import median

from fleet_race import fleet_forms
from java_race import race_jstack
from python_race import race_py_spy
from race import (ROUNDS, SECONDS_EACH, Entrant, delve, eu_stack, gdb, goroutine_forms, mentions, ps, race,
                  vstack_forms, with_args)
from scenes import (TOOLS, Absent, Invalid, Scene, check_against_peer, crowd, crowd_process, goroutines, laden_crowd,
                    server)


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return f"{seconds * 1e6:.0f} us"
    if seconds < 1:
        return f"{seconds * 1e3:.{1 if seconds < 0.1 else 0}f} ms"
    return f"{seconds:.2f} s"


def output_of(*command: str) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def version_of(program: str) -> str:
    return output_of(program, "--version").split("\n")[0].split()[-1]


def print_table(heads: list[str], rows: list[list[str]]) -> None:
    if rows:
        print()
        for cells in (heads, ["---"] * len(heads), *rows):
            print("|", " | ".join(cells), "|")


def slower(forms: list[Entrant]) -> float:
    return max(form.seconds for form in forms)


def peak_of(forms: list[Entrant]) -> float:
    """The most memory that any of them needs, in MiB."""
    return max(int(output_of(str(TOOLS / "peak"), *form.commands[0])) for form in forms) / 1024


def floor_of(scene: Scene, way: str) -> Entrant:
    command = [str(TOOLS / "floor"), way, str(scene.pids[0])]
    return Entrant("the floor", [command], mentions("the floor", f"{scene.parked + 1}\n", 1))


class Bench:
    def __init__(self, vstack: str, eu_stacks: list[str]) -> None:
        self.vstack = vstack
        self.eu_stacks = {f"eu-stack {version_of(program)}": program for program in eu_stacks}
        self.races: list[list[str]] = []
        self.limits: list[list[str]] = []
        self.floors: list[list[str]] = []
        self.missed = False

    def goal(self, text: str, met: bool) -> str:
        self.missed |= not met
        return text if met else f"{text} **missed**"

    def against_peers(self, work: str, stage: AbstractContextManager[Scene], goal: float, bare_goal: float) -> None:
        with stage as scene:
            work = work.format(processes=len(scene.pids))
            check_against_peer(scene, self.vstack)
            for source, wanted, label in ((True, goal, work), (False, bare_goal, f"{work}, `--no-source`")):
                forms = vstack_forms(self.vstack, scene, source)
                peers = [eu_stack(name, program, scene, source) for name, program in self.eu_stacks.items()]
                peers += [gdb(scene)] * source
                race(forms + peers)
                ratio = min(peer.seconds for peer in peers) / slower(forms)
                times = [duration(entrant.seconds) for entrant in forms + peers] + [""] * (not source)
                self.races.append([label, *times, f"**{ratio:.1f}x**", self.goal(f"{wanted:g}x", ratio >= wanted)])

    def args_against_gdb(self) -> None:
        with crowd(200) as scene:
            *forms, peer = with_args(self.vstack, scene)
            race([*forms, peer])
        lead = peer.seconds / slower(forms)
        result = f"{duration(slower(forms))}, 1/{lead:.0f} of gdb's {duration(peer.seconds)}"
        self.limits.append(["200 threads, `--args`", result, self.goal("1/5", lead >= 5)])

    def against_jstack(self) -> None:
        ours, theirs = race_jstack(self.vstack)
        result = f"{duration(ours)}, 1/{theirs / ours:.1f} of jstack's {duration(theirs)}"
        self.limits.append(["200 Java threads", result, self.goal("1/5", theirs >= 5 * ours)])

    def against_py_spy(self) -> None:
        ours, theirs = race_py_spy(self.vstack)
        result = f"{duration(ours)}, 1/{theirs / ours:.1f} of py-spy's {duration(theirs)}"
        self.limits.append(["50 Python threads, `--no-source`", result, self.goal("1/5", theirs >= 5 * ours)])

    def pause(self) -> None:
        with crowd_process(1000, "runner") as (scene, child):

            def felt(entrant: Entrant) -> float:
                child.ask()
                entrant.run()
                return int(child.ask()) / 1e9

            sampling, stopping = (vstack_forms(self.vstack, scene, True)[0] for _ in range(2))
            stopping.commands[0][:0] = ["build/soak/forbid", "perf_event_open"]
            seize = Entrant("a bare seize", [[str(TOOLS / "floor"), "seize", child.words[0]]], lambda _: None)
            sampled, ours, bare = zip(*((felt(sampling), felt(stopping), felt(seize)) for _ in range(ROUNDS)))
            pause, least, by_gdb = median(ours), median(bare), felt(gdb(scene))
        if not pause or not least:
            raise Invalid("the running thread was never stopped")
        share = f"1/{by_gdb / pause:,.0f} of gdb's {duration(by_gdb)}"
        self.limits += [
            ["a running thread among 1,000", f"stopped in {sum(map(bool, sampled))} of {ROUNDS} dumps", ""],
            ["its pause without perf events", f"{duration(pause)}, {share}", self.goal("1/500", pause <= by_gdb / 500)],
        ]
        self.floors += [
            ["pause without perf events", duration(pause), duration(least), f"{pause / least:.1f}x"],
            [f"the longest of {ROUNDS} such pauses", duration(max(ours)), duration(max(bare)),
             f"{max(ours) / max(bare):.1f}x"],
        ]

    def debug_info(self) -> None:
        with laden_crowd(8) as scene:
            form = vstack_forms(self.vstack, scene, True)[1]
            race([form])
            peak = peak_of([form])
        self.limits.append(["a line behind 400 MiB of compressed debug info",
                            f"{peak:.0f} MiB, {duration(form.seconds)}", self.goal("150 MiB", peak <= 150)])

    def scale(self) -> None:
        with crowd(1000) as small, crowd(10000) as large:
            few, many = (vstack_forms(self.vstack, scene, True) for scene in (small, large))
            race(few + many)
            growth = max(big.seconds / little.seconds for little, big in zip(few, many))
            peak = peak_of(many)
            self.limits += [
                ["10,000 threads", f"{duration(slower(many))}, {growth:.1f}x the time of 1,000",
                 self.goal("12x", growth <= 12)],
                ["10,000 threads, memory", f"{peak:.0f} MiB", self.goal("150 MiB", peak <= 150)],
            ]
            for capture, way in ("proc", "read"), ("bpf", "iterate"):
                for scene in small, large:
                    self.against_floor(scene, capture, floor_of(scene, way))

    def against_floor(self, scene: Scene, capture: str, floor: Entrant) -> None:
        text = vstack_forms(self.vstack, scene, False)[0]
        text.commands[0] += ["--capture", capture]
        race([text, floor])
        self.floors.append([f"{scene.parked:,} threads, `--no-source --capture {capture}`", duration(text.seconds),
                            duration(floor.seconds), f"{text.seconds / floor.seconds:.1f}x"])

    def against_ps(self) -> None:
        with crowd(10000) as scene:
            forms, peer = vstack_forms(self.vstack, scene, True), ps(scene)
            race([*forms, peer])
        share = slower(forms) / peer.seconds
        result = f"{duration(slower(forms))}, {share:.2f} of its {duration(peer.seconds)}"
        self.limits.append(["10,000 threads, against `ps -L` listing them", result, self.goal("0.5", share <= 0.5)])

    def against_delve(self) -> None:
        if not shutil.which("dlv"):
            raise Absent("delve is not installed")
        with goroutines(10000) as scene, tempfile.TemporaryDirectory() as home:
            forms, peer = goroutine_forms(self.vstack, scene), delve(scene, home)
            race([*forms, peer])
        lead = peer.seconds / slower(forms)
        result = f"{duration(slower(forms))}, 1/{lead:.0f} of delve's {duration(peer.seconds)}"
        self.limits.append(["10,000 goroutines", result, self.goal("1/5", lead >= 5)])

    def many_goroutines(self) -> None:
        with goroutines(100000) as scene:
            forms = goroutine_forms(self.vstack, scene)
            race(forms)
            peak = peak_of(forms)
        text, json = (duration(form.seconds) for form in forms)
        self.limits += [
            ["100,000 goroutines", f"{text}; `--json`, {json}", "the default deadline"],
            ["100,000 goroutines, memory", f"{peak:.0f} MiB", self.goal("300 MiB", peak <= 300)],
        ]

    def fleet(self) -> None:
        with fleet_forms(self.vstack, 1000, 200) as forms:
            race(forms)
            seconds, peak = slower(forms), peak_of(forms)
        self.limits += [
            ["1,000 dumps of 200 threads", duration(seconds), self.goal("10 s", seconds <= 10)],
            ["1,000 dumps of 200 threads, memory", f"{peak:.0f} MiB", self.goal("1 GiB", peak <= 1024)],
        ]

    def parts(self) -> dict[str, Callable[[], None]]:
        mariadb = server("mariadb", "mariadbd", 200, "MDL_context::acquire_lock")
        postgres = server("postgres", "pg_createcluster", 24, "ProcSleep")
        return {
            "few": lambda: self.against_peers("9 threads", crowd(8), 1.5, 1.5),
            "thousand": lambda: self.against_peers("1,000 different stacks", crowd(1000), 25, 6),
            "mariadb": lambda: self.against_peers("MariaDB, 200 connections piled up", mariadb, 20, 20),
            "postgres": lambda: self.against_peers("PostgreSQL, {processes} processes", postgres, 10, 10),
            "py-spy": self.against_py_spy,
            "jstack": self.against_jstack,
            "args": self.args_against_gdb,
            "pause": self.pause,
            "scale": self.scale,
            "ps": self.against_ps,
            "debug-info": self.debug_info,
            "delve": self.against_delve,
            "goroutines": self.many_goroutines,
            "fleet": self.fleet,
        }

    def report(self) -> None:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        print(f"{os.cpu_count()} CPUs ({model[1] if model else platform.machine()}), Linux {platform.release()}.")
        print(f"Medians of up to {ROUNDS} runs in turns; a command drops out once it has used {SECONDS_EACH:g} s.")
        print("The lead is the fastest peer's time over that of vstack's slower form.")
        peers = [*self.eu_stacks, f"gdb {version_of('gdb')}"]
        print_table(["work", "vstack", "`--json`", *peers, "lead", "goal"], self.races)
        print_table(["work", "vstack", "limit"], self.limits)
        print_table(["work", "vstack", "floor", "ratio"], self.floors)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vstack", default="./vstack")
    parser.add_argument("--eu-stack", action="append", default=[], help="another build of eu-stack, to race as well")
    parser.add_argument("part", nargs="*", help="one of those that docs/performance.md lists; default all")
    options = parser.parse_args()
    if not (shutil.which("gdb") and shutil.which("eu-stack")):
        parser.error("gdb and eu-stack are needed: scripts/install-packages test extra")
    os.environ.pop("DEBUGINFOD_URLS", None)
    os.environ.pop("VSTACK_CAPTURE", None)

    bench, invalid = Bench(options.vstack, ["eu-stack", *options.eu_stack]), False
    parts = bench.parts()
    if unknown := set(options.part) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    for name in options.part or parts:
        print(f"Measuring: {name}", file=sys.stderr)
        try:
            parts[name]()
        except (Absent, Invalid, subprocess.CalledProcessError) as problem:
            print(f"bench: no result for {name}: {problem}", file=sys.stderr)
            invalid |= not isinstance(problem, Absent)
    bench.report()
    return int(invalid or bench.missed)


if __name__ == "__main__":
    sys.exit(main())
