"""A real llama-server with a small model. Import the fixture `llama_url` into a test file to use it."""

import importlib.util
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.shared import get_shared_path, require_dependency

MODEL = "smol"
CHECKPOINT = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONTEXT_TOKENS = 2048
STARTUP_TIMEOUT_SECONDS = 120


@pytest.fixture(scope="session")
def llama_url(tmp_path_factory):
    """The `base_url` of a server that serves `MODEL`."""
    require_dependency(shutil.which("llama-server"), "llama-server on the PATH")
    require_dependency(importlib.util.find_spec("gguf"), "the gguf package")
    directory = tmp_path_factory.mktemp("llama")
    weights_path, log = directory / "smol.gguf", directory / "server.log"
    subprocess.run(
        [sys.executable, get_shared_path("tools/to_gguf.py"), CHECKPOINT, weights_path], check=True
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    options = f"--alias {MODEL} --host 127.0.0.1 --port {port} -c {CONTEXT_TOKENS} -t 1 --offline --no-webui"
    with (
        log.open("w") as output,
        subprocess.Popen(
            ["llama-server", "-m", weights_path, *options.split()], stdout=output, stderr=output
        ) as server,
    ):
        try:
            assert _wait_until_ready(server, f"http://127.0.0.1:{port}/health"), log.read_text()
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
            weights_path.unlink()


def _wait_until_ready(server, health_url):
    deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), build_opener(ProxyHandler({})).open(health_url, timeout=5):
            return True
        time.sleep(0.1)
    return False
