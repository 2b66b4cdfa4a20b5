"""The paper's plain method beside the default, for the same number of attempts.

Usage: python benchmarks/presets.py FOLDER ATTEMPTS [MODEL [TOOLS]]
The runs stay in FOLDER, so a second call resumes them.
"""

import sys
import warnings
from pathlib import Path

from toolwalk import Synthesizer
from toolwalk.planning.evidence import evidence_for


def main(folder, attempts, model="local", tools=None):
    attempts = int(attempts)
    warnings.simplefilter("ignore")  # each run stops short, on purpose
    for preset in ("toolmind", "default"):
        synthesizer = Synthesizer(tools, model=model, preset=preset)
        run = synthesizer.run(attempts, Path(folder, preset), max_attempts=attempts)
        status, made = run.status(), [attempt.trajectory for attempt in run.attempts()]
        found = [evidence_for(each.scenario, each) for each in made if each.scenario]
        calls = sum(len(list(each.calls())) for each in made)
        print(
            f"{preset}: {status.accepted} of {status.attempts} accepted; "
            f"{sum(e.steps_taken for e in found)} of {sum(e.steps for e in found)} steps carried out; "
            f"{sum(e.links_kept for e in found)} of {calls} calls use an earlier result; "
            f"{status.tokens / max(1, status.trained_turns):,.0f} tokens a trained turn ({status.trained_turns} turns)"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
