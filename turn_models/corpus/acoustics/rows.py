"""The pauses inside rows that hold whole sentences or turns, as the VAD hears them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace

from turn_models.corpus.acoustics.activity import SHORTEST_S, Span, speech_spans
from turn_models.corpus.dialogue import Dialogue, Segment
from turn_models.corpus.labels import marks_words

_FEW_PAUSES = 0.05  # for each row. With no more than these, the rows were meant as IPUs
_SLACK_S = 0.25  # by which speech may outlast its row

Stretches = list[list[Span]]  # for each row


def stretches_of_rows(dialogue: Dialogue) -> Stretches | None:
    """None where the rows stand as they are: words, corrected drafts, and rows with no audio."""
    if not dialogue.tracks or marks_words(dialogue.segments):
        return None
    tracks = list(dict.fromkeys(dialogue.tracks.values()))
    speech = dict(zip(tracks, speech_spans(tracks, []), strict=True))
    own_ends_s = {end_s for spans in speech.values() for _, end_s in spans}
    stretches = [
        _within(speech[dialogue.tracks[row.speaker]], row) if row.speaker in dialogue.tracks else []
        for row in dialogue.segments
    ]
    stretches = [spans or [(row.start_s, row.end_s)] for row, spans in zip(dialogue.segments, stretches, strict=True)]
    drafted = sum(round(row.end_s, 3) in own_ends_s for row in dialogue.segments) > len(dialogue.segments) / 2
    # Where a row of this VAD's own draft differs from it, somebody has corrected it, or has joined rows into turns.
    return None if drafted and not rows_span_pauses([stretches], 4 * _FEW_PAUSES) else stretches


def rows_span_pauses(dialogues: Sequence[Stretches], few: float = _FEW_PAUSES) -> bool:
    """Judged for many dialogues at once, since which of them had a hold must not decide which get words."""
    rows = [spans for stretches in dialogues for spans in stretches]
    return sum(len(spans) - 1 for spans in rows) > few * len(rows)


def trimmed(dialogue: Dialogue, stretches: Stretches) -> Dialogue:
    """Each row without the silence at its edges."""
    rows = zip(dialogue.segments, stretches, strict=True)
    return _with_rows(dialogue, [replace(row, start_s=spans[0][0], end_s=spans[-1][1]) for row, spans in rows])


def cut_at_pauses(dialogue: Dialogue, stretches: Stretches) -> Dialogue:
    """A segment for each stretch. The last has the row's words, for labelling and for people to read.

    No model reads them. Only a row's last word has a known place, so any guess would be right more often before an
    end than before a hold, and a model would learn that difference.
    """
    segments = []
    for number, (row, spans) in enumerate(zip(dialogue.segments, stretches, strict=True), 1):
        unit = row.utterance or (f"row {number}" if len(spans) > 1 else "")
        for span in spans:
            text = row.text if span is spans[-1] else ""
            segments.append(replace(row, start_s=span[0], end_s=span[1], text=text, utterance=unit))
    return replace(_with_rows(dialogue, segments), words_placed=False)


def _with_rows(dialogue: Dialogue, segments: list[Segment]) -> Dialogue:
    return replace(dialogue, segments=tuple(sorted(segments, key=lambda segment: segment.start_s)))


def _within(spans: list[Span], row: Segment) -> list[Span]:
    """The VAD places the row's end as it does the pauses inside, unless the speech runs on far past it."""
    first = bisect_right(spans, row.start_s + SHORTEST_S, key=lambda span: span[1])
    stop = bisect_left(spans, row.end_s - SHORTEST_S, key=lambda span: span[0])
    return [
        (max(start_s, row.start_s), end_s if end_s <= row.end_s + _SLACK_S else row.end_s)
        for start_s, end_s in spans[first:stop]
    ]
