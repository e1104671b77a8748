"""Measures vstack profile beside perf and vstack count beside strace, as Markdown. Run it from the top folder."""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median, quantiles

from bench import duration, print_table, version_of
from scenes import TOOLS, Invalid

PYTHON_LOAD = """
import json, re
print("ready", flush=True)
while True:
    re.findall("[0-9]+", json.dumps(json.loads(json.dumps({str(key): [key, 1.5] for key in range(500)}))))
"""
SAMPLING_SECONDS = 1.5
REPORT_ROUNDS = 3
SLOWDOWN_ROUNDS = 40
WINDOW_MS = 200
COUNT_ROUNDS = 5
PAIRS = 50_000
CLOCKS = ("wall clock", "its CPU time")

Process = subprocess.Popen[str]


@contextmanager
def running(*command: str) -> Iterator[Process]:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, errors="replace") as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def target(*command: str) -> Iterator[Process]:
    with running(*command) as process:
        assert process.stdout
        process.stdout.readline()
        os.sched_setaffinity(process.pid, {max(os.sched_getaffinity(0))})
        yield process


def ask(load: Process, amount: int) -> list[float]:
    """The seconds that a unit of work takes, by each of CLOCKS."""
    assert load.stdin and load.stdout
    print(amount, file=load.stdin, flush=True)
    return [float(word) for word in load.stdout.readline().split()]


@contextmanager
def attached(*command: str) -> Iterator[Process]:
    """vstack and strace each say on stderr when they have begun."""
    with running(*command) as tool:
        assert tool.stderr
        line = tool.stderr.readline()
        if not re.search("Ctrl-C|attached", line):
            raise Invalid(f"{command[0]}: {line}")
        yield tool


def interrupt(tool: Process) -> str:
    tool.send_signal(signal.SIGINT)
    return "".join(tool.communicate())


def check_mentions(who: str, report: str, landmark: str) -> None:
    if landmark not in report:
        raise Invalid(f"the report of {who} lacks {landmark}: {report[:300]}")


def vstack_wait(vstack: str, pid: int, landmark: str, source: bool) -> float:
    with attached(vstack, "profile", "-v", "-d", "60", *["--no-source"] * (not source), str(pid)) as tool:
        time.sleep(SAMPLING_SECONDS)
        began = time.perf_counter()
        check_mentions("vstack", interrupt(tool), landmark)
        return time.perf_counter() - began


def perf_wait(pid: int, landmark: str, source: bool) -> float:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "perf.data")
        record = ["perf", "record", "-e", "cpu-clock", "-F", "99", "--call-graph", "dwarf", "-o", str(data)]
        with running(*record, "--no-buildid-cache", "--no-bpf-event", "-p", str(pid)) as tool:
            while tool.poll() is None and not (data.exists() and data.stat().st_size):
                time.sleep(0.01)
            time.sleep(SAMPLING_SECONDS)
            began = time.perf_counter()
            interrupt(tool)
        report = ["perf", "report", "--stdio", "-i", str(data), *["--no-inline"] * (not source)]
        done = subprocess.run(report, capture_output=True, text=True, errors="replace")
        check_mentions("perf", done.stdout, landmark)
        return time.perf_counter() - began


def judged(goal: str, met: bool) -> str:
    return goal if met else f"{goal} **missed**"


def time_to_report(vstack: str) -> list[list[str]]:
    rows = []
    programs = [
        ("a C program", [str(TOOLS / "load"), "cpu"], "one_round"),
        ("Python", [sys.executable, "-c", PYTHON_LOAD], "_PyEval_EvalFrameDefault"),
    ]
    for name, command, landmark in programs:
        with target(*command) as load:
            for source in (True, False):
                ours: list[float] = []
                theirs: list[float] = []
                while len(ours) < REPORT_ROUNDS and sum(theirs) < 5:
                    ours.append(vstack_wait(vstack, load.pid, landmark, source))
                    theirs.append(perf_wait(load.pid, landmark, source))
                ratio = median(theirs) / median(ours)
                work = f"report ready, {name}" + ", no inlined frames" * (not source)
                goal = judged("5x", ratio >= 5) if source else ""
                rows.append([work, duration(median(ours)), f"perf: {duration(median(theirs))}", f"{ratio:.1f}x", goal])
    return rows


