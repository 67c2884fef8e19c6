"""Fits the large encoder's score on Whisper as a device runs it: half from the labels, and half from Smart Turn."""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from tools.pretrain.answers import Answers
from tools.pretrain.heads import fit_head, imitate_smart_turn, midpoint, standard
from tools.pretrain.surroundings import Surroundings
from tools.pretrain.teachers import WHISPER, WHISPER_HARSHNESS, whisper_at
from turn_models import files
from turn_models.metrics.classification import auc
from turn_models.models.encoders.whisper import QUICK, Whisper
from turn_models.progress import progress

_log = logging.getLogger(__name__)


def train_head(answers: Answers, noise_folder: Path, checkpoint: Path) -> dict[str, Any]:
    """The `mean` and `spread` of Whisper's ending, and `weights` that give a score with a spread of 1."""
    if not checkpoint.exists():
        with files.atomic(checkpoint) as scratch:
            np.save(scratch, _endings(answers["samples"], noise_folder))
    raw = np.load(checkpoint)
    ending = standard(raw)
    weights = fit_head(ending, answers) + imitate_smart_turn(ending, answers)
    scores, real = ending @ weights, answers["held_out"] & ~answers["is_cut"] & ~answers["altered"]
    _log.info("Held out: AUC %.3f.", auc(answers["is_end"][real], scores[real]))
    return {
        "digest": Whisper.load(WHISPER).digest,
        "mean": midpoint(raw, answers["is_end"]),
        "spread": raw.std(0),
        "weights": (weights / scores.std()).astype(np.float32),
    }


def _endings(windows: np.ndarray, noise_folder: Path) -> np.ndarray:
    surroundings, whisper, chance = Surroundings(noise_folder, windows), whisper_at(QUICK), np.random.default_rng(0)
    heard = (surroundings.apply(window.astype(np.float32), chance, WHISPER_HARSHNESS) for window in windows)
    return np.concatenate([whisper(window)["ending"] for window in progress(heard, "Whisper", len(windows))])
