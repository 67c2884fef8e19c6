"""Draws the README's curve from two runs of benchmarks.accuracy: python -m tools.plot_readme_curve FOLDER"""

import sys
from pathlib import Path

from turn_models.backend import start_tensorflow


def main(folder: Path) -> None:
    start_tensorflow()
    from turn_models import files
    from turn_models.evaluation.report.plots import Line, curves_plot
    from turn_models.evaluation.scored import outcomes_of
    from turn_models.evaluation.scoring import score_run
    from turn_models.metrics.latency import policy_curve, timer_curve
    from turn_models.training.data import read_corpus
    from turn_models.training.run import Run

    panels = {}
    for corpus, title in (("maptask", "Map Task"), ("switchboard_words", "Switchboard")):
        lines = []
        for suffix, name in (("0", "Streaming (ours)"), ("linguistic", "Linguistic (Lala et al.)")):
            run = Run.load(folder / f"{corpus}-{suffix}")
            tested = [each for each in read_corpus(run.settings).dialogues if each.name in run.split["test"]]
            [scored] = score_run(run, tested)
            outcomes = outcomes_of(scored.pauses)
            lines.append(Line(name, policy_curve(scored.policies[0], scored.scores, outcomes)))
        panels[title] = [Line("Timer", timer_curve(outcomes), baseline=True), *lines]
    plot = curves_plot("curve", panels, 0.1, "Held-out dialogues; transcripts and timing, no audio.")
    files.write_bytes(Path(__file__).parent.parent / "docs" / "curve.png", plot.png)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
