"""Which model to deploy in each scenario, and what the test pauses say of that choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.corpus.splits import Split
from turn_models.evaluation.comparison import Comparison, Measured, OperatingPoint
from turn_models.evaluation.report.document import Report
from turn_models.evaluation.report.tables import COUNT, MS, MS_GAIN, PERCENT, SCORE, TEXT, Cell, Table, percent
from turn_models.evaluation.report.wording import rate_columns, sooner, stamp
from turn_models.evaluation.scored import Scored
from turn_models.metrics.latency import TABLE_RATES
from turn_models.metrics.plots import Line, curves_plot
from turn_models.runtime.policy import WaitPolicy
from turn_models.studies.runs import about_words, is_upper_bound
from turn_models.training.settings import TrainSettings

_FEW_CUT_INS = 10


@dataclass(frozen=True)
class Candidate:
    name: str
    file: Path
    validation_latency_s: float  # at the target cut-in rate; infinite where that is not reached
    test: Scored | None
    cut_in: float  # what to ask the detector for, so that it meets the target in this scenario


@dataclass(frozen=True)
class Scenario:
    name: str
    stem: str  # of its files
    split: Split
    obstacle: str  # why it has no model of its own
    individual: list[Candidate]
    combined: list[Candidate]
    timer: tuple[float, float] | None  # latency and safe wait on validation; None with too few pauses to choose by

    @property
    def deployed(self) -> Candidate | None:
        """None for the timer. A tie goes to the combined model, as one file then serves more scenarios."""
        if not self.timer:
            return _best(self.combined)
        best = _best([*self.combined, *self.individual])
        return best if best.validation_latency_s < self.timer[0] else None

    @property
    def finalists(self) -> list[Candidate]:
        """The best individual model, if there is one, and the best combined one."""
        return [_best(each) for each in (self.individual, self.combined) if each]


def _best(candidates: Sequence[Candidate]) -> Candidate:
    return min(candidates, key=lambda each: each.validation_latency_s)


class _Tested:
    """A scenario's models on its test pauses."""

    def __init__(self, scenario: Scenario, rates: Sequence[float]) -> None:
        self.scenario = scenario
        self.scored = {each.name: each.test for each in (*scenario.individual, *scenario.combined) if each.test}
        first = next(iter(self.scored.values()))
        self.pauses = first.pauses
        self.comparison = Comparison(first.pauses, rates, first.min_wait_s)
        self.measured = {name: self.comparison.measure(scored) for name, scored in self.scored.items()}
        self.finalists = [self.measured[each.name] for each in scenario.finalists]

    def latencies(self, measured: Measured) -> list[Cell]:
        return [self.scenario.name, measured.name, *self.comparison.latencies(measured).values()]

    def gain(self, name: str, measured: Measured, over: Measured) -> list[Cell]:
        return [self.scenario.name, name, *self.comparison.gain(measured, over).sooner_s.values()]

    def clause(self, name: str, other: str, measured: Measured, over: Measured, rate: float) -> str:
        return sooner(name, other, self.comparison.gain(measured, over).sooner_s[rate])

    def in_use(self) -> OperatingPoint:
        if chosen := self.scenario.deployed:
            scored = self.scored[chosen.name]
            [policy] = scored.policies
            assert isinstance(policy, WaitPolicy)
            policy = policy.set_to(chosen.cut_in)
            return self.comparison.operating_point(policy.waits(scored.scores))
        assert self.scenario.timer
        return self.comparison.operating_point(np.full(len(self.pauses), self.scenario.timer[1]))


def scenario_report(scenarios: Sequence[Scenario], flags: TrainSettings, notes: list[str]) -> Report:
    target = flags.target_cut_in
    rates = sorted({*TABLE_RATES, target}, reverse=True)
    tested = {each.name: _Tested(each, rates) for each in scenarios if each.combined[0].test}
    dialogues = [dialogue for each in scenarios for part in vars(each.split).values() for dialogue in part]
    mark = stamp([pause for dialogue in dialogues for pause in dialogue.pauses], is_upper_bound(flags))

    choices = "; ".join(f"{_choice(each)} in {each.name}" for each in scenarios)
    conclusion = [f"Deploy {choices}."]
    conclusion += [_evidence(each, tested.get(each.name), target) for each in scenarios]
    notes = [
        f"Models are chosen by their validation latency at {percent(target)} cut-ins.",
        *notes,
        *about_words(flags),
    ]
    notes += [f"{each.name} joins only the combined model: {each.obstacle}." for each in scenarios if each.obstacle]
    notes += [
        "Brackets are 95% intervals from a paired bootstrap over each scenario's test dialogues or groups of speakers.",
        "To get a model's file, run `turn-models export` on its folder under runs/.",
    ]
    panels = {
        name: [Line("Timer", each.comparison.timer.curve, baseline=True)]
        + [Line(measured.name, measured.curve) for measured in reversed(each.finalists)]
        for name, each in tested.items()
    }
    caption = "Lala's Figure 5, with each kind's best model as chosen on validation. Lower and further left is better."
    return Report(
        "Individual against combined models",
        conclusion,
        mark,
        notes,
        [*_test_tables(list(tested.values()), rates), *_choice_tables(scenarios, tested, target)],
        [(curves_plot("figure5", panels, target, mark), caption)] if panels else [],
        {
            f"events/{each.scenario.stem}-{name.replace(' ', '-')}": scored
            for each in tested.values()
            for name, scored in each.scored.items()
        },
    )


