"""Looks for leaks: real IPUs drawn at random, each followed by a hold or an end at the toss of a coin.

Nothing that a robot could know tells the label, so however the corpus is saved, the honest AUC is 0.5.
"""

import argparse
import json
import shutil
import tempfile
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from turn_models import EvaluateSettings, TrainSettings, evaluate, train
from turn_models.corpus.acoustics.audio import read_spans
from turn_models.corpus.dialogue import Ipu, Segment
from turn_models.corpus.load import load_corpus
from turn_models.corpus.readers.tables import write_table
from turn_models.corpus.settings import CorpusSettings

RATE = 8000
MIXES = {"stereo": [[1, 0], [0, 1]], "mixed": [[1], [1]], "crosstalk": [[1, 0.35], [0.35, 1]]}
FORMS = (  # the rows, the channels, and anything more
    *("words stereo", "sentences stereo", "turns stereo", "unannotated stereo", "words mixed", "turns mixed"),
    *("words crosstalk", "unannotated crosstalk", "unannotated stereo copies", "turns stereo hypotheses"),
)
Spoken = tuple[Ipu, np.ndarray]


def real_ipus(corpus: str, most_dialogues: int = 12) -> list[Spoken]:
    found: list[Spoken] = []
    for dialogue in load_corpus(CorpusSettings(corpus=corpus)).dialogues[:most_dialogues]:
        for speaker, track in dialogue.tracks.items():
            ipus = [ipu for ipu in dialogue.ipus if ipu.speaker == speaker and 0.7 < ipu.end_s - ipu.start_s < 2.5]
            found += zip(ipus, read_spans(track, [(ipu.start_s, ipu.end_s) for ipu in ipus], RATE), strict=True)
    return found


def write_corpus(folder: Path, form: str, spoken: list[Spoken], dialogues: int, ipus: int = 30, first: int = 0) -> Path:
    rows, mix, *more = form.split()
    for number in range(first, first + dialogues):
        chance = np.random.default_rng(number)
        said, samples = _dialogue([spoken[n] for n in chance.integers(len(spoken), size=ipus)], chance)
        path = folder / f"call{number}.wav"
        folder.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, 0.5 * samples @ np.array(MIXES[mix]), RATE)
        if rows != "unannotated":
            table = [
                (row.speaker, round(row.start_s, 3), round(row.end_s, 3), row.text) for row in _rows(said, rows, chance)
            ]
            write_table(path.with_suffix(".csv"), ("speaker", "start", "end", "text"), table)
        if "copies" in more:
            shutil.copy(path, folder / f"call{number} - Copy.wav")
            soundfile.write(folder / f"backup{number}.flac", *soundfile.read(path, dtype="int16"))
        if "hypotheses" in more:
            lines = (
                {"time_s": word.end_s + 0.35, "text": word.text, "final": True, "speaker": word.speaker}
                for words in said
                for word in words
            )
            path.with_suffix(".hypotheses.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return folder


def _dialogue(drawn: list[Spoken], chance: np.random.Generator) -> tuple[list[list[Segment]], np.ndarray]:
    """The words of each IPU, and [samples, 2]. A third of the replies overlap the turn's end."""
    samples = chance.normal(0, 3e-4, (RATE * 6 * len(drawn), 2))
    said, speaker, time_s, free_s = [], 0, 0.5, [0.0, 0.0]
    for ipu, sound in drawn:
        time_s = max(time_s, free_s[speaker] + 0.35)
        samples[round(time_s * RATE) :][: len(sound), speaker] += 0.5 * sound / np.abs(sound).max()
        shift_s = time_s - ipu.start_s
        said.append([Segment("AB"[speaker], w.start_s + shift_s, w.end_s + shift_s, w.text) for w in ipu.segments])
        time_s = free_s[speaker] = ipu.end_s + shift_s
        if chance.random() < 0.5:
            speaker, time_s = 1 - speaker, time_s + float(np.clip(chance.normal(0.2, 0.45), -0.45, 2))
        else:
            time_s += 0.3 + min(chance.exponential(0.5), 3)
    return said, samples[: round((max(free_s) + 1) * RATE)]


def _rows(said: list[list[Segment]], kind: str, chance: np.random.Generator) -> list[Segment]:
    if kind == "words":
        return [word for words in said for word in words]
    breaks = np.cumsum(chance.random(len(said)) < (0.4 if kind == "sentences" else 0))
    joined = groupby(zip(said, breaks, strict=True), lambda entry: (entry[0][0].speaker, entry[1]))
    rows = [[word for words, _ in ipus for word in words] for _, ipus in joined]
    return [replace(row[0], end_s=row[-1].end_s, text=" ".join(word.text for word in row)) for row in rows]


def figures(folder: Path, form: str, spoken: list[Spoken], dialogues: int, unseen: int = 0, **flags: Any) -> dict:
    """metrics.json of the default model on such a corpus. The `unseen` dialogues join its test part after training."""
    corpus = write_corpus(folder / "corpus", form, spoken, dialogues)
    reading: dict[str, Any] = {"corpus": str(corpus), "hypotheses": corpus if "hypotheses" in form else None}
    train(TrainSettings(run_dir=folder / "run", **reading, **flags))
    write_corpus(corpus, form, spoken, unseen, first=dialogues)
    return evaluate(EvaluateSettings(run_dir=folder / "run", report_audio=False, **reading)).metrics()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", default="../shared/data/harper_valley")
    parser.add_argument("--dialogues", type=int, default=100)
    parser.add_argument("--forms", nargs="+", default=FORMS)
    arguments = parser.parse_args()
    spoken = real_ipus(arguments.corpus)
    for form in arguments.forms:
        with tempfile.TemporaryDirectory() as folder:
            metrics = figures(Path(folder), form, spoken, arguments.dialogues)
        auc = "AUC {value:.3f} [{low:.3f}, {high:.3f}]".format_map(metrics["model"]["auc"])
        print(f"{form}: {auc} on {metrics['data']['pauses']} pauses, {metrics['verdict']['outcome']}", flush=True)


if __name__ == "__main__":
    main()
