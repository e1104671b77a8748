"""Dumps the patient over and over, under signals and thread churn, and kills vstack at random.

After every run the patient must be untraced, running and answering, with no call ended early and no signal lost,
repeated or out of order. vstack must leave no process behind, and a run that was left alone must have the right stacks.
"""

import argparse
import ctypes
import json
import os
import random
import re
import resource
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

PR_SET_CHILD_SUBREAPER = 36
PATIENCE = 30  # seconds
PARTIAL = 3  # an exit status
KILLED_SHARE = 0.3
SIGNALS = [signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT]
LANDMARKS = {"idle": "idle_thread", "events": "event_thread", "signaller": "signal_itself", "in_send": "in_send",
             "busy": "busy_thread", "bulk": "bulk_thread"}  # fmt: skip
MUST_HAVE_STACKS = {"idle", "in_send"}  # even without perf events. A tick of system time can spare any running thread


class Phase(NamedTuple):
    share: float  # of the dumps
    roles: str
    options: tuple[str, ...] = ()
    perf_events: bool = True


PHASES = [
    Phase(0.4, "idle=8 churn signals events=2 fragile"),
    Phase(0.05, "idle=8 churn signals writers"),
    Phase(0.1, "idle=2 bulk=send bulk=sendmsg bulk=waitall"),
    Phase(0.05, "idle=2 bulk=zero bulk=sendfile bulk=getrandom"),
    Phase(0.05, "idle=8 churn signals events=2 fragile busy", perf_events=False),
    Phase(0.05, "idle=2 writers", perf_events=False),
    Phase(0.05, "idle=2 bulk=send bulk=sendmsg bulk=waitall", perf_events=False),
    Phase(0.05, "idle=2 bulk=zero bulk=pipe bulk=getrandom", perf_events=False),
    # --stop-all may interrupt a call, so it meets none that would mind.
    Phase(0.2, "idle=8 churn signals", ("--stop-all",)),
]


class Broken(Exception):
    """There is no point in going on."""


