"""Telling a listener's backchannel, and a question that asks for more than one, from the words alone."""

import logging
import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from turn_models.corpus.readers.documents import read_text
from turn_models.runtime.errors import InputError

_DATA = Path(__file__).parent.parent / "data"
_LONGEST_CHARACTERS = 40
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WordList:
    backchannels: frozenset[str] = frozenset()
    question: re.Pattern[str] | None = None

    @classmethod
    def load(cls, language: str, path: Path | None = None) -> "WordList":
        """The language's own list, or the user's in its place."""
        cues = _DATA / "questions" / f"{language}.txt"
        question = re.compile("|".join(_entries(cues))) if cues.is_file() else None
        if path is None:
            path = _DATA / "backchannels" / f"{language}.txt"
            if not path.is_file():
                if language:
                    _log.info("No backchannel list for %r, so timing finds them. --backchannels gives one.", language)
                return cls()
        words = frozenset(filter(None, map(_letters, _entries(path))))
        if not words:
            raise InputError(f"{path} holds no backchannels. Write one word or phrase a line.")
        return cls(words, question)

    def is_backchannel(self, text: str) -> bool:
        """Whether the text is a chain of listed entries, however a recognizer spaced it."""
        return _is_chain(text, self.backchannels)

    def is_question(self, text: str) -> bool:
        if self.question is None:
            return False
        return bool(self.question.search(text if text.isascii() else text.replace(" ", "")))


@lru_cache(maxsize=4096)
def _is_chain(text: str, entries: frozenset[str]) -> bool:
    letters = _letters(text)
    if not 0 < len(letters) <= _LONGEST_CHARACTERS:
        return False
    boundaries = [0]
    for stop in range(1, len(letters) + 1):
        for start in boundaries:
            if letters[start:stop] in entries:
                boundaries.append(stop)
                break
    return boundaries[-1] == len(letters)


def _letters(text: str) -> str:
    return re.sub(r"[\W_ー]+", "", unicodedata.normalize("NFKC", text).casefold())


def _entries(path: Path) -> list[str]:
    lines = read_text(path).splitlines()
    return [line.strip() for line in lines if line.strip() and not line.startswith("#")]
