"""CPU time to score and report on many pauses, once a model has scored them."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from turn_models.corpus.dialogue import Dialogue, Ipu, LabelledDialogue, Pause, Segment
from turn_models.evaluation.report.results import ReportContext, write_report
from turn_models.evaluation.scored import Scored, outcomes_of
from turn_models.metrics.operating import timer_wait
from turn_models.runtime.policy import PAUSE_S, Scores, WaitPolicy, sigmoid

MEAN_HOLD_S = 0.582  # as in Lala's corpus


def simulated_pauses(dialogues: int, each: int, seed: int = 0, scenarios: int = 1) -> list[Pause]:
    """30% ends, and holds of 200 ms plus an exponential."""
    random, pauses = np.random.default_rng(seed), []
    for number in range(dialogues):
        recording = Dialogue(f"dialogue{number}", (), scenario=f"scenario{number % scenarios}", user="user")
        dialogue, start_s = LabelledDialogue.of(recording, []), 0.0
        for index in range(each):
            end_s, gap_s = start_s + random.uniform(0.2, 5), PAUSE_S + random.exponential(MEAN_HOLD_S - PAUSE_S)
            dialogue.ipus.append(Ipu("user", start_s, end_s, (Segment("user", start_s, end_s, "some words"),)))
            dialogue.pauses.append(Pause(dialogue, index, bool(random.random() < 0.3), gap_s))
            start_s = end_s + gap_s
        pauses += dialogue.pauses
    return pauses


def simulated_detector(name: str, pauses: list[Pause], separation: float, seed: int = 0) -> Scored:
    """A calibrated detector whose evidence for ends and for holds lies `separation` standard deviations apart."""
    is_end = np.array([pause.is_end for pause in pauses])
    evidence = np.random.default_rng([seed, 1]).normal(separation * (is_end - 0.5))
    scores = Scores.constant(sigmoid(separation * evidence + np.log(0.3 / 0.7)))
    return Scored(name, pauses, scores, (WaitPolicy.fsttm(MEAN_HOLD_S, level=1.0),), np.zeros(len(pauses), int))


def _revised(scored: Scored) -> Scored:
    """With a score that rises through each pause, and a late word that revises it."""
    logits = np.repeat(scored.scores.logits, 2, axis=0) + np.linspace(0, 2, 64)
    rows = np.arange(len(logits))
    return replace(scored, scores=Scores(rows // 2, np.where(rows % 2, 0.3, PAUSE_S), logits))


def main() -> None:
    for dialogues, each, detectors, revised in [
        (3, 100, 1, False),
        (100, 300, 1, False),
        (100, 300, 3, False),
        (100, 300, 1, True),
        (1500, 20, 3, False),
    ]:
        pauses = simulated_pauses(dialogues, each, scenarios=4)
        scored = [simulated_detector(f"model{number}", pauses, 1.2, number) for number in range(detectors)]
        scored = [_revised(one) if revised else one for one in scored]
        context = ReportContext("Benchmark", 0.1, [timer_wait(outcomes_of(pauses), 0.1)])
        with tempfile.TemporaryDirectory() as folder:
            started_s = time.process_time()
            write_report(Path(folder), scored[0], scored[1:], context)
            spent_s = time.process_time() - started_s
        kind = "revised in each pause" if revised else "constant"
        print(f"{len(pauses):6} pauses, {dialogues:4} dialogues, {detectors} detector(s), {kind}: {spent_s:.1f} s")


if __name__ == "__main__":
    main()
