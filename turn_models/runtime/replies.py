"""What a listener's few words mean: go on, or stop."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from turn_models.runtime.inputs.text import base_language, is_spaced, normalize

_LISTS = Path(__file__).parent / "backchannels"
_LONGEST_CHARACTERS = 40
_MOST_UNLISTED = {True: 2, False: 5}  # words, or characters, of a backchannel in a language that has no list
_FILLERS = frozenset(("uh", "um", "er", "erm", "ehm", "eh", "え", "えと", "えっと", "あの", "ん"))
_AGREEMENTS = frozenset(("aye", "thatsright", "thatstrue"))  # in a corpus, these are left to its own tags
_YES = re.compile(r"\b(?:yes|yeah|yep|yup|sure)\b")
_YES_OR_NO_QUESTION = re.compile(
    r"(?:^|[.!?,] )(?:(?:and|but|so|now|well|okay|right) )*"
    r"(?:do|does|did|have|has|am|are|is|was|were|can|could|may|shall|should|will|would) "
    r"(?:you|your|i|we|it|that|this|there|they)\b[^.!?]*",
    re.IGNORECASE,
)
_PLAIN_ANSWERS = re.compile(
    r"\b(?:stop|wait|hold on|hang on|no|yes)\b|待って|まって|ストップ|やめて|止めて|違う|いいえ"
)


@cache
def listed_backchannels(language: str) -> frozenset[str]:
    """Empty for a language that has no list."""
    paths = [path for path in _LISTS.iterdir() if path.stem == base_language(language)]
    return backchannels_in(line for path in paths for line in path.read_text("utf-8").splitlines())


def backchannels_in(lines: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(None, (_letters(line) for line in lines if not line.startswith("#"))))


def is_backchannel(text: str, entries: frozenset[str]) -> bool:
    """Whether the text is a chain of the entries, however a recognizer spaced it."""
    return bool(_letters(text)) and "" in _rests(text, entries)


def takes_turn(text: str, language: str, finished: bool) -> bool:
    """Whether these words are more than a backchannel or a filler. Unless `finished`, they may yet become one."""
    if not (entries := listed_backchannels(language)):
        spaced = is_spaced(language)
        return len(text.split() if spaced else _letters(text)) > _MOST_UNLISTED[spaced]
    rests = _rests(text, entries | _FILLERS | _AGREEMENTS)
    return not any(not rest or (not finished and any(each.startswith(rest) for each in entries)) for rest in rests)


def says_yes(text: str) -> bool:
    return bool(_YES.search(normalize(text)))


def yes_or_no_questions(text: str) -> list[tuple[int, int]]:
    """Where each begins and ends. They are known in English alone: in Japanese, はい within a question only listens."""
    return [found.span() for found in _YES_OR_NO_QUESTION.finditer(text)]


def question_ends(text: str) -> list[int]:
    return [found.end() for found in re.finditer(r"[?？؟]+", text)]


def plainly_not_echo(text: str, robot_text: str) -> bool:
    """A recognizer garbles the robot's echo, so only a plain answer or order that the robot did not say counts."""
    heard, robots = (set(_PLAIN_ANSWERS.findall(normalize(each))) for each in (text, robot_text))
    return bool(robot_text and heard - robots)


def resembles(text: str, robot_text: str) -> bool:
    """Whether it could be a garbled echo: a third of its runs of three letters are the robot's."""
    letters, robots = _letters(text), _letters(robot_text)
    shared = [letters[at : at + 3] in robots for at in range(len(letters) - 2)]
    return not robots or 3 * sum(shared) >= len(shared)


@lru_cache(maxsize=4096)
def _rests(text: str, entries: frozenset[str]) -> tuple[str, ...]:
    """What is left after each chain of entries with which the text begins."""
    letters, boundaries = _letters(text), [0]
    for stop in range(1, len(letters) + 1 if len(letters) <= _LONGEST_CHARACTERS else 0):
        if any(letters[start:stop] in entries for start in boundaries):
            boundaries.append(stop)
    return tuple(letters[boundary:] for boundary in boundaries)


@lru_cache(maxsize=4096)
def _letters(text: str) -> str:
    return re.sub(r"[\W_ー]+", "", unicodedata.normalize("NFKC", text).casefold())
