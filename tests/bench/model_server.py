"""An OpenAI-compatible server on loopback, for replies that the scripted model can't give."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


@contextmanager
def serving(reply: Callable[[Any], dict[str, object]]) -> Iterator[str]:
    """Yields its base URL. `reply` makes the assistant's message from a request."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            size = int(self.headers["content-length"])
            message = {"role": "assistant", **reply(json.loads(self.rfile.read(size)))}
            usage = {"prompt_tokens": size // 3, "completion_tokens": 20}
            body = json.dumps({"choices": [{"index": 0, "finish_reason": "stop", "message": message}], "usage": usage})
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_: object) -> None:
            pass

    ThreadingHTTPServer.request_queue_size = 64
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()
