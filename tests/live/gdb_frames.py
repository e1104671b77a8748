"""Run by gdb: prints, as one line of JSON, each thread's stack pointer and the addresses of its physical frames."""

import json
from typing import Iterator

import gdb  # type: ignore


def physical_frames() -> Iterator[str]:
    frame = gdb.newest_frame()
    while frame:
        if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
            yield hex(frame.pc())
        frame = frame.older()


gdb.execute("set backtrace past-main on")
stacks = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    stack_pointer = int(gdb.newest_frame().read_register("sp"))
    stacks[thread.ptid[1]] = {"sp": hex(stack_pointer), "pcs": list(physical_frames())}
print("STACKS", json.dumps(stacks))
