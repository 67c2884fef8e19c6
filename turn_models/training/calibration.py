"""From a network's raw outputs to probabilities and waits that hold on new dialogues."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import tensorflow as tf
from scipy import stats

from turn_models.corpus.dialogue import Pause
from turn_models.features.pipelines import Batch
from turn_models.features.steps import Steps
from turn_models.metrics.calibration import Calibration
from turn_models.metrics.latency import Outcomes, score_waits
from turn_models.metrics.operating import choose_operating_points, timer_wait, wary_of_long_waits
from turn_models.models.hold_length import evidence_of_silence, hold_loss, shrunk
from turn_models.runtime.policy import PAUSE_S, TIMES_S, Scores, WaitPolicy
from turn_models.training.settings import TrainSettings

_LEAST_MAX_WAIT_S = 3.0
_CAUTIOUS_CUT_IN = 0.05
_TRUST = 8.0  # in a pretrained model's own calibration: as much as some forty held-out pauses would give
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Predictions:
    """Raw outputs on the pauses that count, in order of dialogue and time. Rows are as in `Scores`."""

    pauses: list[Pause]
    pause: np.ndarray
    from_s: np.ndarray
    outputs: Batch

    @classmethod
    def of(cls, steps: Steps, outputs: Batch) -> "Predictions":
        counted = {pause for pause in steps.pauses if pause and pause.of_user}
        dialogues = dict.fromkeys(pause.dialogue for pause in steps.pauses if pause)
        pauses = [pause for dialogue in dialogues for pause in dialogue.pauses if pause in counted]
        numbers: dict[Pause | None, int] = {pause: number for number, pause in enumerate(pauses)}
        pause = np.array([numbers.get(each, -1) for each in steps.pauses])
        rows = np.argsort(pause, kind="stable")[np.count_nonzero(pause < 0) :]
        return cls(pauses, pause[rows], steps.from_s[rows], {name: values[rows] for name, values in outputs.items()})

    @classmethod
    def concatenate(cls, parts: Sequence["Predictions"]) -> "Predictions":
        order = Scores.concatenate([part.scores(part.outputs["end"]) for part in parts])
        outputs = {name: np.concatenate([part.outputs[name] for part in parts]) for name in parts[0].outputs}
        return cls([pause for part in parts for pause in part.pauses], order.pause, order.from_s, outputs)

    def scores(self, logits: Any) -> Scores:
        return Scores(self.pause, self.from_s, np.asarray(logits, np.float64))

    def settled(self, name: str) -> np.ndarray:
        """[pauses, ...] An output once all words have arrived."""
        return self.outputs[name][self.scores(self.outputs["end"]).last_rows]

    @property
    def outcomes(self) -> Outcomes:
        is_end, gap_s = np.array([(pause.is_end, pause.gap_s) for pause in self.pauses]).T
        return Outcomes(is_end == 1, gap_s, np.zeros(len(gap_s), int))


@dataclass(frozen=True)
class Calibrator:
    """A slope and an intercept on the logit. A model that knows nothing gets zero slopes, which makes it a timer."""

    slope: float
    intercept: float
    usual_hazard: Sequence[float] = ()
    hazard_slope: float = 1.0

    @classmethod
    def fit(cls, held_out: Predictions, trust: float) -> "Calibrator":
        outcomes = held_out.outcomes
        line = Calibration.fit(held_out.settled("end"), outcomes.is_end, trust)
        if "hazard" not in held_out.outputs:
            return cls(line.slope, line.intercept)
        hazard, holds_s = held_out.settled("hazard")[~outcomes.is_end], outcomes.holds_s.astype(np.float32)
        usual = hazard.mean(0).tolist()

        def loss(share: float) -> float:
            return np.sum(hold_loss(shrunk(hazard, usual, share), holds_s)) + trust * (1 - share) ** 2 / 2

        share = min(np.linspace(0, 1, 11).tolist(), key=loss)
        return cls(line.slope, line.intercept, usual, share)

    def logits(self, outputs: dict[str, Any]) -> tf.Tensor:
        """[rows, 1], or [rows, TIMES_S] for a model of hold lengths. Exports carry this in their graph."""
        logits = self.slope * tf.convert_to_tensor(outputs["end"]) + self.intercept
        if "hazard" in outputs:
            logits += evidence_of_silence(shrunk(outputs["hazard"], self.usual_hazard, self.hazard_slope))
        return logits


@dataclass(frozen=True)
class Tuning:
    """All that is chosen on held-out pauses."""

    calibrator: Calibrator
    policy: WaitPolicy
    timer_wait_s: float  # the baseline, tuned on the same pauses
    usual_wait_s: float | None = None  # the mean at their ends

    @classmethod
    def fit(cls, held_out: Predictions, gaps_s: np.ndarray, mean_hold_s: float, settings: TrainSettings) -> "Tuning":
        calibrator = Calibrator.fit(held_out, _TRUST if settings.starts_ready_made else 0.0)
        return cls.with_calibrator(calibrator, held_out, gaps_s, mean_hold_s, settings)

    @classmethod
    def with_calibrator(
        cls,
        calibrator: Calibrator,
        held_out: Predictions,
        gaps_s: np.ndarray,
        mean_hold_s: float,
        settings: TrainSettings,
    ) -> "Tuning":
        """The waits are chosen to suit `gaps_s`, the pauses' lengths as the live detector would find them."""
        outcomes, target = replace(held_out.outcomes, gap_s=gaps_s), settings.target_cut_in
        min_wait_s = settings.decision_delay_ms / 1000
        cautious_s = timer_wait(outcomes, min(target, _CAUTIOUS_CUT_IN), min_wait_s)
        max_wait_s = float(np.clip(2 * cautious_s, _LEAST_MAX_WAIT_S, TIMES_S[-1]))
        limits = {"min_wait_s": min_wait_s, "max_wait_s": (settings.max_wait_ms or 0) / 1000 or max_wait_s}
        if "hazard" in held_out.outputs:
            policy = wary_of_long_waits(WaitPolicy.forecast(**limits), len(outcomes.holds_s), target)
        else:
            policy = WaitPolicy.fsttm(max(mean_hold_s, PAUSE_S), **limits)
        scores = held_out.scores(calibrator.logits(held_out.outputs))
        policy = choose_operating_points(policy, scores, outcomes, target)
        waits_s = score_waits(policy.waits(scores), outcomes)[1]
        return cls(calibrator, policy, timer_wait(outcomes, target, min_wait_s), float(waits_s.mean()))

    def warn_of_missed_rate(self, held_out: Predictions, gaps_s: np.ndarray) -> None:
        cut_in = score_waits(self.policy.waits(self.scores(held_out)), replace(held_out.outcomes, gap_s=gaps_s))[0]
        cut, holds = int(cut_in.sum()), len(cut_in)
        if stats.binomtest(cut, holds, self.policy.cut_in, "greater").pvalue < 0.05:
            _log.warning("The model cuts in on %d of the %d held-out holds, more than was asked.", cut, holds)

    def to_json(self) -> dict[str, Any]:
        waits = {"timer_wait_s": self.timer_wait_s, "usual_wait_s": self.usual_wait_s}
        return {"calibration": asdict(self.calibrator), "policy": asdict(self.policy)} | waits

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Tuning":
        calibrator, policy = Calibrator(**fields["calibration"]), WaitPolicy.from_json(fields["policy"])
        return cls(calibrator, policy, fields["timer_wait_s"], fields.get("usual_wait_s"))

    def __str__(self) -> str:
        usual = f"usually waits {self.usual_wait_s:.2f} s after a turn, and" if self.usual_wait_s else "waits"
        return f"The model {usual} never longer than {self.policy.max_wait_s:.1f} s."

    def scores(self, predictions: Predictions) -> Scores:
        return predictions.scores(self.calibrator.logits(predictions.outputs))
