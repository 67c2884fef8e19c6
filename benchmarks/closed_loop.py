"""Whether the detector keeps its cut-in rate in a new place, and what `likely_end` gains and wastes.

Each model is set on one corpus and meets another. It never sees a hold that goes on for over 1 s after its turn end.
"""

import logging
from dataclasses import replace
from itertools import permutations

import numpy as np

from benchmarks.accuracy import OUT, trained, written
from benchmarks.data import DATA, dialogues
from benchmarks.tables import print_table
from turn_models.backend import start_tensorflow
from turn_models.evaluation.closed_loop import adapted
from turn_models.evaluation.scored import Scored, outcomes_of
from turn_models.metrics.latency import Sweep, score_waits, timer_curve
from turn_models.runtime.policy import LEVELS, PAUSE_S

CORPORA = ("switchboard_words", "maptask", "icsi")
_SETTLING_HOLDS, _LEAD_S, _MEETINGS = 100, 0.5, 12


def after_settling(scored: Scored) -> Scored:
    order = sorted(
        range(len(scored.pauses)), key=lambda n: (scored.pauses[n].dialogue.name, scored.pauses[n].ipu.speaker)
    )
    late = np.empty(len(order), bool)
    late[order] = np.cumsum([not scored.pauses[n].is_end for n in order]) > _SETTLING_HOLDS
    return scored.select(late)


def row(scored: Scored) -> list[float]:
    """The gain that is kept is beside that of the best fixed setting, at the rate that the loop reached."""
    looped = after_settling(adapted(scored))
    outcomes = outcomes_of(looped.pauses)
    cut_in, waits_s = score_waits(looped.waits_s, outcomes)
    fixed = score_waits(replace(looped, given_waits_s=None).waits_s, outcomes)[0].mean()
    best = Sweep(len(LEVELS), lambda keep: looped.sweep(keep, LEVELS)).tally(outcomes).curve()
    best_s, timer_s = (curve.latencies_at([cut_in.mean()])[0] for curve in (best, timer_curve(outcomes)))
    likely_s = np.maximum(looped.waits_s - _LEAD_S, PAUSE_S)
    wasted = (outcomes.gap_s > likely_s) & (outcomes.gap_s <= looped.waits_s) & ~outcomes.is_end
    kept = (timer_s - waits_s.mean()) / (timer_s - best_s)
    lead_ms = 1000 * (looped.waits_s - likely_s)[outcomes.is_end].mean()
    return [100 * fixed, 100 * cut_in.mean(), 100 * kept, lead_ms, wasted.sum() / outcomes.is_end.sum()]


def main() -> None:
    logging.disable(logging.WARNING)
    start_tensorflow()
    from turn_models.evaluation.scoring import score_run
    from turn_models.training.run import Run

    places = {name: DATA / name for name in CORPORA} | {
        "icsi": written(dialogues("icsi")[:_MEETINGS], OUT / "meetings")
    }
    table = []
    for source, place in permutations(CORPORA, 2):
        run = Run.load(trained(source, places[source]))
        [scored] = score_run(run, dialogues(place)[: _MEETINGS if place == "icsi" else None])
        table.append([source, place, *row(scored)])
    titles = ["Set on", "Meets", "Cut-ins if fixed, %", "Cut-ins, %", "Gain kept, %", "likely_end, ms sooner"]
    print_table(table, [*titles, "Wasted calls a turn"], 1)


if __name__ == "__main__":
    main()
