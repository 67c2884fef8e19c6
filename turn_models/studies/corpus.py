"""A study's dialogues, and the splits that all of its runs share."""

from dataclasses import dataclass, replace

from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.corpus.splits import Split, cross_validation, split_dialogues
from turn_models.runtime.errors import InputError
from turn_models.training.data import among, identifiers, read_corpus
from turn_models.training.settings import TrainSettings


@dataclass(frozen=True)
class StudyCorpus:
    settings: TrainSettings  # with the language filled in
    fitted: list[LabelledDialogue]  # from --corpus
    tested: list[LabelledDialogue]  # from --test_corpus, less what the corpus has too

    @classmethod
    def read(cls, settings: TrainSettings) -> "StudyCorpus":
        corpus = read_corpus(settings)
        settings = replace(settings, language=corpus.language)
        tested = []
        if settings.test_corpus:
            listed = read_corpus(settings, settings.test_corpus).dialogues
            seen = set(among(listed, set().union(*map(identifiers, corpus.dialogues))))
            tested = [dialogue for dialogue in listed if dialogue not in seen]
            if not tested:
                raise InputError("Every dialogue of --test_corpus is in --corpus too. Give it some that are not.")
        return cls(settings, corpus.dialogues, tested)

    @property
    def dialogues(self) -> list[LabelledDialogue]:
        return self.fitted + self.tested

    def splits(self, folds: int | None, validation_share: float = 0.25) -> list[Split]:
        """One for each fold, and a single one with no folds."""
        seed = self.settings.split_seed or 0
        if self.tested:
            return [replace(split_dialogues(self.fitted, seed, with_test=False), test=self.tested)]
        if folds:
            return cross_validation(self.fitted, folds, seed, validation_share)
        return [split_dialogues(self.fitted, seed)]
