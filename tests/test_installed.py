"""The built package, and a real model. These need the package index and the model hub."""

import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest
from conftest import ROOT, command_line, read_lines

from toolwalk import Run

pytestmark = pytest.mark.slow


def pip(*words, python=sys.executable):
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "-q", *words], check=True)


def test_the_wheel_has_one_package_and_works_outside_the_checkout(flags):
    pip("wheel", "--no-deps", "--wheel-dir", "dist", ROOT)
    [wheel] = Path("dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        top = {name.partition("/")[0] for name in archive.namelist()}
    assert {name for name in top if not name.endswith(".dist-info")} == {"toolwalk"}
    venv.create("fresh")
    pip("install", "--no-compile", wheel, python="fresh/bin/python")
    subprocess.run(["fresh/bin/toolwalk", "synthesize", "--run", "run", *flags], check=True)
    assert len(read_lines("run/dataset.jsonl")) == 1


def test_a_real_small_model_goes_through_the_whole_graph():
    """The smallest model is too weak to be accepted reliably, so this asks only for a ruling."""
    words = ["--model", "local:HuggingFaceTB/SmolLM2-135M-Instruct", "--max-attempts", 3]
    done = subprocess.run(command_line("synthesize", *words, "--run", "run"), timeout=600)
    assert done.returncode in (0, 3)
    attempts = list(Run("run").attempts())
    assert any(attempt.trajectory.stop_reason != "unusable_reply" for attempt in attempts)
    assert all(attempt.reasons for attempt in attempts)
    assert Run("run").status().usage["assistant"].output_tokens > 0
