"""The teachers' answers, gathered and brought to the form in which the small encoder learns them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from tools.pretrain.teachers import AFTER_SAMPLES

COMPONENTS = 96
_HELD_OUT = 0.04  # of each file, from its end
_CUT_WEIGHT = 0.3  # a cut is a hold, but no real pause


@dataclass(frozen=True)
class Answers:
    arrays: dict[str, np.ndarray]  # each has a row for every ending
    whisper_head: dict[str, np.ndarray]  # the `mean` and `spread` of its ending, and `weights` that give a unit score

    @classmethod
    def read(cls, folder: Path) -> "Answers":
        paths = sorted(folder.glob("[!.]*.npz"))
        arrays = {name: np.concatenate([np.load(path)[name] for path in paths]) for name in np.load(paths[0]).files}
        sizes = [len(np.load(path)["is_end"]) for path in paths]
        arrays["held_out"] = np.concatenate([np.arange(size) >= (1 - _HELD_OUT) * size for size in sizes])
        arrays["synthetic"] = np.repeat([path.stem.startswith("synthetic") for path in paths], sizes)
        for name in ("layer2", "layer3"):
            arrays[name] = _components(arrays[name])
        head = _fit_head(arrays)
        ending = (arrays["ending"] - head["mean"]) / head["spread"]
        arrays["ending"] = _components(ending[:, None])[:, 0]
        smart_turn = np.clip(arrays.pop("smart_turn"), -5, 5)
        arrays["scores"] = np.column_stack(
            [ending @ head["weights"], (smart_turn - smart_turn.mean()) / smart_turn.std()]
        )
        return cls(arrays, head)


def _components(states: np.ndarray) -> np.ndarray:
    """[endings, steps, COMPONENTS] The main directions, half whitened, less what the position alone accounts for."""
    usual = states[::10].mean(0, dtype=np.float32)
    sample = (states[::10] - usual).reshape(-1, states.shape[2])
    spread = sample.std(0)
    pca = PCA(COMPONENTS, svd_solver="covariance_eigh").fit(sample / spread)
    scale = pca.explained_variance_**-0.25
    basis = (pca.components_.T * scale / spread[:, None] / np.sqrt(np.mean(scale**-2))).astype(np.float32)
    return np.concatenate([((part - usual) @ basis).astype(np.float16) for part in np.array_split(states, 50)])


def _fit_head(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A cautious linear head, since read sentences are far easier than conversation."""
    mean, spread = arrays["ending"].mean(0), arrays["ending"].std(0)
    ending, fitted = (arrays["ending"] - mean) / spread, ~arrays["held_out"]
    # These two may explain what they can of the label, so that the head does not learn to detect them.
    heard = np.array([np.mean(np.abs(row[:-AFTER_SAMPLES:40]) > 1e-4) for row in arrays["samples"]])
    nuisance = 100 * np.column_stack([heard, arrays["synthetic"]])
    weights = np.where(arrays["is_cut"], _CUT_WEIGHT, np.where(arrays["synthetic"], 1.5, 1.0))
    model = LogisticRegression(C=0.001, max_iter=1000)
    model.fit(np.column_stack([ending, nuisance])[fitted], arrays["is_end"][fitted], weights[fitted])
    direction = model.coef_[0, : ending.shape[1]]
    return {"mean": mean, "spread": spread, "weights": (direction / (ending @ direction).std()).astype(np.float32)}
