"""One detector's verdicts on a set of pauses: the form in which runs, files and peers are compared."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from turn_models.corpus.dialogue import Pause
from turn_models.metrics.latency import Outcomes
from turn_models.runtime.policy import Policy, Scores, WaitPolicy

FEWEST_GROUPS = 5  # with fewer groups of speakers, dialogues are resampled


@dataclass(frozen=True)
class Scored:
    """`policies[policy_of[i]]` decides pause `i`: one policy for a run, one per fold under cross-validation."""

    name: str
    pauses: list[Pause]
    scores: Scores
    policies: tuple[Policy, ...]
    policy_of: np.ndarray  # [pauses]
    intentions: np.ndarray | None = None  # [pauses, intentions] probabilities, if the model has that head
    notes: tuple[str, ...] = field(default=())  # what a reader must know, such as that it was not trained here
    drawn: bool = True  # false for a variant of another detector, whose curve would only crowd the plots
    given_waits_s: np.ndarray | None = None  # [pauses] where they are not simply those of the policies

    @classmethod
    def join(cls, folds: "Sequence[Scored]") -> "Scored":
        """One detector's folds end to end, each keeping its own policy."""
        offsets = np.cumsum([0, *(len(fold.policies) for fold in folds[:-1])])
        intentions = [fold.intentions for fold in folds if fold.intentions is not None]
        return cls(
            folds[0].name,
            [pause for fold in folds for pause in fold.pauses],
            Scores.concatenate([fold.scores for fold in folds]),
            tuple(policy for fold in folds for policy in fold.policies),
            np.concatenate([fold.policy_of + offset for fold, offset in zip(folds, offsets, strict=True)]),
            np.concatenate(intentions) if len(intentions) == len(folds) else None,
            tuple(dict.fromkeys(note for fold in folds for note in fold.notes)),
            folds[0].drawn,
        )

    def select(self, keep: np.ndarray) -> "Scored":
        """The pauses where the boolean array `keep` is true."""
        return self._take(np.flatnonzero(keep))

    def on(self, pauses: Sequence[Pause]) -> "Scored":
        """These of its pauses, in this order."""
        numbers = {pause: number for number, pause in enumerate(self.pauses)}
        return self._take(np.array([numbers[pause] for pause in pauses], int))

    def _take(self, numbers: np.ndarray) -> "Scored":
        return replace(
            self,
            pauses=[self.pauses[number] for number in numbers],
            scores=self.scores.take(numbers),
            policy_of=self.policy_of[numbers],
            intentions=None if self.intentions is None else self.intentions[numbers],
            given_waits_s=None if self.given_waits_s is None else self.given_waits_s[numbers],
        )

    @property
    def is_ours(self) -> bool:
        """Whether our detector could run it, as it cannot a peer."""
        return all(isinstance(policy, WaitPolicy) for policy in self.policies)

    @property
    def min_wait_s(self) -> float:
        return min(policy.min_wait_s for policy in self.policies)

    @cached_property
    def waits_s(self) -> np.ndarray:
        """[pauses] The wait at the operating point."""
        if self.given_waits_s is not None:
            return self.given_waits_s
        waits_s = np.empty(len(self.pauses))
        for number in np.unique(self.policy_of):
            own, policy = self.policy_of == number, self.policies[number]
            waits_s[own] = policy.sweep(self.scores.select(own), np.array([policy.level]))[:, 0]
        return waits_s

    def sweep(self, keep: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """[kept pauses, levels] The waits with every fold's policy at the same level."""
        waits_s = np.empty((keep.sum(), len(levels)))
        for number in np.unique(self.policy_of[keep]):
            own = self.policy_of == number
            waits_s[own[keep]] = self.policies[number].sweep(self.scores.select(own & keep), levels)
        return waits_s


def by_speakers(pauses: Sequence[Pause]) -> bool:
    """Whether these pauses are resampled by group of speakers, and not by dialogue."""
    dialogues = {pause.dialogue for pause in pauses}
    groups = {dialogue.group or dialogue.copy_of or dialogue.name for dialogue in dialogues}
    return len(groups) >= FEWEST_GROUPS and any(dialogue.group for dialogue in dialogues)


def outcomes_of(pauses: Sequence[Pause]) -> Outcomes:
    grouped = by_speakers(pauses)
    dialogues = (pause.dialogue for pause in pauses)
    names = [f"+{each.group}" if grouped and each.group else f"-{each.copy_of or each.name}" for each in dialogues]
    return Outcomes(
        np.array([pause.is_end for pause in pauses], bool),
        np.array([pause.gap_s for pause in pauses], float),
        np.unique(names, return_inverse=True)[1],
    )
