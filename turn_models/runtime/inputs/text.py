"""The one normalizer and tokenizer, so that a model reads the same tokens in training and on the robot."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import islice
from typing import Any

# The first word of a letter's Unicode name, to the commonest language in that script.
_LANGUAGES = {
    "HIRAGANA": "ja",
    "KATAKANA": "ja",
    "CJK": "zh",
    "HANGUL": "ko",
    "THAI": "th",
    "LAO": "lo",
    "KHMER": "km",
    "MYANMAR": "my",
    "TIBETAN": "bo",
    "CYRILLIC": "ru",
    "GREEK": "el",
    "ARABIC": "ar",
    "HEBREW": "he",
    "DEVANAGARI": "hi",
    "BENGALI": "bn",
    "TAMIL": "ta",
}
_UNSPACED = {"zh", "yue", "th", "lo", "km", "my", "bo"}
_OUTER_APOSTROPHE = re.compile(r"(?<![^ '])'|'(?![^ '])")
_SAMPLED_TEXTS = 20_000


class _Characters(dict[int, str]):
    """A table for str.translate that fills itself: letters, marks and digits stay, and the rest parts words."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if character in "'’ʼ":
            character = "'"
        elif category == "Cf" or 0xFE00 <= code <= 0xFE0F:  # soft hyphens, joiners, variation selectors
            character = ""
        elif category[0] not in "LMN":
            character = " "
        self[code] = character
        return character


_CHARACTERS = _Characters()


def normalize(text: str) -> str:
    """Lower-case words with one space between them: no punctuation, symbols or full-width forms."""
    plain = unicodedata.normalize("NFKC", text).casefold().translate(_CHARACTERS)
    return unicodedata.normalize("NFKC", " ".join(_OUTER_APOSTROPHE.sub(" ", plain).split()))


def detect_language(texts: Iterable[str]) -> str:
    """The language that the script suggests. Latin script, and no text at all, give "en"."""
    letters: Counter[str] = Counter()
    for character, count in Counter(normalize(" ".join(islice(filter(None, texts), _SAMPLED_TEXTS)))).items():
        if character.isalpha():
            language = _LANGUAGES.get(unicodedata.name(character, "").partition(" ")[0], "en")
            # One of these characters says as much as about three letters.
            letters[language] += count * (3 if language in ("ja", "zh", "ko") else 1)
    if letters["ja"] > letters["zh"] / 10:
        letters["ja"] += letters.pop("zh", 0)
    return max(sorted(+letters), key=letters.__getitem__, default="en")


def base_language(language: str) -> str:
    """`ja` for `ja-JP`."""
    return language.lower().replace("_", "-").partition("-")[0]


@lru_cache
def is_spaced(language: str) -> bool:
    return base_language(language) not in ("ja", *_UNSPACED)


def tokenize(text: str, language: str) -> list[str]:
    """Words, or characters in a script with no spaces. In those and in Japanese, spacing changes no token."""
    words = normalize(text).split()
    language = base_language(language)
    if language == "ja":
        return list(_japanese_words("".join(words))) if words else []
    if language in _UNSPACED:
        return re.findall(r"[a-z0-9']+|.", "".join(words))
    return words


@lru_cache(maxsize=1024)
def _japanese_words(text: str) -> tuple[str, ...]:
    return tuple(_nagisa().wakati(text))


@cache
def _nagisa() -> Any:
    """It takes seconds and 190 MB, which other languages should not pay, and would switch on the host's logging."""
    root = logging.getLogger()
    handlers, level = list(root.handlers), root.level
    import nagisa

    root.handlers = handlers
    root.setLevel(level)
    return nagisa
