"""Two Ray nodes on loopback, each started as a user would start it."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest import mock

import psutil

# Ray would replace 127.0.0.1 by the machine's own address.
HOST = "127.0.0.2"
# Ray then reports to no one, and notices a dead node within seconds.
SETTINGS = {
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "1000",
    "PYTHONUNBUFFERED": "1",
}


def kill(node):
    with suppress(psutil.NoSuchProcess):
        for process in (node, *node.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                process.kill()


@contextmanager
def two_nodes(gpus=0):
    """The address, and a function that kills the second node. The GPUs are only declared."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    shared = f"start --block --node-ip-address {HOST} --num-cpus 1 --num-gpus {gpus}"
    shared += " --object-store-memory 200000000"
    with ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, SETTINGS))
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True))
        for own in (
            f"--head --port {port} --include-dashboard false --temp-dir {folder}",
            f"--address {HOST}:{port}",
        ):
            command = [Path(sys.executable).with_name("ray"), *shared.split(), *own.split()]
            node = stack.enter_context(
                psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
            )
            stack.callback(kill, node)
            log = []
            if not any("Ray runtime started" in line or log.append(line) for line in node.stdout):
                raise RuntimeError(f"Ray did not start: {log}")
        yield f"{HOST}:{port}", lambda: kill(node)
