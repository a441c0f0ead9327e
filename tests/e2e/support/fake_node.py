# SPDX-License-Identifier: BSD-3-Clause
"""Fakes a node's control socket, so that a test can give pvctl any answer."""

import json
import socketserver
import tempfile
import threading
from contextlib import contextmanager

from harness import edit


@contextmanager
def fake_node(file, answer):
    """Points the node's file to a socket that replies to each request with answer(request)."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            request = json.loads(self.rfile.read())
            self.request.sendall(json.dumps(answer(request)).encode())

    # The folder of a test can have too long a name for a socket.
    with (
        tempfile.TemporaryDirectory() as folder,
        socketserver.UnixStreamServer(f"{folder}/socket", Handler) as server,
    ):
        edit(file, lambda contents: contents.update(control_socket=server.server_address))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield
        finally:
            server.shutdown()
