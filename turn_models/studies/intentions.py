"""How intentions and turns go together, with no model: Aldeneh's Tables 1 and 2, and the chi-square test."""

from collections import Counter

import numpy as np

from turn_models.corpus.intentions import INTENTIONS
from turn_models.evaluation.comparison import Comparison
from turn_models.evaluation.report.document import Report
from turn_models.evaluation.report.tables import COUNT, PERCENT, TEXT, Cell, Table
from turn_models.evaluation.report.wording import basis, intervals_note, p_value, stamp
from turn_models.metrics.plots import bars_plot
from turn_models.metrics.significance import chi_square
from turn_models.runtime.errors import InputError
from turn_models.studies.corpus import StudyCorpus
from turn_models.studies.settings import StudySettings

_UNMAPPED = "none, so left out"
_MOST_ACTS = 10  # SwDA has over 200 rare tags


def run(settings: StudySettings, corpus: StudyCorpus) -> Report:
    labelled = [pause for dialogue in corpus.dialogues for pause in dialogue.pauses if pause.of_user]
    pauses = [pause for pause in labelled if pause.intention]
    if not pauses:
        raise InputError(
            "No act in the corpus maps to an intention. Add an `act` column, or map yours with --intentions."
        )
    comparison = Comparison(pauses)
    is_end, intention = comparison.outcomes.is_end, np.array([pause.intention for pause in pauses])
    groups = {name: intention == name for name in INTENTIONS} | {"total": np.ones(len(pauses), bool)}
    counts = np.array([np.bincount(is_end[among], minlength=2) for among in groups.values()])
    shares = counts / np.maximum(counts[-1], 1)
    switching = {name: comparison.bootstrap.rate(is_end[among], among) for name, among in groups.items()}

    acts: dict[str, Counter[str]] = {name: Counter() for name in (*INTENTIONS, _UNMAPPED)}
    for pause in labelled:
        acts[pause.intention or _UNMAPPED][pause.ipu.segments[-1].act or "(no act)"] += 1
    rows: list[list[Cell]] = [
        [name, holds, share[0], switches, share[1], switching[name]]
        for name, (holds, switches), share in zip(groups, counts.tolist(), shares.tolist(), strict=True)
    ]
    tables = [
        Table(
            "table1",
            "The corpus's acts, by intention (Aldeneh's Table 1)",
            [("Intention", TEXT), ("Acts, commonest first", TEXT), ("Count", COUNT)],
            [[name, _listed(used), used.total()] for name, used in acts.items()],
        ),
        Table(
            "table2",
            "Holds and switches after each intention (Aldeneh's Table 2)",
            [
                ("Intention", TEXT),
                *(("Holds", COUNT), ("Of all holds (%)", PERCENT)),
                *(("Switches", COUNT), ("Of all switches (%)", PERCENT)),
                ("Followed by a switch (%)", PERCENT),
            ],
            rows,
        ),
    ]

    if test := chi_square(counts[:-1]):
        finding = "are not independent" if test.p < 0.05 else "are not shown to depend on each other"
        figures = f"chi-square {test.statistic:.1f} with {test.degrees_of_freedom} degrees of freedom, {p_value(test)}"
        conclusion = [
            f"Intentions and turns {finding} ({figures}).",
            "The test takes one speaker's utterances as independent, so it is suggestive and no more.",
        ]
    else:
        conclusion = ["No chi-square test: it takes two intentions, and both holds and switches."]
    mark = stamp(pauses)
    notes = [
        f"Counted on {basis(pauses, f'{settings.unit}s')}. An end is a switch.",
        intervals_note(comparison.bootstrap.groups, comparison.resampled),
    ]
    plot = bars_plot("switches", "What follows each intention", "Followed by a switch (%)", switching, mark)
    return Report("Intentions and turns", conclusion, mark, notes, tables, [(plot, "Lines are 95% intervals.")])


def _listed(acts: Counter[str]) -> str:
    more = f" and {len(acts) - _MOST_ACTS} more" if len(acts) > _MOST_ACTS else ""
    return " ".join(act for act, _ in acts.most_common(_MOST_ACTS)) + more