def slowdown(vstack: str) -> list[list[str]]:
    """Each sampled window is set against those just before and after it, so that the machine's drift cancels out."""
    with target(str(TOOLS / "load"), "cpu") as load:
        alone, sampled = [ask(load, WINDOW_MS)], []
        for _ in range(SLOWDOWN_ROUNDS):
            with attached(vstack, "profile", "--no-source", "-d", "60", str(load.pid)) as tool:
                sampled.append(ask(load, WINDOW_MS))
                check_mentions("vstack", interrupt(tool), "CPU profile")
            alone.append(ask(load, WINDOW_MS))
    rows = []
    for i, clock in enumerate(CLOCKS):
        added = [2 * it[i] / (before[i] + after[i]) - 1 for before, it, after in zip(alone, sampled, alone[1:])]
        low, middle, high = quantiles(added)
        figure = f"{middle:.1%} ({low:.1%} to {high:.1%})"
        rows.append([f"target slowed at 99 Hz, {clock}", figure, "", "", judged("under 2%", middle < 0.02)])
    return rows


def vstack_calls(report: str) -> int:
    answer = json.JSONDecoder().raw_decode(report)[0]
    return sum(row["count"] for row in answer["rows"] if row["key"] == "pwrite64")


def strace_calls(report: str) -> int:
    return sum(int(line.split()[3]) for line in report.splitlines() if line.endswith(" pwrite64"))


def call_time(load: Process, command: list[str], calls_in: Callable[[str], int]) -> float:
    with attached(*command, str(load.pid)) as tool:
        each = ask(load, PAIRS)[0]
        if (calls := calls_in(interrupt(tool))) != PAIRS:
            raise Invalid(f"{command[0]} counted {calls} of {PAIRS} calls")
        return each


def cost_of_counting(vstack: str) -> list[list[str]]:
    """By the wall clock alone: the target's CPU time leaves out how long strace keeps it stopped."""
    ours, theirs = [], []
    with target(str(TOOLS / "load"), "calls") as load:
        for _ in range(COUNT_ROUNDS):
            alone = ask(load, PAIRS)[0]
            ours.append(call_time(load, [vstack, "count", "--json", "-d", "60"], vstack_calls) - alone)
            theirs.append(call_time(load, ["strace", "-c", "-p"], strace_calls) - alone)
    ratio = median(theirs) / median(ours)
    costs = [f"{median(ours) * 1e6:.2f} us", f"strace: {median(theirs) * 1e6:.1f} us"]
    return [["added to each system call", *costs, f"{ratio:.1f}x", judged("5x", ratio >= 5)]]


def main() -> int:
    parts = {"report": time_to_report, "slowdown": slowdown, "count": cost_of_counting}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vstack", default="./vstack")
    parser.add_argument("part", nargs="*", help=f"{', '.join(parts)}; default all")
    options = parser.parse_args()
    if unknown := set(options.part) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    if not (shutil.which("perf") and shutil.which("strace") and os.geteuid() == 0):
        parser.error("root, perf and strace are needed: scripts/install-packages test extra")
    os.environ.pop("DEBUGINFOD_URLS", None)

    rows = []
    try:
        for name in options.part or parts:
            print(f"Measuring: {name}", file=sys.stderr)
            rows += parts[name](options.vstack)
    except Invalid as problem:
        print(f"bench-profile: {problem}", file=sys.stderr)
        return 1
    peers = ", ".join(f"{peer} {version_of(peer)}" for peer in ("perf", "strace"))
    print(f"{os.cpu_count()} CPUs, Linux {os.uname().release}, {peers}.")
    print_table(["what", "vstack", "peer", "ratio", "goal"], rows)
    return int(any("missed" in row[-1] for row in rows))


if __name__ == "__main__":
    sys.exit(main())
