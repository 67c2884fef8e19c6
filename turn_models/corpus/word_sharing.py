"""Sharing an utterance's words among the stretches of speech that the VAD found in it."""

from bisect import bisect_right
from dataclasses import replace
from itertools import accumulate

from turn_models.corpus.dialogue import Segment
from turn_models.runtime.text import detect_language, tokenize

_WORD_LETTERS = 1.0  # a word takes as long as its letters and this many more
_LENGTHENING_S = 0.25  # the last word before a pause is drawn out by about this much
_CAUTION = 0.45  # seconds per root second of speech by which a word must be expected to end before a pause


def share_words(utterance: Segment, stretches: list[tuple[float, float]]) -> list[Segment]:
    """A segment for each stretch, with at least one word, since an empty text would give a hold away.

    Words are placed by their length. In doubt a word goes to the later stretch, so that no model reads ahead.
    """
    words = tokenize(utterance.text, detect_language([utterance.text])) if len(stretches) > 1 else []
    if len(stretches) == 1 or not words:
        return [replace(utterance, start_s=start_s, end_s=end_s) for start_s, end_s in stretches]
    stretches = _bridged(stretches, len(words))
    spoken_s = list(accumulate(max(end_s - start_s - _LENGTHENING_S, 0.05) for start_s, end_s in stretches))
    letters = list(accumulate(map(_length, words)))
    segments, first = [], 0
    for index, ((start_s, end_s), so_far_s) in enumerate(zip(stretches, spoken_s, strict=True)):
        share = so_far_s / spoken_s[-1]
        # The estimate is surest near either end of the utterance.
        doubt_s = _CAUTION * (so_far_s * (1 - share)) ** 0.5
        stop = bisect_right(letters, (share - doubt_s / spoken_s[-1]) * letters[-1])
        stop = min(max(stop, first + 1), len(words) - (len(stretches) - 1 - index))
        segments.append(replace(utterance, start_s=start_s, end_s=end_s, text=" ".join(words[first:stop])))
        first = stop
    return segments


def _length(word: str) -> float:
    # A Chinese character is about two morae, and a digit a whole word.
    return _WORD_LETTERS + sum(4 if letter.isdigit() else 2 if letter >= "\u3400" else 1 for letter in word)


def _bridged(stretches: list[tuple[float, float]], most: int) -> list[tuple[float, float]]:
    """At most `most` stretches, parted at the longest silences."""
    by_silence = sorted(range(1, len(stretches)), key=lambda index: stretches[index - 1][1] - stretches[index][0])
    cuts = sorted(by_silence[: most - 1])
    return [(stretches[a][0], stretches[b - 1][1]) for a, b in zip([0, *cuts], [*cuts, len(stretches)], strict=True)]
