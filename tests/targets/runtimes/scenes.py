"""Usage: scenes.py SCENE [ARGUMENT]. Runs on CPython 3.8 and later.

Once all threads rest, it writes what the interpreter says of them to the file `expected`, and prints "ready".
"""

import asyncio
import concurrent.futures
import ctypes
import json
import os
import queue
import signal
import sys
import threading
import time

LIFE = 120
loops = []


def run(name, function, *arguments):
    thread = threading.Thread(target=function, args=arguments, name=name, daemon=True)
    thread.start()
    return thread


def rest():
    time.sleep(LIFE)


class Nested(threading.Thread):
    """Its frames are begun by a constructor, a property, a generator and a builtin."""

    class Job:
        def __init__(self):
            self.value

        @property
        def value(self):
            return next(sorted([1], key=lambda _: 待つ()) for _ in "x")

    def run(self):
        vars(self)
        self.Job()


def 待つ():
    pass
    # A long jump of lines, and a call over several.
    return (

        time.sleep(
            LIFE
        )
    )


def descend(depth):
    return descend(depth - 1) if depth else rest()


def called_back(helper):
    helper.call_back(ctypes.CFUNCTYPE(None)(lambda: helper.block()))


def frames(helper=None):
    Nested(name="nested \N{SNAKE} with a long name", daemon=True).start()
    run("deep", descend, 40)
    if helper:
        run("crossing", called_back, ctypes.CDLL(helper))


def crowd(count):
    for number in range(int(count) - 1):
        run(f"thread-{number}", descend, number % 20)


async def rows():
    yield await asyncio.Event().wait()


async def stream():
    async for _ in rows():
        pass


async def hog():
    await asyncio.sleep(0)
    asyncio.create_task(stream(), name="unstarted")
    rest()


async def serve():
    loops.append(asyncio.get_running_loop())
    done = asyncio.create_task(asyncio.sleep(0), name="done")
    await done
    await asyncio.gather(asyncio.create_task(stream(), name="stream"), asyncio.sleep(LIFE),
                         asyncio.create_task(hog(), name="hog"))


def tasks():
    run("loop", lambda: asyncio.run(serve()))


def nest(first, second, barrier):
    with first:
        barrier.wait()
        with second:
            pass


def take_both(first, second, barrier):
    first.acquire()
    barrier.wait()
    second.acquire()


def cycle(make, take):
    one, other, barrier = make(), make(), threading.Barrier(3)
    left = run("left", take, one, other, barrier)
    run("right", take, other, one, barrier)
    barrier.wait()
    run("joiner", left.join)


def rlocks():
    cycle(threading.RLock, nest)


def locks():
    cycle(threading.Lock, nest)


def bare_locks():
    cycle(threading.Lock, take_both)


def relock():
    lock = threading.Lock()
    run("again", nest, lock, lock, threading.Barrier(1))


def queued():
    """Each thread has been through the lock before, which leaves stale words on its value stack."""
    lock, barrier = threading.Lock(), threading.Barrier(4)

    def enter(then):
        with lock:
            then()

    def serve():
        enter(int)
        barrier.wait()
        enter(rest)

    for number in range(4):
        run(f"server-{number}", serve)


def timed():
    def take(first, second, barrier):
        with first:
            barrier.wait()
            second.acquire(timeout=LIFE)

    cycle(threading.RLock, take)


def abandoned():
    lock, gone = threading.RLock(), threading.Event()
    run("heir", lambda: gone.wait() and lock.acquire())
    run("leaver", lock.acquire).join()
    gone.set()


def importing():
    """The module, which the test writes, starts a thread that imports it too, and joins that."""
    sys.path.insert(0, ".")
    run("importer", __import__, "joins_on_import")


def idle():
    jobs, event = queue.Queue(), threading.Event()
    pool = concurrent.futures.ThreadPoolExecutor(4, "pool")
    barrier = threading.Barrier(4)
    list(pool.map(lambda _: barrier.wait(), range(4)))
    for number in range(4):
        run(f"getter-{number}", jobs.get)
        run(f"waiter-{number}", event.wait)
    return pool


def gil(helper):
    run("locker", ctypes.CDLL(helper).lock_until_wanted)
    settle()
    ctypes.PyDLL(helper).want_lock()


def alarmed():
    signal.signal(signal.SIGALRM, lambda *_: sys.exit())
    one, other, barrier = threading.RLock(), threading.RLock(), threading.Barrier(2)
    run("right", nest, other, one, barrier)
    threading.Timer(0, report).start()
    nest(one, other, barrier)


def compute():
    for _ in range(3000):
        pass


def busy():
    def work():
        while True:
            for _ in range(100):
                compute()
            time.sleep(0.003)

    run("busy", work)
    print("ready", flush=True)
    rest()


def contended():
    def work():
        while True:
            compute()

    for number in range(5):
        run(f"worker-{number}", work)
    os.write(1, b"ready\n")  # print may give up the GIL before the newline
    rest()


def recorded():
    frames()
    tasks()
    locks()


def place(frame):
    return [getattr(frame.f_code, "co_qualname", frame.f_code.co_name), frame.f_code.co_filename, frame.f_lineno]


def stack(frame):
    return [place(frame), *stack(frame.f_back)] if frame else []


def counters():
    others = set(os.listdir("/proc/self/task")) - {str(threading.get_native_id())}
    try:
        return {tid: [line for line in open(f"/proc/self/task/{tid}/status") if "switches" in line or "State" in line]
                for tid in others}
    except OSError:
        return counters()


def settle():
    before = None
    while before != (before := counters()) or "running" in str(before):
        time.sleep(0.03)


def report():
    settle()
    now = sys._current_frames()
    threads = {thread.name: stack(now[thread.ident]) for thread in threading.enumerate()
               if thread is not threading.current_thread()}
    names = sorted(task.get_name() for loop in loops for task in asyncio.all_tasks(loop))
    with open("expected", "w") as file:
        json.dump({"threads": threads, "tasks": names, "version": "%d.%d.%d" % sys.version_info[:3]}, file)
    print("ready", threading.get_native_id(), flush=True)


kept = globals()[sys.argv[1]](*sys.argv[2:])
run("reporter", report)
rest()
os._exit(0)
