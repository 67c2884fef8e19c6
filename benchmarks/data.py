"""The real data that the benchmarks read."""

from functools import cache
from pathlib import Path

from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@cache
def dialogues(name: str) -> list[LabelledDialogue]:
    return load_corpus(CorpusSettings(corpus=str(DATA / name))).dialogues
