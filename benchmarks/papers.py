"""Repeats the measurements in docs/papers.md: the papers' experiments, reduced to fit one core, on real corpora."""

import argparse
import time
from pathlib import Path

from turn_models.cli.main import main as turn_models
from turn_models.corpus.readers.tables import write_table

CONFIGS = Path(__file__).resolve().parent.parent / "configs"
WORDS = ("maptask", "switchboard_words", "primock57", "harper_valley", "spokenwoz")
SMALL = "--layers=1 --units=64 --epochs=15 --patience=3"
# For each: the flagfile, the corpora, and the flags that depart from the flagfile.
STUDIES = {
    "intentions": ("aldeneh_table2", ("switchboard_words",), ""),
    "multitask_words": ("aldeneh_table3", ("switchboard_words",), "--layers=1 --units=64"),
    "multitask_audio": ("aldeneh_table3", ("harper_valley",), "--layers=1 --units=32 --batch_size=8"),
    "scenarios_words": ("lala_table4", WORDS, f"--model=linguistic --ignore_audio {SMALL}"),
    "weighted_words": ("lala_figure6", ("switchboard_words",), f"--model=linguistic --folds=3 {SMALL}"),
    "initializer_calls": ("lala_initializer", ("harper_valley",), "--folds=3 --epochs=15 --calibration_folds=0"),
    "balance_words": ("lala_balance", ("switchboard_words",), f"--model=linguistic --folds=3 {SMALL}"),
}


def corpus_of(names: tuple[str, ...], data: Path, manifest: Path) -> Path:
    if len(names) == 1:
        return data / names[0]
    write_table(manifest, ("annotation", "scenario"), [(data.resolve() / name, name) for name in names])
    return manifest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help=f"a folder that holds {', '.join(WORDS)}")
    parser.add_argument("--out", type=Path, required=True, help="where the studies go; they carry on if interrupted")
    parser.add_argument("--only", nargs="+", choices=STUDIES, default=list(STUDIES))
    arguments = parser.parse_args()
    for name in arguments.only:
        flagfile, corpora, changes = STUDIES[name]
        corpus = corpus_of(corpora, arguments.data, arguments.out / f"{name}.csv")
        line = [f"--flagfile={CONFIGS / flagfile}.flags", f"--corpus={corpus}", f"--run_dir={arguments.out / name}"]
        started_s = time.process_time()
        if status := turn_models(["study", *line, *changes.split()]):
            raise SystemExit(status)
        print(f"{name} took {time.process_time() - started_s:.0f} s of CPU.\n", flush=True)


if __name__ == "__main__":
    main()
