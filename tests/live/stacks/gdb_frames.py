"""Run by gdb: prints, as one line of JSON, each thread's stack pointer and the addresses of its physical frames."""

import json
from typing import Iterator

import gdb  # type: ignore


def sleeping_pc(frame: gdb.Frame) -> int:
    """On arm64, the stop has moved a sleeper back onto its call. /proc shows the instruction after that."""
    instruction = frame.architecture().disassemble(frame.pc())[0]
    return int(frame.pc()) + (4 if instruction["asm"].startswith("svc") else 0)


def physical_frames() -> Iterator[str]:
    frame = gdb.newest_frame()
    pc_of = sleeping_pc
    while frame:
        if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
            yield hex(pc_of(frame))
            pc_of = gdb.Frame.pc
        frame = frame.older()


gdb.execute("set backtrace past-main on")
stacks = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    stack_pointer = int(gdb.newest_frame().read_register("sp"))
    stacks[thread.ptid[1]] = {"sp": hex(stack_pointer), "pcs": list(physical_frames())}
print("STACKS", json.dumps(stacks))
