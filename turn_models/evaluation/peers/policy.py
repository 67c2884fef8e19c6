"""Gives another detector's scores their best wait policy, so that a comparison with it is fair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from turn_models.corpus.dialogue import Pause
from turn_models.evaluation.scored import Scored, outcomes_of
from turn_models.metrics.calibration import Calibration
from turn_models.metrics.eot_bench import DELAYS_S, first_times, threshold_grid
from turn_models.metrics.latency import Outcomes, Sweep, Tally
from turn_models.metrics.operating import levels_for
from turn_models.runtime.errors import InputError
from turn_models.runtime.policy import PAUSE_S, TIMES_S, Policy, Scores, WaitPolicy

_FOLDS = 5
_MOST_PER_FOLD = 5000  # pauses to fit on: more would cost seconds and hardly move the policy


@dataclass(frozen=True)
class CalibratedPolicy:
    """Calibrates as it decides, so that the peer's AUC stays that of its own scores when folds are pooled."""

    machine: WaitPolicy
    calibration: Calibration
    level: float = 0.0

    @property
    def min_wait_s(self) -> float:
        return self.machine.min_wait_s

    def sweep(self, scores: Scores, levels: np.ndarray) -> np.ndarray:
        return self.machine.sweep(replace(scores, logits=self.calibration(scores.logits)), levels)


@dataclass(frozen=True)
class ThresholdPolicy:
    """Answers after a delay if the logit is over a threshold, or else at a timeout. The level shifts both times."""

    threshold: float
    delay_s: float
    timeout_s: float
    min_wait_s: float
    level: float = 0.0
    unshifted_level: float = 0.0
    shift_s_per_level: float = 0.25

    def sweep(self, scores: Scores, levels: np.ndarray) -> np.ndarray:
        shift_s = self.shift_s_per_level * (levels - self.unshifted_level)
        first_s = first_times(scores, np.array([self.threshold]))
        waits_s = np.clip(first_s, self.delay_s + shift_s, self.timeout_s + shift_s)
        return np.clip(waits_s, self.min_wait_s, TIMES_S[-1])


def fit_peer(
    name: str,
    validation_pauses: Sequence[Pause],
    validation_scores: Scores | None,
    test_pauses: Sequence[Pause],
    test_scores: Scores,
    target_cut_in: float,
    min_wait_s: float = PAUSE_S,
    notes: Sequence[str] = (),
) -> Scored:
    """The peer on the test pauses, under the better of a threshold policy and the calibrated FSTTM.

    With no validation scores, each test dialogue gets a policy that was fitted on other test dialogues.
    `Scored.join` puts several folds together.
    """
    policy_of = np.zeros(len(test_pauses), int)
    if validation_scores is not None and len(validation_pauses):
        parts, where = [(validation_scores, outcomes_of(validation_pauses))], "on validation"
    else:
        outcomes = outcomes_of(test_pauses)
        if folds := _folds(outcomes):
            policy_of = np.argmax(folds, axis=0)
            sample = np.random.default_rng(0).random(len(outcomes)) < _MOST_PER_FOLD / (0.8 * len(outcomes))
            parts = [(test_scores.select(sample & ~fold), outcomes.select(sample & ~fold)) for fold in folds]
            where = "for each test dialogue on other test dialogues, as it has no validation scores"
        else:
            parts, where = [(test_scores, outcomes)], "on the test pauses themselves, which flatters it"
    if not all(_has_both(outcomes) for _, outcomes in parts):
        raise InputError(
            f"No wait policy can be fitted for {name}: that takes both holds and ends. Give more dialogues."
        )
    policies = tuple(_best_policy(*part, target_cut_in, float(min_wait_s)) for part in parts)
    kinds = {
        "a threshold and timeout" if isinstance(each, ThresholdPolicy) else "the calibrated FSTTM" for each in policies
    }
    note = f"its wait policy ({' or '.join(sorted(kinds))}) was chosen {where}."
    return Scored(name, list(test_pauses), test_scores, policies, policy_of, notes=(*notes, note))


def _best_policy(scores: Scores, outcomes: Outcomes, rate: float, min_wait_s: float) -> Policy:
    def fsttm(keep: np.ndarray) -> CalibratedPolicy:
        own, seen = scores.select(keep), outcomes.select(keep)
        calibration = Calibration.fit(own.logits[own.last_rows, 0], seen.is_end)
        mean_hold_s = max(float(seen.holds_s.mean()), PAUSE_S)
        return CalibratedPolicy(WaitPolicy.fsttm(mean_hold_s, min_wait_s=min_wait_s), calibration)

    def threshold(keep: np.ndarray) -> ThresholdPolicy:
        return _threshold_policy(scores.select(keep), outcomes.select(keep), rate, min_wait_s)

    # Judged out of fold where possible: with its three settings, the threshold policy would win by overfitting.
    everything = np.ones(len(outcomes), bool)
    splits = [(~fold, fold) for fold in _folds(outcomes)] or [(everything, everything)]
    latencies_s = []
    for fit in (fsttm, threshold):
        tallies = [
            Sweep.policy(fit(seen), scores.select(unseen)).tally(outcomes.select(unseen)) for seen, unseen in splits
        ]
        latencies_s.append(Tally.concatenate(tallies).curve().latencies_at([rate])[0])
    machine = fsttm(everything)
    machine = replace(machine, level=float(levels_for(machine, scores, outcomes, [rate])[0]))
    if latencies_s[0] <= latencies_s[1]:
        return machine
    # Folds are pooled at equal levels, so a level must mean about the same under either kind of policy.
    wait_s, later_s = machine.sweep(scores, machine.level + np.arange(2.0)).mean(0)
    policy = replace(threshold(everything), unshifted_level=machine.level, shift_s_per_level=max(later_s - wait_s, 0.1))
    return replace(policy, level=float(levels_for(policy, scores, outcomes, [rate])[0]))


def _threshold_policy(scores: Scores, outcomes: Outcomes, rate: float, min_wait_s: float) -> ThresholdPolicy:
    """The grid follows the peer's own scores and these holds, since a fixed one could miss its best setting."""
    thresholds = np.append(np.quantile(scores.logits, np.linspace(0, 1, 41)[:-1]) + 1e-6, 1e3)
    delays_s = np.unique(np.maximum(DELAYS_S, min_wait_s))
    timeouts_s = np.quantile(outcomes.holds_s, np.linspace(1 - rate, 1, 11), method="higher")
    timeouts_s = np.clip(timeouts_s, min_wait_s, TIMES_S[-1])
    grid = threshold_grid(scores, outcomes, thresholds, delays_s, timeouts_s)
    best = np.lexsort((grid.latency_s, np.maximum(grid.cut_in, rate)))[0]
    delay, timeout, threshold = np.unravel_index(best, (len(delays_s), len(timeouts_s), len(thresholds)))
    return ThresholdPolicy(float(thresholds[threshold]), float(delays_s[delay]), float(timeouts_s[timeout]), min_wait_s)


def _folds(outcomes: Outcomes) -> list[np.ndarray]:
    """Masks that keep groups whole, or none where leaving one out would leave a single class."""
    fold_of = outcomes.group % _FOLDS
    folds = [fold_of == number for number in np.unique(fold_of)]
    return folds if all(_has_both(outcomes.select(~fold)) for fold in folds) else []


def _has_both(outcomes: Outcomes) -> bool:
    return 0 < outcomes.is_end.sum() < len(outcomes)
