"""Run a command and read what the operating system charged it."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent


@dataclass
class Cost:
    seconds: float
    cpu: float
    megabytes: float
    output: str


def measured(*words, environment=None):
    """`words` go to this Python."""
    began = time.monotonic()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        command = [sys.executable, *map(str, words)]
        process = subprocess.Popen(
            command, stdout=output, stderr=errors, env=os.environ | (environment or {})
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{errors.read()}")
        cpu = usage.ru_utime + usage.ru_stime
        return Cost(time.monotonic() - began, cpu, usage.ru_maxrss / 1024, output.read())


@contextmanager
def mock_server(*words):
    command = [sys.executable, HERE / "mock_server.py", *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()
