"""Fill a run folder, read its verdicts and export it. Running this again resumes it.

Usage: python examples/export_dataset.py [MODEL [EMBEDDER]]
"""

import sys

from toolwalk import Synthesizer


def main(model: str = "local", embedder: str = "local") -> None:
    run = Synthesizer(model=model, embedder=embedder).run(2, "runs/example")
    for attempt in run.attempts():
        masked = [verdict.message for verdict in attempt.verdicts if not verdict.train]
        print(f"{attempt.index}: {attempt.status}, masked messages: {masked}")
    run.export("trl", "runs/example/train.jsonl")


if __name__ == "__main__":
    main(*sys.argv[1:])
