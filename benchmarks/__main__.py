"""Runs the benchmarks that the docs quote, each in a process of its own. The others are run by name."""

import subprocess
import sys

BENCHMARKS = "ready_made accuracy overlaps background closed_loop coin_flips device commands kills labelling"

if __name__ == "__main__":
    for name in BENCHMARKS.split():
        print(f"\n== {name} ==", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
