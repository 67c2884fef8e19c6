"""The flags of `study`: those of `train`, which shape every run, and those that say which runs there are."""

from dataclasses import dataclass, fields, replace
from typing import Any

from turn_models.corpus.settings import CorpusSettings
from turn_models.options import REQUIRED, declared, option
from turn_models.runtime.errors import InputError
from turn_models.training.settings import TrainSettings

STUDIES = ("scenarios", "compare", "hypotheses", "intentions", "multitask")  # each is a module of this package
METHODS = {"forest": "Forest", "lstm": "LSTM", "mt_lstm": "MT-LSTM"}
# Runs that differ in one of these are not scored on the same pauses by the same rule.
_SHARED = {field.name for field in fields(CorpusSettings)} | {
    *("overwrite", "test_corpus", "split_seed", "folds", "unit", "target_cut_in", "decision_delay_ms")
}
_TRUTH = {"true": True, "false": False}


@dataclass(frozen=True, kw_only=True)
class StudySettings(TrainSettings):
    study: str = option(REQUIRED, "The experiment. The flagfiles in configs/ set it.", choices=STUDIES)
    vary: str | None = option(None, "For `compare`: the flag that differs between the runs, such as window_ms.")
    variants: tuple[str, ...] = option((), "For `compare`: its values. The others are compared with the first.")
    min_scenario_dialogues: int = option(
        5, "For `scenarios`: a scenario with fewer joins only the combined model.", low=3, high=100_000
    )
    methods: tuple[str, ...] = option(tuple(METHODS), "For `multitask`: the rows of Aldeneh's Table 3.")
    grid_layers: tuple[str, ...] = option(("1", "2"), "For `multitask`: the depths to try, unless --layers is given.")
    grid_units: tuple[str, ...] = option(
        ("32", "64", "128"), "For `multitask`: the widths to try, unless --units is given."
    )
    ensemble: int = option(3, "For `multitask`: how many seeds are averaged.", low=1, high=100)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.source_run:
            raise InputError("A study does not fine-tune a run. Leave --init_from out, or use `train`.")
        if not self.methods or set(self.methods) - set(METHODS):
            raise InputError(f"--methods={','.join(self.methods)} is not known. List any of: {', '.join(METHODS)}.")
        if self.study == "compare":
            self.changes()
        elif self.vary or self.variants:
            raise InputError(f"--vary and --variants belong to --study=compare, not {self.study}. Leave them out.")
        if self.study == "hypotheses" and not self.hypotheses:
            raise InputError("This study needs --hypotheses, a folder of NAME.hypotheses.jsonl files.")
        if self.study == "scenarios" and self.folds:
            raise InputError("The scenario study picks models to deploy, so it has one split. Leave --folds out.")
        if self.study == "multitask" and self.intention_weight == 0:
            raise InputError("--intention_weight=0 makes both LSTMs the same. For one alone, give --methods=lstm.")
        self.grid()

    @property
    def training(self) -> TrainSettings:
        """What the study's runs share. A run's own seed does not move the split."""
        shared = TrainSettings(**{field.name: getattr(self, field.name) for field in fields(TrainSettings)})
        return replace(shared, split_seed=self.seed if self.split_seed is None else self.split_seed)

    def changes(self) -> dict[str, dict[str, Any]]:
        """The flag that each variant sets, by the variant's name."""
        kinds = {field.name: kind for field, kind in declared(TrainSettings) if kind in (str, int, float, bool)}
        if not self.vary or self.vary not in kinds.keys() - _SHARED:
            raise InputError(f"--vary must name one of: {', '.join(sorted(kinds.keys() - _SHARED))}.")
        values = self._parsed("variants", self.vary, kinds[self.vary])
        if len(values) < 2:
            raise InputError(f"--variants needs two or more values of --{self.vary}, with commas between them.")
        names = (f"{value:g}" if isinstance(value, float) else str(value).lower() for value in values)
        return {f"{self.vary}={name}": {self.vary: value} for name, value in zip(names, values, strict=True)}

    def grid(self) -> list[tuple[int, int]]:
        """Layers and units, the smallest network first."""
        depths = [self.layers] if self.layers else self._parsed("grid_layers", "layers", int)
        widths = [self.units] if self.units else self._parsed("grid_units", "units", int)
        if not depths or not widths:
            raise InputError("--grid_layers and --grid_units each need a value, such as 1,2 and 32,64.")
        return sorted((layers, units) for layers in depths for units in widths)

    def _parsed(self, listing: str, flag: str, kind: type) -> list[Any]:
        values: list[Any] = []
        for text in getattr(self, listing):
            try:
                values.append(_TRUTH[text.lower()] if kind is bool else kind(text))
            except (KeyError, ValueError):
                wanted = {bool: "true or false", int: "whole numbers"}.get(kind, "numbers")
                raise InputError(f"--{listing} has {text!r}, and --{flag} takes {wanted}.") from None
            replace(self.training, **{flag: values[-1]})  # checks the range and the choices
        return list(dict.fromkeys(values))
