"""A proxy on loopback, in front of the emulator, that records every AWS call and the function that made it."""

import json
import re
import threading
import time
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

HOP_HEADERS = {"connection", "content-length", "transfer-encoding", "date", "server"}
RESOURCE_FIELDS = ("TableName", "QueueUrl", "SecretId")


@dataclass(frozen=True)
class Call:
    scene: str
    function: str
    """Empty when the caller did not say."""
    service: str
    operation: str
    resource: str
    status: int
    request_bytes: int
    reply_bytes: int
    started: float
    seconds: float


class Recorder(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, emulator_port: int) -> None:
        super().__init__(("127.0.0.1", 0), Relay)
        self.emulator_port = emulator_port
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scene = ""
        self.calls: list[Call] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Relay(BaseHTTPRequestHandler):
    """Whatever a request names, it goes to the emulator."""

    server: Recorder
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1
    timeout = 30

    def setup(self) -> None:
        super().setup()
        self.emulator = HTTPConnection("127.0.0.1", self.server.emulator_port, timeout=200)

    def finish(self) -> None:
        self.emulator.close()
        super().finish()

    def relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        started = time.time()
        path = urlsplit(self.path)._replace(scheme="", netloc="").geturl()
        self.emulator.request(self.command, path, body, dict(self.headers))
        reply = self.emulator.getresponse()
        answer = reply.read()
        if signed := re.search(r"/([a-z0-9-]+)/aws4_request", self.headers.get("authorization", "")):
            app = re.search(r"\bapp/(\S+)", self.headers.get("x-amz-user-agent", ""))
            caller = (self.server.scene, app[1] if app else "", signed[1])
            sizes = (reply.status, len(body), len(answer))
            self.server.calls.append(Call(*caller, *self.aim(body), *sizes, started, time.time() - started))
        self.send_response(reply.status)
        for name, value in reply.getheaders():
            if name.lower() not in HOP_HEADERS:
                self.send_header(name, value)
        self.send_header("content-length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_POST = do_PUT = do_DELETE = relay

    def aim(self, body: bytes) -> tuple[str, str]:
        """The operation and its resource. One that is not understood matches no grant."""
        if invoked := re.fullmatch(r"/2015-03-31/functions/([^/]+)/invocations", self.path):
            return "Invoke", unquote(invoked[1])
        if target := self.headers.get("x-amz-target"):
            fields = json.loads(body)
            return target.rpartition(".")[2], next((fields[name] for name in RESOURCE_FIELDS if name in fields), "")
        return f"{self.command} {self.path}", ""

    def log_message(self, format: str, *args: object) -> None:
        pass
