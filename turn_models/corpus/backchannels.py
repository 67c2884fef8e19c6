"""Telling a listener's backchannel, and a question that asks for more than one, from the words alone."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

from turn_models.corpus.readers.documents import read_text
from turn_models.runtime import replies
from turn_models.runtime.errors import InputError

_DATA = Path(__file__).parent.parent / "data"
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
        words = replies.backchannels_in(_entries(path)) if path else replies.listed_backchannels(language)
        if path and not words:
            raise InputError(f"{path} holds no backchannels. Write one word or phrase a line.")
        if language and not words:
            _log.info("No backchannel list for %r, so timing finds them. --backchannels gives one.", language)
        return cls(words, question)

    def is_backchannel(self, text: str) -> bool:
        return replies.is_backchannel(text, self.backchannels)

    def is_question(self, text: str) -> bool:
        if self.question is None:
            return False
        return bool(self.question.search(text if text.isascii() else text.replace(" ", "")))


def _entries(path: Path) -> list[str]:
    lines = read_text(path).splitlines()
    return [line.strip() for line in lines if line.strip() and not line.startswith("#")]
