"""Speed and memory of `filter --rules-only`, on copies of tau-bench's successful airline runs.

Usage: python benchmarks/rules_only.py FOLDER     (with gpt-4o-airline*.json and airline_tools.json)
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from measuring import measured


def main(source):
    rows = [
        row
        for file in sorted(source.glob("gpt-4o-airline*.json"))
        for row in json.loads(file.read_text())
    ]
    rows = [row for row in rows if row["reward"] == 1]
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    for copies in (25, 250):
        with tempfile.TemporaryDirectory() as folder:
            data = Path(folder, "data.jsonl")
            with data.open("w") as file:
                for copy in range(copies):
                    for row in rows:
                        rules, first, *rest = row["traj"]
                        first = first | {"content": f"{first['content']} ({copy})"}
                        print(json.dumps(row | {"traj": [rules, first, *rest]}), file=file)
            words = ["filter", data, "--rules-only", "--tools", source / "airline_tools.json"]
            cost = measured("-m", "toolwalk", *words, "--run", Path(folder, "run"))
        count = copies * len(rows)
        print(
            f"{count:,} conversations: {count / cost.seconds:.0f} a second, {cost.megabytes:.0f} MB at most"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
