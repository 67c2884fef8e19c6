"""Words as hashed pieces. No tokenizer or vocabulary is needed, and a word that is spelled oddly keeps most of them."""

import math
import re
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice

import numpy as np

from turn_models.runtime.inputs.text import is_spaced, normalize
from turn_models.runtime.inputs.timing import Context, Speech

UNITS = 14  # words, or characters in a script with no spaces
PIECES = 3  # of each unit
FACT_ROWS = 2  # after the units: how the speech began, how long it was, and how many digits have been said
NOTHING, FIRST_PIECE = 0, 19  # ids. Training puts those between them in the place of misheard pieces
BUCKETS = 12_288
_MOST_CHARACTERS = 2000
_USER, _ROBOT, _PAUSE = "<user>", "<robot>", "<pause>"

_DIGITS = dict(
    zip("zero one two three four five six seven eight nine".split(), "0123456789", strict=True)  # noqa: SIM905
) | dict(zip("〇一二三四五六七八九", "0123456789", strict=True))
_TEENS = re.compile(r"ten|eleven|twelve|\w+teen")
_TENS = re.compile(r"(twen|thir|for|fif|six|seven|eigh|nine)ty")
_AS_ONE_DIGIT = ("oh", "o", "double")
_BETWEEN_DIGITS = (_PAUSE, "um", "uh", "er", "erm", "dash", "の", "ー", "え", "っ", "と")


@lru_cache(maxsize=4096)
def units(text: str, language: str) -> tuple[str, ...]:
    """Each digit is a unit, since one recognizer writes 555 and another five five five."""
    plain = normalize(text[-_MOST_CHARACTERS:])
    if is_spaced(language):
        return tuple(re.findall(r"\d|[^\d ]+", plain))
    return tuple(re.findall(r"[a-z']+|.", plain.replace(" ", "")))


def pieces(speech: Speech, context: Context, language: str) -> np.ndarray:
    """int32[UNITS + FACT_ROWS, PIECES] The turn's last units, newest first. All is NOTHING where no word is known."""
    own, earlier = units(speech.text, language), context.turn_before(speech)
    if not own and not any(units(text, language) for text in earlier):
        return np.zeros((UNITS + FACT_ROWS, PIECES), np.int32)
    said = islice(_backwards([*earlier, speech.text], speech.by_user, language), 3 * UNITS)
    newest, spaced = list(islice(said, UNITS + 2)), is_spaced(language)
    if spaced:
        rows = list(map(_word_pieces, newest[:UNITS]))
    else:
        rows = [_character_pieces(*reversed(newest[at : at + 3])) for at in range(min(len(newest), UNITS))]
    rows += [(NOTHING,) * PIECES] * (UNITS - len(rows))
    slowness = (
        min(int(4 * math.sqrt(8 * max(speech.duration_s, 0) / sum(map(len, own)))), 9) if own and speech.by_user else 0
    )
    facts = (
        *(
            f"first {' '.join(own[:1])}",
            f"opening {' '.join(own[: 2 if spaced else 3])}",
            f"units {int(2 * math.log2(1 + len(own)))}",
        ),
        *(f"digits {_digits_at_end(chain(newest, said))}", f"slowness {slowness}", f"by user {speech.by_user}"),
    )
    return np.fromiter(chain(*rows, map(_id, facts)), np.int32).reshape(-1, PIECES)


def _backwards(texts: list[str], by_user: bool, language: str) -> Iterator[str]:
    """The units of a turn's IPUs, newest first. Older ones are split only if they are asked for."""
    for number, text in enumerate(reversed(texts)):
        if number:
            yield _PAUSE
        for unit in reversed(units(text, language)):
            yield _DIGITS.get(unit, unit)
    yield _USER if by_user else _ROBOT


def _digits_at_end(backwards: Iterable[str]) -> int:
    """How far a number has got, across pauses and fillers."""
    count, later = 0, ""
    for unit in backwards:
        if unit.isdecimal() or (count and unit in _AS_ONE_DIGIT):
            count += 1
        elif _TEENS.fullmatch(unit):
            count += 2
        elif _TENS.fullmatch(unit):
            count += 1 if later.isdecimal() and later != "0" else 2
        elif unit not in _BETWEEN_DIGITS:
            break
        later = unit
    return min(count, 17)


@lru_cache(maxsize=8192)
def _word_pieces(word: str) -> tuple[int, ...]:
    """The word, its ending and its beginning."""
    return _id(word), _id("-digit" if word.isdecimal() else f"-{word[-3:]}"), _id(f"{word[:4]}-")


@lru_cache(maxsize=8192)
def _character_pieces(*characters: str) -> tuple[int, ...]:
    """The last character, alone and with one and two before it."""
    alike = ["0" if character.isdecimal() else character for character in characters]
    return _id(characters[-1]), _id(f"2 {' '.join(alike[-2:])}"), _id(f"3 {' '.join(alike)}")


@lru_cache(maxsize=4096)
def _id(piece: str) -> int:
    return FIRST_PIECE + zlib.crc32(piece.encode()) % (BUCKETS - FIRST_PIECE)
