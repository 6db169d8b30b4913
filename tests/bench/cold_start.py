"""A function's cold start: until it asks Lambda for an event, and from that event until its first call over TLS."""

import socket
import ssl
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from zipfile import ZipFile

from cost import MEGABYTES_PER_CORE
from stack import Stack
from world import ROOT

STARTS = 21


@dataclass(frozen=True)
class ColdStart:
    init: float
    first_call: float
    on_lambda: float
    """An estimate. Lambda gives init a whole core, and an invocation the share that its memory buys."""


def tls_server(directory: Path) -> tuple[ssl.SSLContext, Path]:
    """Also returns the system's certificates with the server's added, since parsing them is part of a first call."""
    key, certificate, bundle = (directory / name for name in ("key.pem", "certificate.pem", "bundle.pem"))
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=bench -addext subjectAltName=IP:127.0.0.1"
    command += " -addext basicConstraints=critical,CA:FALSE"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    bundle.write_text(Path(ssl.get_default_verify_paths().cafile).read_text() + certificate.read_text())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, bundle


def cpu_seconds(process: int) -> float:
    return sum(int(thread.read_text().split()[0]) for thread in Path(f"/proc/{process}").glob("task/*/schedstat")) / 1e9


def invocation(event: bytes) -> bytes:
    headers = {
        "content-length": len(event),
        "lambda-runtime-aws-request-id": "cold",
        "lambda-runtime-deadline-ms": int(time.time() + 60) * 1000,
        "lambda-runtime-invoked-function-arn": "arn:aws:lambda:us-east-1:000000000000:function:cold",
    }
    lines = ["HTTP/1.1 200 OK", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    return "\r\n".join(lines).encode() + event


def cold_start(stack: Stack, release: Path, name: str) -> ColdStart:
    """The process has its deployed variables, and gets its sample event."""
    function, directory = stack.description["functions"][name], stack.world.scratch / name
    deployed = stack.world.aws["lambda"].get_function_configuration(FunctionName=function)
    with ZipFile(release / f"lambda/gavel-{name.partition('-')[0]}/bootstrap.zip") as packed:
        program = Path(packed.extract("bootstrap", directory))
    program.chmod(0o700)
    tls, bundle = tls_server(directory)
    event = (ROOT / f"events/{name}.json").read_bytes()

    def once() -> tuple[float, float, float]:
        with socket.create_server(("127.0.0.1", 0)) as runtime, socket.create_server(("127.0.0.1", 0)) as aws:
            runtime.settimeout(10)
            aws.settimeout(10)
            env = stack.world.env | deployed["Environment"]["Variables"]
            env |= {
                "AWS_ENDPOINT_URL": f"https://127.0.0.1:{aws.getsockname()[1]}",
                "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{runtime.getsockname()[1]}",
                "AWS_LAMBDA_FUNCTION_NAME": function,
                "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(deployed["MemorySize"]),
                "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
                "SSL_CERT_FILE": str(bundle),
            }
            started = time.perf_counter()
            with subprocess.Popen([program], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                try:
                    with runtime.accept()[0] as connection:
                        assert connection.recv(4096).startswith(b"GET /2018-06-01/runtime/invocation/next")
                        init, cpu, invoked = (
                            time.perf_counter() - started,
                            cpu_seconds(process.pid),
                            time.perf_counter(),
                        )
                        connection.sendall(invocation(event))
                        with tls.wrap_socket(aws.accept()[0], server_side=True) as call:
                            assert call.recv(4096).startswith(b"POST /")
                            first_call, cpu = time.perf_counter() - invoked, cpu_seconds(process.pid) - cpu
                finally:
                    process.kill()
        return init, first_call, init + first_call + cpu * max(0, MEGABYTES_PER_CORE / deployed["MemorySize"] - 1)

    return ColdStart(*map(median, zip(*(once() for _ in range(STARTS)), strict=True)))
