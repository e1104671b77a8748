"""Usage: random_stops.py VSTACK BUSY COUNT

Stops tests/targets/stacks/busy.c at COUNT random instants and holds each dump against the program's own record of the
functions that it is in. Prints how many stops fell where, as JSON; exits with 1 at the first wrong stack.
"""

import collections
import json
import mmap
import os
import random
import re
import signal
import struct
import subprocess
import sys
import tempfile
import time
from typing import Any

SHADOW = struct.Struct("II56s")
Frame = dict[str, Any]


def stub_ranges(program: str) -> list[range]:
    table = subprocess.check_output(["readelf", "-SW", program], text=True)
    rows = re.findall(r"\] \.i?plt\S* +\S+ +(\w+) \w+ (\w+)", table)
    return [range(int(start, 16), int(start, 16) + int(size, 16)) for start, size in rows]


def run_a_while(pid: int, shadow: mmap.mmap, chance: random.Random) -> None:
    before = shadow[:4]
    os.kill(pid, signal.SIGCONT)
    while shadow[:4] == before:
        time.sleep(chance.uniform(0, 0.0002))
    os.kill(pid, signal.SIGSTOP)
    if not os.WIFSTOPPED(os.waitpid(pid, os.WUNTRACED)[1]):
        sys.exit("the target ended")


def judge(thread: dict[str, Any], recorded: str) -> str:
    """Returns the letter of a function that is in its prologue or epilogue, and so not on the record."""
    names = [frame["function"] or "??" for frame in reversed(thread["frames"])]
    walked = "".join(name[5] for name in names if name.startswith("work_"))
    extra = walked[len(recorded):]
    right = walked.startswith(recorded) and len(extra) <= 1 and (not extra or names[-1].startswith("work_"))
    if not (right and thread["complete"] and names[0] == "_start" and names.count("main") == 1):
        sys.exit(f"the record has '{recorded}', the walk {' > '.join(names)}\n{json.dumps(thread)}")
    return extra


def place_of(frame: Frame, program: str, stubs: list[range], unrecorded: str) -> str:
    if frame["module"] != program:
        return "vdso" if frame["module"] == "[vdso]" else "library"
    if any(int(frame["offset"], 16) in stub for stub in stubs):
        return "plt"
    return "prologue_or_epilogue" if unrecorded else "body"


def main(vstack: str, program: str, count: str) -> None:
    program = os.path.realpath(program)
    stubs, chance = stub_ranges(program), random.Random(1)
    places: collections.Counter[str] = collections.Counter()
    with tempfile.NamedTemporaryFile() as file:
        file.truncate(SHADOW.size)
        shadow = mmap.mmap(file.fileno(), SHADOW.size)
        target = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", program, file.name])
        try:
            for _ in range(int(count)):
                run_a_while(target.pid, shadow, chance)
                dump = json.loads(subprocess.check_output([vstack, "--json", "--no-source", str(target.pid)]))
                thread = dump["processes"][0]["threads"][0]
                _, depth, letters = SHADOW.unpack(shadow)
                unrecorded = judge(thread, letters[:depth].decode())
                places[place_of(thread["frames"][0], program, stubs, unrecorded)] += 1
        finally:
            target.kill()
            target.wait()
    print(json.dumps(places))


if __name__ == "__main__":
    main(*sys.argv[1:])
