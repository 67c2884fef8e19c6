"""WebVTT and SRT whose cues name their speakers, as Zoom, Teams and recognizers write them."""

import html
import re
from itertools import pairwise
from typing import Any, NamedTuple

from turn_models.corpus.readers.annotation import UNNAMED, Annotation, Source, is_named
from turn_models.corpus.readers.conventions import clean
from turn_models.runtime.errors import InputError

_STAMP = r"(?:(\d{1,3}):)?([0-5]?\d):([0-5]?\d)[.,](\d{1,3})(?!\d)"
_TIMING = re.compile(rf"{_STAMP} *--> *{_STAMP}")
_MEANT_AS_TIMING = re.compile(r".*-->|[\d:.,]{5,} *[-–—→>]+ *[\d:.,]{5,}$")
_LOOSE_TEXT = re.compile(r"\n\n(?!NOTE|STYLE|REGION|WEBVTT|\d*$|(?:.*\n)?.*-->)", re.M)  # the parser passes over it
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s+([^<>]*)>", re.I)
# Ann Lee: words, [SPEAKER_00]: words, [Speaker 0] words, and (Ann Lee) on a line of its own.
_PREFIX = re.compile(
    r"(?:-|>>)? *(?:\[([^\[\]]{1,60})\] ?:|\[((?i:speaker|spk)[ _]?\w+)\]|\(([^()a-z][^()]{0,60})\)$"
    r"|((?:[^\s:：]+ ){0,1}[^\s:：]{1,40}|[^\sa-z:：][^\s:：]*(?: [^\s:：]+){2,5}) ?(?::(?!\d|//)|：))"
)
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>|<[\d:.]+>|\{\\[^{}]*\}")


class _Cue(NamedTuple):
    line: int
    start_s: float
    end_s: float
    speakers: list[str]
    text: str


def read(source: Source) -> list[Annotation]:
    annotation = Annotation(source.path)
    # Zoom names the transcript of NAME.m4a NAME.transcript.vtt.
    annotation.media[re.sub(r"\.(transcript|cc)$", "", annotation.name) + ".wav"] = 0.0
    captions = _captions(source)
    voiced = any(_VOICE.search(caption.raw_text) for _, caption in captions)
    cues = [_cue(line, caption, voiced) for line, caption in captions]
    speech = [cue for cue in cues if clean(cue.text)]
    named = [cue for cue in speech if cue.speakers]
    if not voiced and len(named) <= len(speech) / 2 and not (named and named[0] is speech[0] and len(named) > 1):
        # One speaker's side, in which a colon is only punctuation.
        for line, caption in captions:
            annotation.add(line, "", *_times_s(caption), _plain(caption.raw_text))
        return [annotation]

    goes_on = not voiced and _names_changes_only(named, len(speech) - len(named))
    if goes_on:
        annotation.notes.append("speakers are named only where they change, so a cue with no name goes on the last")
    speakers: list[str] = []
    for cue in cues:
        speakers = cue.speakers or (speakers[-1:] if goes_on else [])
        if len(speakers) > 1:
            annotation.leave_out("cues that several speakers share", cue.start_s, cue.end_s, cue.text)
        elif speakers and is_named(speakers[0]):
            annotation.add(cue.line, speakers[0], cue.start_s, cue.end_s, cue.text)
        else:
            annotation.leave_out(UNNAMED, cue.start_s, cue.end_s, cue.text)
    return [annotation]


def _names_changes_only(named: list[_Cue], unnamed: int) -> bool:
    """A few cues with no name are more likely those of a speaker whom the tool did not know."""
    alternating = all(one.speakers != other.speakers for one, other in pairwise(named))
    return alternating and unnamed >= max(3, len(named) / 4)


def _captions(source: Source) -> list[tuple[int, Any]]:
    """Each cue with its line. SRT is WebVTT but for the header and the form of its times."""
    import webvtt  # slow to import, and few corpora need it

    lines, numbers = ["WEBVTT", ""], []
    for number, line in enumerate(map(str.strip, source.text().split("\n")), 1):
        if timing := _TIMING.match(line):
            lines.append(f"{_stamp(*timing.groups()[:4])} --> {_stamp(*timing.groups()[4:])}")
            numbers.append(number)
        elif _MEANT_AS_TIMING.match(line):
            raise InputError(f"{source.path}, line {number}: expected times as 00:00:01.500 --> 00:00:03.000.")
        else:
            lines.append(line)
    if numbers and (loose := _LOOSE_TEXT.search("\n".join(lines[numbers[0] + 1 :]))):
        number = numbers[0] + loose.string.count("\n", 0, loose.end())
        raise InputError(f"{source.path}, line {number}: this text has no times. Join it to its cue, or give it times.")
    try:
        return list(zip(numbers, webvtt.from_string("\n".join(lines), strict=True).captions, strict=True))
    except (webvtt.errors.MalformedCaptionError, ValueError) as error:
        raise InputError(f"{source.path}: {str(error)[:300]}. Put an empty line before each cue.") from None


def _stamp(hours: str | None, minutes: str, seconds: str, fraction: str) -> str:
    """Teams pads none of its fields: its 0:0:2.90 is 2 s and 90 ms."""
    milliseconds = fraction.zfill(3) if hours and len(hours) == 1 and len(minutes) == 1 else fraction.ljust(3, "0")
    return f"{int(hours or 0):02}:{minutes:0>2}:{seconds:0>2}.{milliseconds}"


def _times_s(caption: Any) -> tuple[float, float]:
    start, end = caption.start_time, caption.end_time
    return start.in_seconds() + start.milliseconds / 1000, end.in_seconds() + end.milliseconds / 1000


def _plain(text: str) -> str:
    return html.unescape(_MARKUP.sub("", text))


def _cue(line: int, caption: Any, voiced: bool) -> _Cue:
    speakers = [html.unescape(name).strip() for name in _VOICE.findall(caption.raw_text)]
    lines = _plain(caption.raw_text).split("\n")
    for place, text in enumerate(lines):
        # A later line needs a dash or a capital to name a speaker, as a sentence may break before a word and a colon.
        if not voiced and (prefix := _PREFIX.match(text[:200])) and not (place and text[0].islower()):
            name = prefix[prefix.lastindex or 0]
            if not prefix[3] or (len(lines) > 1 and clean(prefix[0])):
                speakers.append(name.strip())
                lines[place] = text[prefix.end() :]
    return _Cue(line, *_times_s(caption), list(dict.fromkeys(speakers)), " ".join(lines))
