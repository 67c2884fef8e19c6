"""TalkBank's CHAT, with times in bullets."""

import re
from collections.abc import Iterator

from turn_models.corpus.readers.annotation import UNTIMED, Annotation, NoDialogueError, Source
from turn_models.corpus.readers.conventions import clean, without_chat_codes
from turn_models.corpus.readers.spans import Written, with_times_shared_out
from turn_models.runtime.errors import InputError

_BULLET = re.compile(r"[\x15•](?:%\w+:\"[^\"]*\"_)?(\d{1,12})_(\d{1,12})-?[\x15•]")
_TIER = re.compile(r"([*%])([^\s:]+) ?:(.*)", re.S)


def read(source: Source) -> list[Annotation]:
    text = source.text()
    annotation = Annotation(source.path)
    if media := re.search(r"(?m)^@Media:\s*([^,\n]+)", text):
        annotation.media[f"{media[1].strip()}.wav"] = 0.0
    written: list[Written] = []
    for number, speaker, main, words in _utterances(text, source):
        pieces = _pieces(main)
        if _BULLET.search(words):
            pieces = _timed_words(words, [piece for piece in pieces if piece[0] is not None])
        for start_s, end_s, said in pieces:
            if start_s is not None and end_s is not None:
                annotation.add(number, speaker, start_s, end_s, said, utterance=str(number))
        written += pieces
    annotation.leave_out_untimed(written)
    if not annotation.segments and annotation.left_out[UNTIMED]:
        raise NoDialogueError(f"{source.path}: no utterance has a time bullet; link the transcript to its media")
    return [annotation]


def _utterances(text: str, source: Source) -> Iterator[tuple[int, str, str, str]]:
    """The line, the speaker, the main tier and the %wor tier of each."""
    utterance, number = None, 1
    for entry in re.split(r"\n(?=[*%@]|[ \t]+\*\w+:)", text):
        tier = _TIER.match(entry.lstrip())
        if tier and tier[1] == "*":
            if utterance:
                yield utterance
            utterance = number, tier[2], tier[3], ""
        elif tier and utterance and tier[2] in ("wor", "xwor"):
            utterance = *utterance[:3], tier[3]
        elif entry.startswith("*"):
            raise InputError(f"{source.path}, line {number}: expected *SPEAKER: and the words. Check it with CLAN.")
        number += entry.count("\n") + 1
    if utterance:
        yield utterance


def _pieces(tier: str) -> list[Written]:
    """Each bullet times the words before it. Words after the last have no times."""
    parts = _BULLET.split(" ".join(tier.split()))
    timed = zip(parts[::3], parts[1::3], parts[2::3], strict=False)
    pieces: list[Written] = [(int(start) / 1000, int(end) / 1000, without_chat_codes(s)) for s, start, end in timed]
    if clean(rest := without_chat_codes(parts[-1])) or not pieces:
        pieces.append((None, None, rest))
    return pieces


def _timed_words(tier: str, main: list[Written]) -> list[Written]:
    """On %wor a bullet times one word. The aligner gives none to a word that it could not place."""
    words: list[Written] = []
    for start_s, end_s, said in _pieces(tier):
        *before, last = said.split()
        if start_s is not None and clean(last) and clean(" ".join(before) or "."):
            words.append((None, None, " ".join(before)))
            said = last
        words.append((start_s, end_s, said))
    return with_times_shared_out(words, main[0][0] if main else None, main[-1][1] if main else None)
