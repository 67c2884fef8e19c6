"""CPU time and memory of `inspect`, as a whole process, on real corpora and on generated ones of growing size."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

REAL = ("jcre3", "primock57", "switchboard_words", "maptask", "harper_valley", "icsi")


def write_corpus(folder: Path, files: int, rows: int) -> Path:
    """A folder for each dialogue, all under one name, which is the hardest layout to pair."""
    for number in range(files):
        lines = (
            f"{'AB'[row // 12 % 2]},{row * 0.15 + row // 6 * 0.3:.2f},{(row + 1) * 0.15 + row // 6 * 0.3:.2f},"
            f"word{(row + number) % 5000}\n"
            for row in range(rows)
        )
        (folder / f"s{number}").mkdir(parents=True)
        (folder / f"s{number}" / "talk.csv").write_text("speaker,start,end,text\n" + "".join(lines))
    return folder


def measure(label: str, corpus: Path) -> None:
    line = [sys.executable, "-m", "turn_models", "inspect", f"--corpus={corpus}", "--json"]
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(line, stdout=output, stderr=subprocess.DEVNULL)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            raise SystemExit(f"inspect failed on {corpus}.")
        output.seek(0)
        figures = json.load(output)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    cpu_s = usage.ru_utime + usage.ru_stime
    print(f"| {label} | {figures['dialogues']:,} | {figures['hours']:.1f} | {cpu_s:.1f} s | {megabytes:.0f} MB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help=f"a folder that holds any of {', '.join(REAL)}")
    data = parser.parse_args().data
    print("| Corpus | Dialogues | Hours | CPU time | Peak memory |\n|---|---|---|---|---|")
    for name in REAL:
        if data and (data / name).is_dir():
            measure(name, data / name)
    for files, rows in ((1, 100), (1, 40_000), (1, 400_000), (400, 100), (4000, 100)):
        with tempfile.TemporaryDirectory() as scratch:
            measure(f"generated, {files:,} x {rows:,} words", write_corpus(Path(scratch), files, rows))


if __name__ == "__main__":
    main()
