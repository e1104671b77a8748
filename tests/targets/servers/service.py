"""A Python service with a thread in each of the usual waits. It answers on `socket` with the request in capitals."""

import os
import queue
import selectors
import socket
import threading
import time


def nap_below_native_frames(depth: int) -> None:
    if depth:
        sorted([depth - 1], key=nap_below_native_frames)
    time.sleep(3600)


def main() -> None:
    taken = threading.Lock()
    taken.acquire()
    silent_pipe, _ = os.pipe()
    for wait in (
        taken.acquire,
        threading.Event().wait,
        queue.SimpleQueue().get,
        selectors.DefaultSelector().select,
        lambda: os.read(silent_pipe, 1),
        lambda: nap_below_native_frames(10),
    ):
        threading.Thread(target=wait, daemon=True).start()

    with socket.create_server("socket", family=socket.AF_UNIX) as listener:
        while True:
            with listener.accept()[0] as client:
                client.sendall(client.recv(100).upper())


main()
