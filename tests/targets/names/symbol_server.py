"""symbol_server.py FOLDER [silent]: serves FOLDER on loopback as a debuginfod server would, or never answers."""

import functools
import http.server
import signal
import sys

handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=sys.argv[1])
server = http.server.HTTPServer(("127.0.0.1", 0), handler)
print("ready", server.server_port, flush=True)
if sys.argv[2:] == ["silent"]:
    signal.pause()
server.serve_forever()