def wait_until(condition: Callable[[], bool], complaint: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise Broken(complaint)
        time.sleep(0.001)


def read(path: Path) -> str:
    try:
        return path.read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def children_of(pid: int) -> set[int]:
    return {int(word) for word in read(Path(f"/proc/{pid}/task/{pid}/children")).split()}


def has_perf_events() -> bool:
    return os.geteuid() == 0 or int(read(Path("/proc/sys/kernel/perf_event_paranoid"))) <= 2


def was_spared(name: str, note: str) -> bool:
    return name not in MUST_HAVE_STACKS and "a stop would cut short" in note


class Patient:
    def __init__(self, program: str, roles: list[str], fifo: Path) -> None:
        os.mkfifo(fifo)
        self.commands = os.open(fifo, os.O_RDWR)
        self.process = subprocess.Popen([program, fifo, *roles], stdout=subprocess.PIPE, bufsize=0)
        self.pid = self.process.pid

    def lines_until(self, last: str) -> list[str]:
        assert self.process.stdout
        lines: list[str] = []
        while select.select([self.process.stdout], [], [], PATIENCE)[0]:
            line = self.process.stdout.readline().decode()
            if not line:
                raise Broken(f"the patient died: {lines}")
            if line == f"{last}\n":
                return lines
            lines.append(line.strip())
        raise Broken("the patient does not answer")

    def tell(self, command: str) -> list[str]:
        """Returns what the patient has said since the last command."""
        os.write(self.commands, f"it {command}\n".encode())
        return self.lines_until("done it")

    def any_thread(self, pattern: str) -> bool:
        return any(re.search(pattern, read(task / "status")) for task in Path(f"/proc/{self.pid}/task").iterdir())

    def is_held(self) -> bool:
        return self.any_thread(r"State:\t[tT]|TracerPid:\t[1-9]")


class Soak:
    def __init__(self, vstack: str, forbid: str, seed: int) -> None:
        self.vstack, self.forbid, self.chance = vstack, forbid, random.Random(seed)
        self.tally: Counter[str] = Counter()
        self.faults: Counter[str] = Counter()
        self.usual_seconds = 0.02

    def fault(self, text: str) -> None:
        print(f"dump {self.tally['dumps']}: {text}", file=sys.stderr)
        self.faults[re.sub(r"\d+", "N", text)] += 1

    def dump(self, command: list[str], can_sample: bool) -> None:
        began = time.monotonic()
        result = subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE)
        self.usual_seconds += (time.monotonic() - began - self.usual_seconds) / 10
        self.tally["left alone and checked"] += 1
        threads = json.loads(result.stdout)["processes"][0]["threads"] if result.stdout else []
        stackless = [each for each in threads if not (each["frames"] or each["exited"] or each["kernel_only"])]
        notes = {f"{thread['name']}: {thread['note']}" for thread in stackless}
        spared = [thread for thread in stackless if not can_sample and was_spared(thread["name"], thread["note"])]
        if result.returncode == PARTIAL and not result.stderr and spared and spared == stackless:
            self.tally.update(f"{thread['name']} threads spared for want of perf events" for thread in spared)
        elif result.returncode or result.stderr:
            self.fault(f"status {result.returncode}: {result.stderr.strip()} {sorted(notes)}")
            return
        if not any(thread["frames"] for thread in threads):
            self.fault("a dump has no stack")
        self.tally["stops in those"] += sum(thread["stops"] for thread in threads)
        for thread in threads:
            if thread in spared:
                continue
            places = [frame["function"] or f"{frame['module']}+{frame['offset']}" for frame in thread["frames"]]
            if thread["name"] in LANDMARKS and not (LANDMARKS[thread["name"]] in places and thread["complete"]):
                self.fault(f"wrong stack of {thread['name']} ({thread['capture']}): {places}, {thread['stop_reason']}")

    def dump_and_kill(self, command: list[str], patient: Patient) -> None:
        """Strikes at a random instant or, since few of those find a thread held, as soon as one is seen to be."""
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as vstack:
            if self.chance.random() < 0.5:
                time.sleep(self.chance.uniform(0, self.usual_seconds))
            else:
                while vstack.poll() is None and not patient.is_held():
                    pass
            if vstack.poll() is not None:
                self.tally["over before the signal"] += 1
                return
            number = self.chance.choice(SIGNALS)
            workers = children_of(vstack.pid) if self.chance.random() < 0.5 else set()
            self.tally["signalled, with the worker" if workers else "signalled"] += 1
            for pid in (vstack.pid, *workers):
                with suppress(ProcessLookupError):
                    os.kill(pid, number)
            wait_until(lambda: vstack.poll() is not None, f"vstack outlived {number.name}")

    def phase(self, patient: Patient, phase: Phase, dumps: int) -> None:
        launch = [self.vstack] if phase.perf_events else [self.forbid, "perf_event_open", self.vstack]
        patient.lines_until("ready")
        time.sleep(0.2)  # for its threads to reach their calls
        for _ in range(dumps):
            self.tally["dumps"] += 1
            if self.tally["dumps"] % 500 == 0:
                print(f"dump {self.tally['dumps']}", file=sys.stderr)
            source = ["--no-source"] * (self.chance.random() < 0.95)
            # On a busy machine a running thread may need longer than the default to stop.
            command = [*launch, "--json", "--stop-timeout=5", "--timeout=25", *source, *phase.options]
            command.append(str(patient.pid))
            if self.chance.random() < KILLED_SHARE:
                self.dump_and_kill(command, patient)
            else:
                self.dump(command, phase.perf_events and has_perf_events())
            wait_until(lambda: not orphans(but=patient.pid), "vstack left a process behind")
            wait_until(lambda: not patient.is_held(), "the patient was left stopped or traced")
            for line in patient.tell("ping"):
                self.fault(line)
        *complaints, count = patient.tell("count-signals")
        for line in complaints:
            self.fault(line)
        self.tally["signals that the patient checked"] += int(count.split()[1])


def orphans(but: int) -> set[int]:
    """The processes that were left to us and have not ended."""
    return {pid for pid in children_of(os.getpid()) - {but} if os.waitpid(pid, os.WNOHANG)[0] == 0}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dumps", type=int, default=10000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("vstack")
    parser.add_argument("patient")
    parser.add_argument("forbid", help="the program that denies a system call to a command")
    options = parser.parse_args()
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in set(SIGNALS) - {signal.SIGKILL}:
        if signal.getsignal(number) == signal.SIG_IGN:  # as under nohup; vstack would inherit that
            signal.signal(number, lambda *_: None)

    soak, began = Soak(options.vstack, options.forbid, options.seed), time.monotonic()
    for phase in PHASES:
        with tempfile.TemporaryDirectory() as folder:
            patient = Patient(options.patient, phase.roles.split(), Path(folder, "commands"))
            try:
                soak.phase(patient, phase, round(phase.share * options.dumps))
            except Broken as problem:
                soak.fault(str(problem))
            finally:
                patient.process.kill()
                patient.process.wait()

    for what, count in (*soak.tally.items(), *soak.faults.items()):
        print(f"{count:>13,}  {what}")
    print(f"{sum(soak.faults.values())} faults in {soak.tally['dumps']} dumps, {time.monotonic() - began:.0f} s")
    return bool(soak.faults)


if __name__ == "__main__":
    sys.exit(main())
