#!/usr/bin/env python3
"""Usage: http_load.py SOCKET|PORT CLIENTS PAUSE

Each client sends requests for three seconds, PAUSE seconds apart. Fails unless all are answered with status 200.
"""

import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

DURATION = 3


def request(server: str) -> None:
    with socket.socket(socket.AF_INET if server.isdigit() else socket.AF_UNIX) as client:
        client.settimeout(30)
        client.connect(("127.0.0.1", int(server)) if server.isdigit() else server)
        client.sendall(b"GET /page HTTP/1.0\r\n\r\n")
        answer = client.makefile("rb").read()
    if not answer.startswith(b"HTTP/1.1 200"):
        raise ConnectionError(f"the server answered {answer[:40]!r}")


def keep_requesting(server: str, pause: float) -> None:
    end = time.monotonic() + DURATION
    while time.monotonic() < end:
        request(server)
        time.sleep(pause)


def main(server: str, clients: str, pause: str) -> None:
    with ThreadPoolExecutor(int(clients)) as pool:
        for client in [pool.submit(keep_requesting, server, float(pause)) for _ in range(int(clients))]:
            client.result()


if __name__ == "__main__":
    main(*sys.argv[1:])
