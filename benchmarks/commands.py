"""Wall time, CPU time and memory of every command, on generated corpora of three sizes. The audio is tones."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from turn_models import EvaluateSettings, ExportSettings, TrainSettings, evaluate, export, train
from turn_models.backend import start_tensorflow

SIZES = {"small": 10, "paper": 105, "tenfold": 1050}  # dialogues
IPUS = 287
RATE = 16_000
RECORDINGS = 10  # the rest are links to these, with other words and slightly other times


def write_corpus(folder: Path, dialogues: int) -> Path:
    folder.mkdir(parents=True)
    for number in range(dialogues):
        layout, own = np.random.default_rng(number % RECORDINGS), np.random.default_rng([1, number])
        ends, words = layout.random(IPUS) < 0.3, layout.integers(2, 9, IPUS)
        speakers = np.cumsum([0, *ends[:-1]]) % 2
        stops_s = np.cumsum(0.27 * words + 0.25 + layout.exponential(0.4, IPUS))
        rows = ["speaker,start,end,text"]
        for speaker, stop_s, count, is_end in zip(
            speakers, stops_s + own.uniform(0, 0.02, IPUS), words, ends, strict=True
        ):
            ranks = own.zipf(1.3, count) % 8000
            ranks[-1] = 2 * ranks[-1] + (is_end if own.random() < 0.5 else own.integers(2))
            for rank, start_s in zip(ranks, stop_s - 0.27 * np.arange(count, 0, -1), strict=True):
                rows.append(f"{'AB'[speaker]},{start_s:.3f},{start_s + 0.27:.3f},w{rank}")
        (folder / f"d{number}.csv").write_text("\n".join(rows))
        if number >= RECORDINGS:
            os.link(folder / f"d{number % RECORDINGS}.wav", folder / f"d{number}.wav")
            continue
        samples = layout.standard_normal((int((stops_s[-1] + 1) * RATE), 2), np.float32) / 1000
        for speaker, stop_s, count in zip(speakers, stops_s, words, strict=True):
            times_s = np.arange(int(0.27 * count * RATE)) / RATE
            phase = (layout.uniform(100, 220) + layout.uniform(-10, 10) * times_s) * times_s
            voice = (phase % 1 - 0.5) * (0.25 + 0.15 * np.sin(25 * times_s))
            samples[int(stop_s * RATE) - len(voice) : int(stop_s * RATE), speaker] += voice
        soundfile.write(folder / f"d{number}.wav", samples, RATE)
    return folder


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """In a process of its own, since a command's peak memory would otherwise include this one's."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def measure(label: str, *arguments: object) -> None:
    started_s, first_epoch_s, line = time.monotonic(), 0.0, ""
    process = subprocess.Popen(
        [sys.executable, "-m", "turn_models", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    for line in process.stderr or ():
        if " macro F1 " in line and not first_epoch_s:
            first_epoch_s = time.monotonic() - started_s
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise SystemExit(f"{label} failed: {line}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    figures = (
        f"{time.monotonic() - started_s:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of CPU, {megabytes:.0f} MB"
    )
    if first_epoch_s:
        folder = Path(str(arguments[1]).partition("=")[2])
        first, *later = json.loads((folder / "run.json").read_text())["training"]["epochs"]
        seconds, waited_s = (sum(epoch[name] for epoch in later) for name in ("seconds", "input_wait_s"))
        figures += f"; training began after {first_epoch_s - first['seconds']:.1f} s; {1 + len(later)} epochs"
        figures += f" of {seconds / len(later):.1f} s, {100 * waited_s / seconds:.1f}% waiting for input"
    print(f"{label}: {figures}", flush=True)


def time_commands(size: str, corpus: Path, scratch: Path) -> None:
    run, source = f"--run_dir={scratch / size}", f"--corpus={corpus}"
    measure(f"{size} inspect", "inspect", source, "--json")
    measure(f"{size} train", "train", run, source, *["--epochs=2"] * (size == "tenfold"))
    measure(f"{size} evaluate", "evaluate", run)
    measure(f"{size} export", "export", run)
    measure(f"{size} detect, one dialogue", "detect", f"--model={scratch / size / 'model.tflite'}", corpus / "d0.wav")
    if size == "tenfold":
        measure(f"{size} train, features cached", "train", run, source, "--overwrite", "--epochs=2")
    if size == "paper":
        measure(f"{size} train, features cached", "train", run, source, "--overwrite", "--epochs=2")
        measure(f"{size} train fusion", "train", run, source, "--overwrite", "--epochs=2", "--model=fusion")
        measure(
            f"{size} train, large encoder", "train", run, source, "--overwrite", "--speech_encoder=openai/whisper-base"
        )
        measure(f"{size} export, large encoder", "export", run)
    if size == "small":
        apart(time_api, corpus, scratch)


def time_api(corpus: Path, scratch: Path) -> None:
    start_tensorflow()
    folder = scratch / "api"
    for name, call in {
        "train": lambda: train(TrainSettings(corpus=str(corpus), run_dir=folder)),
        "evaluate": lambda: evaluate(EvaluateSettings(run_dir=folder)),
        "export": lambda: export(ExportSettings(run_dir=folder)),
    }.items():
        started_s = time.monotonic()
        call()
        print(f"small {name}() in a running process: {time.monotonic() - started_s:.1f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    for size in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as name:
            os.environ["TURN_MODELS_CACHE"] = f"{name}/cache"
            time_commands(size, apart(write_corpus, Path(name) / "corpus", SIZES[size]), Path(name))


if __name__ == "__main__":
    main()
