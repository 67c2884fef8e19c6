"""The teachers' answers, gathered and brought to the form in which the small encoder learns them."""

from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA

from tools.pretrain.clips import HELD_OUT
from tools.pretrain.heads import fit_head, standard

COMPONENTS = 96
Answers = dict[str, np.ndarray]  # each has a row for every ending


def read_answers(folder: Path, *names: str) -> Answers:
    """The samples and labels, and these further arrays."""
    paths = sorted(folder.glob("[!.]*.npz"))
    names = ("samples", "is_end", "is_cut", "smart_turn", *names)
    answers = {name: np.concatenate([np.load(path)[name] for path in paths]) for name in names}
    sizes = [len(np.load(path)["is_end"]) for path in paths]
    answers["held_out"] = np.concatenate([np.arange(size) >= (1 - HELD_OUT) * size for size in sizes])
    for kind in ("synthetic", "altered"):
        answers[kind] = np.repeat([path.stem.startswith(kind) for path in paths], sizes)
    answers["smart_turn"] = np.clip(answers["smart_turn"], -5, 5)
    return answers


def for_student(folder: Path) -> Answers:
    answers = read_answers(folder, "layer2", "layer3", "ending")
    for name in ("layer2", "layer3"):
        answers[name] = _components(answers[name])
    ending = standard(answers["ending"])
    answers["ending"] = _components(ending[:, None])[:, 0]
    answers["scores"] = standard(np.column_stack([ending @ fit_head(ending, answers), answers["smart_turn"]]))
    return answers


def _components(states: np.ndarray) -> np.ndarray:
    """[endings, steps, COMPONENTS] The main directions, half whitened, less what the position alone accounts for."""
    usual = states[::10].mean(0, dtype=np.float32)
    sample = (states[::10] - usual).reshape(-1, states.shape[2])
    spread = sample.std(0)
    pca = PCA(COMPONENTS, svd_solver="covariance_eigh").fit(sample / spread)
    scale = pca.explained_variance_**-0.25
    basis = (pca.components_.T * scale / spread[:, None] / np.sqrt(np.mean(scale**-2))).astype(np.float32)
    return np.concatenate([((part - usual) @ basis).astype(np.float16) for part in np.array_split(states, 50)])