def _holds(dialogues: Sequence[LabelledDialogue]) -> int:
    return sum(pause.of_user and not pause.is_end for dialogue in dialogues for pause in dialogue.pauses)


def _choice(scenario: Scenario) -> str:
    if scenario.deployed:
        return scenario.deployed.name
    assert scenario.timer
    return f"a timer of {MS.number(scenario.timer[1])} ms"


def _evidence(scenario: Scenario, tested: _Tested | None, target: float) -> str:
    chosen = scenario.deployed
    if not chosen:
        opening = f"In {scenario.name}, no model beat the timer on validation, so keep {_choice(scenario)}."
    else:
        why = "" if scenario.timer else " Its own validation pauses are too few, so those of all scenarios decided."
        opening = (
            f"In {scenario.name}, deploy {chosen.name} ({chosen.file.as_posix()}, --cut_in={chosen.cut_in:g}).{why}"
        )
    if scenario.timer and (holds := _holds(scenario.split.validation)) * target < _FEW_CUT_INS:
        opening += f" That choice rests on only {holds} validation holds."
    if not tested or _holds(scenario.split.test) * target < 1:
        return f"{opening} Its test pauses are too few to check that on."
    best = tested.measured[(chosen or _best(scenario.finalists)).name]
    clauses = [tested.clause(best.name, "the best timer", best, tested.comparison.timer, target)]
    if scenario.individual:
        own, combined = tested.finalists
        clauses.append(tested.clause(combined.name, own.name, combined, own, target))
    return f"{opening} On the test pauses, {'; '.join(clauses)}."


def _test_tables(tested: Sequence[_Tested], rates: Sequence[float]) -> list[Table]:
    table4, table5, gains = [], [], []
    for each in tested:
        timer = each.comparison.timer
        table4 += [each.latencies(measured) for measured in (timer, *each.measured.values())]
        gains += [each.gain(name, measured, timer) for name, measured in each.measured.items()]
        if each.scenario.individual:
            own, combined = each.finalists
            table5 += [each.latencies(own), each.latencies(combined), each.gain("Improvement", combined, own)]
    names = [("Scenario", TEXT), ("Model", TEXT)]
    return [
        Table(
            "table4",
            "Mean latency in ms at each cut-in rate (Lala's Table 4, with the combined models added)",
            [*names, *rate_columns(rates, MS)],
            table4,
            "Every row is read off its own curve over the scenario's test pauses. N/A: no setting has so few cut-ins.",
        ),
        Table(
            "table5",
            "The best individual against the best combined model, in ms (Lala's Table 5)",
            [*names, *rate_columns(rates, MS)],
            table5,
            "Both were chosen on validation. A positive improvement favours the combined model.",
        ),
        Table(
            "sooner_than_timer",
            "Sooner than the scenario's best timer, in ms",
            [*names, *rate_columns(rates, MS_GAIN)],
            gains,
            "A difference counts only where its interval excludes zero.",
        ),
    ]


def _choice_tables(scenarios: Sequence[Scenario], tested: dict[str, _Tested], target: float) -> list[Table]:
    sizes: list[list[Cell]] = []
    validation: list[list[Cell]] = []
    deployment: list[list[Cell]] = []
    for each in scenarios:
        parts = vars(each.split).values()
        sizes.append([each.name, *map(len, parts), _holds(each.split.validation), _holds(each.split.test)])
        if each.timer:
            validation.append([each.name, "Timer", each.timer[0]])
            validation += [[each.name, c.name, c.validation_latency_s] for c in (*each.individual, *each.combined)]
        point = tested[each.name].in_use() if each.name in tested else None
        use: list[Cell] = [each.deployed.file.as_posix(), each.deployed.cut_in] if each.deployed else ["", ""]
        gave: list[Cell] = [point.cut_in, point.mean_latency_s] if point else [None, None]
        deployment.append([each.name, _choice(each), *use, *gave])
    counts = ("Training", "Validation", "Test", "Validation holds", "Test holds")
    return [
        Table("dialogues", "Dialogues in each part", [("Scenario", TEXT), *((name, COUNT) for name in counts)], sizes),
        Table(
            "validation",
            f"What the choice rests on: validation latency at {percent(target)} cut-ins",
            [("Scenario", TEXT), ("Model", TEXT), ("Latency (ms)", MS)],
            validation,
        ),
        Table(
            "deployment",
            "What to deploy, and what it gave on the test pauses",
            [
                *((name, TEXT) for name in ("Scenario", "Model", "File")),
                ("cut_in", SCORE),
                ("Cut-ins (%)", PERCENT),
                ("Mean latency (ms)", MS),
            ],
            deployment,
            f"Give cut_in to the detector. It is chosen for {percent(target)} cut-ins on the scenario's own "
            "validation pauses. A combined model's number differs, as it names the rate over all scenarios.",
        ),
    ]
