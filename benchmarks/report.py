"""The report of a 10,000-conversation run: size, time to write, and time until it can be used.

Usage: python benchmarks/report.py     (needs chromium)
The run holds 250 scripted conversations of the default length, each stored 40 times.
"""

import shutil
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from pathlib import Path

from measuring import HERE, measured, mock_server
from playwright.sync_api import sync_playwright

from toolwalk import Synthesizer

sys.path.insert(0, str(HERE.parent / "tests"))
from conversations import stored


def main(folder):
    with mock_server(0, "steady") as url:
        synthesizer = Synthesizer(
            model="scripted", embedder="words", base_url=url, scenarios="plain"
        )
        made = list(synthesizer.run(250, folder / "made").attempts())
    run = stored(folder / "run", (replace(made[n % 250], index=n) for n in range(10_000)))
    cost, page_file = measured("-m", "toolwalk", "report", run.folder), run.folder / "report.html"
    print(
        f"{page_file.stat().st_size / 1e6:.1f} MB, written in {cost.seconds:.1f} s with {cost.megabytes:.0f} MB"
    )
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.monotonic()
        page.goto(page_file.as_uri())
        page.locator("#search").fill("search_hotels")
        found = page.locator("#found").inner_text()
        print(f"opened and searched in {time.monotonic() - began:.2f} s: {found}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
