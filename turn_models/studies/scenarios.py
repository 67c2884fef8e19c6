"""A model for each scenario against one for all of them: Lala's Tables 4 and 5 and Figure 5."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.corpus.splits import Split
from turn_models.evaluation.comparison import Comparison
from turn_models.evaluation.report.document import Report
from turn_models.evaluation.scored import Scored
from turn_models.evaluation.scoring import score_run
from turn_models.metrics.latency import Outcomes
from turn_models.metrics.operating import levels_for, timer_wait
from turn_models.runtime.errors import InputError
from turn_models.runtime.policy import WaitPolicy
from turn_models.studies.corpus import StudyCorpus
from turn_models.studies.runs import recipe, train_run
from turn_models.studies.scenario_report import Candidate, Scenario, scenario_report
from turn_models.studies.settings import StudySettings
from turn_models.training.heard_holds import heard_gaps_s
from turn_models.training.settings import TrainSettings

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Model:
    """One of a run's models, scored on all of the run's held-out dialogues."""

    name: str
    file: Path  # as `export` writes it, within the study's folder
    validation: Scored
    test: Scored | None


def run(settings: StudySettings, corpus: StudyCorpus) -> Report:
    names = sorted({dialogue.scenario for dialogue in corpus.dialogues})
    if len(names) < 2:
        raise InputError(
            "The scenario study needs two or more scenarios, and this corpus has one. "
            "Put each in a subfolder, or give them in the `scenario` column of a manifest."
        )
    [whole] = corpus.splits(None)
    flags, notes = _recipe(corpus, whole)
    combined = _train(flags, "combined", "combined", whole)
    scenarios = []
    for number, name in enumerate(names, 1):
        # Every model has the same test dialogues, since a scenario's split is cut out of the combined one.
        split = Split(*([each for each in part if each.scenario == name] for part in vars(whole).values()))
        stem = f"{number}-{re.sub(r'[^0-9A-Za-z_-]+', '_', name)[:40]}".rstrip("-_")
        obstacle = _obstacle(split, settings.min_scenario_dialogues)
        own = [] if obstacle else _train(flags, stem, "individual", split)
        scenarios.append(_judged(name, stem, split, obstacle, own, combined, flags))
    return scenario_report(scenarios, flags, notes)


def _recipe(corpus: StudyCorpus, split: Split) -> tuple[TrainSettings, list[str]]:
    """A fusion run gives all three of Lala's models. A corpus that lacks audio or words still gives one."""
    asked = corpus.settings.model
    problems = []
    for model in (asked, "linguistic", "acoustic") if asked == "fusion" else (asked,):
        try:
            flags = recipe(corpus, [split], model=model)
        except InputError as problem:
            problems.append(problem)
            continue
        if model == asked:
            return flags, []
        lacks = "audio for every dialogue" if model == "linguistic" else "words"
        _log.warning(note := f"The corpus lacks {lacks}, so only the {model} model is studied.")
        return flags, [note]
    raise problems[0]


def _obstacle(split: Split, fewest: int) -> str:
    """Why a scenario gets no model of its own; empty if it does."""
    if (count := sum(map(len, vars(split).values()))) < fewest:
        return f"it has {count} dialogue(s), and needs {fewest}"
    for part, dialogues in (("training", split.train), ("validation", split.validation)):
        if len(_classes(dialogues)) < 2:
            return f"its {part} part lacks holds or ends"
    return ""


def _classes(dialogues: Sequence[LabelledDialogue]) -> set[bool]:
    return {pause.is_end for dialogue in dialogues for pause in dialogue.pauses if pause.of_user}


def _train(flags: TrainSettings, stem: str, kind: str, split: Split) -> list[_Model]:
    trained = train_run(flags, stem, split)
    tests = score_run(trained, split.test) if _classes(split.test) else [None] * len(trained.heads)
    return [
        _Model(f"{kind} {head.name}", Path("runs", stem, f"{head.stem}.tflite"), validation, test)
        for head, validation, test in zip(trained.heads, score_run(trained, split.validation), tests, strict=True)
    ]


def _judged(
    name: str, stem: str, split: Split, obstacle: str, own: list[_Model], combined: list[_Model], flags: TrainSettings
) -> Scenario:
    """All that a choice rests on is worked out here, from validation pauses alone."""
    target, min_wait_s = flags.target_cut_in, flags.decision_delay_ms / 1000
    everywhere = combined[0].validation.pauses
    pauses = [pause for pause in everywhere if pause.dialogue.scenario == name]
    ends = sum(pause.is_end for pause in pauses)
    measurable = ends > 0 and (len(pauses) - ends) * target >= 1
    comparison = Comparison(pauses or everywhere, [target], min_wait_s)
    # With too few pauses of its own, a scenario takes the combined model that does best on all of them.
    fallback = comparison if measurable else Comparison(everywhere, [target], min_wait_s)
    heard = replace(comparison.outcomes, gap_s=heard_gaps_s(pauses)) if measurable else None

    def candidate(model: _Model) -> Candidate:
        if measurable or model in own:
            measured = comparison.measure(model.validation.on(pauses))
        else:
            measured = fallback.measure(model.validation)
        test = model.test and _within(replace(model.test, name=model.name), name)
        cut_in = _setting(model.validation.on(pauses), heard, target) if heard and model not in own else target
        return Candidate(model.name, model.file, float(measured.latency_s[target][0]), test, cut_in)

    timer = None
    if heard:
        timer = float(comparison.timer.latency_s[target][0]), timer_wait(heard, target, min_wait_s)
    return Scenario(name, stem, split, obstacle, list(map(candidate, own)), list(map(candidate, combined)), timer)


def _setting(validation: Scored, outcomes: Outcomes, target: float) -> float:
    """The boldest of a combined model's settings that meets the target in one scenario, or else its most cautious.

    They are named by their cut-in rates over all scenarios, and holds are far longer in some than in others.
    """
    [policy] = validation.policies
    assert isinstance(policy, WaitPolicy)
    [needed] = levels_for(policy, validation.scores, outcomes, [target])
    safe = [rate for rate, level in policy.operating_points if level >= needed]
    return max(safe, default=policy.operating_points[0][0])


def _within(scored: Scored, scenario: str) -> Scored | None:
    """None unless it has both holds and ends there, without which there is no curve."""
    keep = np.array([pause.dialogue.scenario == scenario for pause in scored.pauses])
    within = scored.select(keep) if keep.any() else None
    return within if within and len({pause.is_end for pause in within.pauses}) == 2 else None
