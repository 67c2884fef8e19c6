"""A few hundred real pauses that stay with a run, so that an export can be checked with no corpus at hand."""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from turn_models import files
from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.features.audio import read_windows
from turn_models.runtime.errors import InputError
from turn_models.runtime.inputs.declared import AUDIO
from turn_models.runtime.policy import sigmoid
from turn_models.training.run import Run

PAUSES = 600
_LONGEST_SEQUENCE = 100
_FULL_SCALE = 32768


def save(path: Path, run: Run, dialogues: Sequence[LabelledDialogue]) -> None:
    """Keeps the inputs of consecutive steps, the labels, and what each Keras model made of them."""
    enough = np.searchsorted(np.cumsum([len(dialogue.pauses) for dialogue in dialogues]), 2 * PAUSES)
    steps = run.step_maker.steps(dialogues[: int(enough) + 1])
    sequences = [sequence[:_LONGEST_SEQUENCE] for sequence in steps.sequences()]
    sequences = [sequences[number] for number in np.random.default_rng(0).permutation(len(sequences))]
    labelled = np.cumsum([np.count_nonzero(steps.targets["is_end"][rows] >= 0) for rows in sequences])
    rows = np.sort(np.concatenate(sequences[: np.searchsorted(labelled, PAUSES) + 1]))

    arrays: dict[str, Any] = {name: values[rows] for name, values in steps.inputs.items()}
    arrays |= {"is_end": steps.targets["is_end"][rows], "first": steps.previous[rows] < 0}
    spec = run.inputs
    for name, store in zip(spec.needs(AUDIO), steps.audio, strict=True):
        if name == store.front_end.name:
            arrays[name] = store.windows(rows)[name].numpy()
        else:  # the front end is part of the step, so it is checked too
            samples = np.stack(list(read_windows([steps.pauses[row] for row in rows], spec)))
            arrays[name] = np.clip(np.rint(samples * _FULL_SCALE), -_FULL_SCALE, _FULL_SCALE - 1).astype(np.int16)
    for head in run.heads:
        logits = head.tuning.calibrator.logits(head.predictor(steps)).numpy()[rows]
        arrays[f"p_end/{head.name}"] = sigmoid(logits).astype(np.float32)
    with files.atomic(path, private=True) as scratch:
        np.savez_compressed(scratch, **arrays)


def load(path: Path) -> dict[str, np.ndarray]:
    try:
        with np.load(path) as stored:
            arrays = dict(stored)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is missing or damaged ({error}). Restore it, or train again.") from None
    return {name: each / np.float32(_FULL_SCALE) if each.dtype == np.int16 else each for name, each in arrays.items()}
