"""One detector's verdicts on a set of pauses: the form in which runs, files and peers are compared."""

from dataclasses import dataclass, field

import numpy as np

from turn_models.corpus.dialogue import Pause
from turn_models.runtime.policy import Scores, WaitPolicy


@dataclass(frozen=True)
class Scored:
    """`policies[policy_of[i]]` decides pause `i`: one policy for a run, one per fold under cross-validation."""

    name: str
    pauses: list[Pause]
    scores: Scores
    policies: tuple[WaitPolicy, ...]
    policy_of: np.ndarray  # [pauses]
    intentions: np.ndarray | None = None  # [pauses, intentions] probabilities, if the model has that head
    notes: tuple[str, ...] = field(default=())  # what a reader must know, such as that it was not trained here
