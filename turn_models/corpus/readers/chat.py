"""TalkBank's CHAT, with times in bullets."""

import re

from turn_models.corpus.readers.annotation import NON_SPEECH, UNTIMED, Annotation, NoDialogueError, Source
from turn_models.corpus.readers.conventions import clean, without_chat_codes
from turn_models.runtime.errors import InputError

_BULLET = re.compile(r"[\x15•](?:%\w+:\"[^\"]*\"_)?(\d{1,12})_(\d{1,12})-?[\x15•]")


def read(source: Source) -> list[Annotation]:
    import pylangacq

    text = source.text()
    annotation = Annotation(source.path)
    if media := re.search(r"(?m)^@Media:\s*([^,\n]+)", text):
        annotation.media[f"{media[1].strip()}.wav"] = 0.0
    try:
        utterances = [u for u in pylangacq.CHAT.from_strs([text], strict=False).utterances() if u.participant]
    except ValueError as error:
        raise InputError(f"{source.path}: not CHAT ({error}). Check it with CLAN.") from None

    lines = [number for number, line in enumerate(text.split("\n"), 1) if line.startswith("*")]
    for number, utterance in zip(lines, utterances, strict=False):
        speaker, tiers = utterance.participant or "", utterance.tiers or {}
        words = tiers.get("%wor", "")
        # Each bullet times the words before it: a whole line, a part of one or, on %wor, a word.
        pieces = _BULLET.split(words if _BULLET.search(words) else tiers.get(speaker, ""))
        if len(pieces) == 1:
            annotation.left_out[UNTIMED if clean(without_chat_codes(pieces[0])) else NON_SPEECH] += 1
        for said, start, end in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=False):
            times_s = int(start) / 1000, int(end) / 1000
            annotation.add(f"line {number}", speaker, *times_s, without_chat_codes(said), utterance=str(number))
    if not annotation.segments and annotation.left_out[UNTIMED]:
        raise NoDialogueError(f"{source.path}: no utterance has a time bullet; link the transcript to its media")
    return [annotation]
