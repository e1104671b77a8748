"""Saved dumps and profiles for the pages to show."""

import json
from pathlib import Path
from typing import Any

GOLDEN = Path(__file__).resolve().parent.parent / "golden"
Json = dict[str, Any]


def saved(name: str) -> Json:
    document: Json = json.loads((GOLDEN / name).read_text())
    return document


def frame(function: str, **facts: Any) -> Json:
    return {"pc": "0x1000", "function": function, "module": "/opt/shop", "offset": "0x1000", "method": "cfi", **facts}


def libc(function: str) -> Json:
    return frame(function, module="/usr/lib/libc.so.6")


def thread(tid: int, name: str, frames: list[Json], **facts: Any) -> Json:
    return {"tid": tid, "name": name, "state": "S", "unmoved": True, "last_ran_ms": 5000, "complete": True,
            "frames": frames, **facts}


def process(threads: list[Json], **facts: Any) -> Json:
    return {"pid": threads[0]["tid"], "name": "shop", "threads": threads, **facts}


def dump(*processes: Json, host: str = "db1", **facts: Any) -> Json:
    return {"format": "vstack-dump", "version": 1, "time": "2026-01-02T03:04:05Z", "host": {"name": host},
            "processes": processes, **facts}


def server() -> Json:
    """402 threads, of which 49 are in a function whose name has the word "read"."""
    start = [libc("start_thread"), libc("clone3")]
    reading = [libc("__libc_read"), frame("fetch", file="/src/net.c", line=40), *start]
    waiting = [libc("futex_wait"), libc("pthread_cond_wait"), frame("take_job", file="/src/pool.c", line=1234), *start]
    return dump(process([thread(1000, "shop", [libc("epoll_wait"), frame("main")]),
                         thread(1001, "tls", [frame("sslRead"), *start]),
                         *(thread(1002 + i, f"net-{i}", reading) for i in range(48)),
                         *(thread(1050 + i, f"worker-{i}", waiting) for i in range(352))]))


def goroutines() -> Json:
    """Goroutines 10 to 39 wait for a mutex that goroutine 7 is suspected of holding."""
    def go(function: str, **facts: Any) -> Json:
        return frame(function, language="go", file="/src/shop.go", line=12, **facts)

    def task(number: int, state: str, frames: list[Json], wait: Json | None) -> Json:
        return {"kind": "goroutine", "id": number, "state": state, "frames": frames, "wait": wait,
                "created_by": {"function": "main.listen", "file": "/src/shop.go", "line": 3}}

    suspects = [{"pid": 50, "tid": None, "task": 7, "why": "it is past the call that the others wait in"}]
    wait = {"kind": "mutex", "object": "main.stock", "key": "50/1", "suspects": suspects}
    parked = go("runtime.gopark", internal=True)
    waiters = [task(10 + i, "sync.Mutex.Lock", [parked, go("sync.(*Mutex).Lock"), go("main.sell")], wait)
               for i in range(30)]
    finding = {"kind": "pile-up", "certainty": "suspected", "summary": "30 goroutines behind mutex main.stock",
               "fingerprint": "1", "threads": [], "suspects": suspects,
               "victims": [{"pid": 50, "tid": None, "task": each["id"]} for each in waiters]}
    tasks = [task(7, "sleep", [parked, go("main.restock")], None), *waiters]
    return dump(process([thread(50, "shop", [go("runtime.futex")])], tasks=tasks), findings=[finding])


def profile(stacks: dict[str, int], **facts: Any) -> Json:
    """Of one thread. A stack is its functions from the outermost, with semicolons between them."""
    names = {name: place for place, name in enumerate(dict.fromkeys(";".join(stacks).split(";")))}
    return {"format": "vstack-profile", "version": 1, "mode": "cpu", "duration_s": 1, "rate_hz": 100,
            "slice_ns": 250_000_000,
            "threads": [{"pid": 7, "tid": 7, "process": "shop", "name": "shop", "timeline": [25, 25, 25, 25]}],
            "frames": [{"function": name, "module": "/opt/shop"} for name in names],
            "stacks": [[names[name] for name in reversed(stack.split(";"))] for stack in stacks],
            "tallies": [{"thread": 0, "stack": i, "count": count} for i, count in enumerate(stacks.values())], **facts}


def fleet() -> list[Json]:
    """Ten hosts: three have one deadlock, and one has a thread that no other has."""
    def healthy(host: str, *others: Json) -> Json:
        workers = [thread(101 + i, f"worker-{i}", [libc("pthread_cond_wait"), frame("take_job")]) for i in range(4)]
        return dump(process([*workers, *others], name="bankd"), host=host)

    hung = [saved("dumps-v1/deadlock.json") | {"host": {"name": host}} for host in ("elm", "fir", "<forged>")]
    odd = healthy("oak", thread(777, "backup", [libc("write"), frame("copy_ledger")]))
    return [*hung, odd, *(healthy(f"web{i}") for i in range(6))]
