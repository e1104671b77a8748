"""gdb -batch -p PID -ex 'python DUMP = "dump.json"' -x gdb_args.py: compares a dump's arguments with gdb's own.

Prints a line for each value that differs, and then "SHOWN of KNOWN, DIFFERENT differ".
"""

import json
from typing import Any, Iterator, Optional

import gdb  # type: ignore

SCALARS = {gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_FLT, gdb.TYPE_CODE_ENUM,
           gdb.TYPE_CODE_PTR}
Values = dict[str, Optional[str]]
Calls = Iterator[tuple[int, bool, Values]]


def values_of(frame: gdb.Frame) -> Values:
    try:
        block = frame.block()
    except RuntimeError:
        return {}
    while block and not block.function:
        block = block.superblock
    values = {}
    for symbol in block or []:
        try:
            if symbol.is_argument and symbol.type.strip_typedefs().code in SCALARS:
                values[symbol.name] = symbol.value(frame).format_string(raw=True, symbols=False, repeat_threshold=0)
        except gdb.error:
            pass
    return {name: text.split(" <error")[0] for name, text in values.items() if not text.startswith("<")}


def by_place(calls: Calls) -> dict[tuple[int, int, int], Values]:
    """Takes (pc, whether it is inlined, values), innermost first. Keys them by stack frame, pc and inline depth."""
    pending: list[Values] = []
    placed, depth = {}, 0
    for pc, inlined, values in calls:
        pending.insert(0, values)
        if not inlined:
            placed.update({(depth, pc, level): values for level, values in enumerate(pending)})
            pending, depth = [], depth + 1
    return placed


def gdb_calls() -> Calls:
    frame = gdb.newest_frame()
    while frame:
        # A tail call has no frame on the stack either.
        yield frame.pc(), frame.type() in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME), values_of(frame)
        frame = frame.older()


def dump_calls(thread: dict[str, Any]) -> Calls:
    for frame in thread["frames"]:
        if not frame["language"]:
            yield int(frame["pc"], 16), frame["inlined"], {arg["name"]: arg["value"] for arg in frame.get("args", [])}


def main(path: str) -> None:
    with open(path) as file:
        threads = {thread["tid"]: thread for thread in json.load(file)["processes"][0]["threads"]}
    gdb.execute("set backtrace past-main on")
    known = shown = different = 0
    for thread in gdb.selected_inferior().threads():
        thread.switch()
        ours = by_place(dump_calls(threads[thread.ptid[1]]))
        for place, values in by_place(gdb_calls()).items():
            for name, wanted in values.items():
                got = ours.get(place, {}).get(name)
                known += 1
                shown += got is not None
                if got not in (None, wanted):
                    different += 1
                    print(f"{place[1]:#x}: {name} is {got}, and {wanted} in gdb")
    print(f"{shown} of {known}, {different} differ")


main(globals()["DUMP"])
