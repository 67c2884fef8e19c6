"""Runs every speed benchmark in turn, each in a process of its own. `accuracy` and `papers` are run by name."""

import subprocess
import sys

DATA = "../shared/data"
BENCHMARKS = (
    ["commands"],
    ["device"],
    ["race"],
    ["kills"],
    ["reading", "--data", DATA],
    ["labelling"],
    ["reporting"],
)

if __name__ == "__main__":
    for name, *flags in BENCHMARKS:
        print(f"\n== {name} ==", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *flags], check=True)
