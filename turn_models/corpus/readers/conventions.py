"""Transcribers' tags and marks, turned into the words that a recognizer would have given."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from turn_models.runtime.inputs.text import normalize

WORDLESS = "<speech>"  # stands for speech whose words are unknown, in formats where an empty label means silence
_MAX_TAG_DEPTH = 8

_NOISES = (
    r"laugh\w*|chuckl\w*|giggl\w*|cough\w*|sigh\w*|breath\w*|[ie][nx]hal\w*|sniff\w*|sneez\w*|clears? throat|"
    r"nod(?:s|ding)?|smil(?:es|ing)|shrugs?|lip ?smack|noise|music|applause|silence|pause|"
    r"笑い?声?|咳払?い?|息|ため息|雑音|拍手|沈黙|間"
)
_UNKNOWN = (
    r"speech|unk|unin\w*|inaudible\w*|unclear|indistinct|crosstalk|foreign|masked|pii|redacted|"
    r"unverständlich|不明|聞き取り不[能可]|\?+"
)
_UNCLEAR = re.compile(rf"[(\[<{{]\(?(?:{_UNKNOWN})[ /\d:]*[)\]>}}]|\(\(? *\)|\b(?:xxx+|yyy)\b|^(?:spn|\?\?+)$", re.I)
_BACKCHANNEL = re.compile(r"[(\[<](?:bc|backchannel|相槌|相づち|あいづち)(?:[)\]>]| )|\(?%bcn?ack\b\)?", re.I)
_SILENCE = re.compile(r"sil|sp|pau|笑|ignore_time_segment_in_scoring", re.I)
_PLAIN_WORD = re.compile(r"(?!xxx|yyy|ggg|hh|spn)[a-z]+(?:'[a-z]+)?")  # most rows, which need none of the work below
# Words that people say all the time, and that a transcriber's comment hardly has.
SPOKEN = re.compile(
    r"(?i)\b(?:i|you|we|my|your|it'?s|that'?s|yeah?|yes|ok(?:ay)?|oh|uh|um|m+h?m+|ja|nein|ich|oui)\b|"
    r"うん|はい|ええ|そう|です|ます"
)

# In order. Each gives what was said in place of a mark.
_REWRITES = [
    (re.compile(pattern), said)
    for pattern, said in [
        (r"\$unc\$|(?<=\w)\*[a-z]\b|<[HQ]>|\(h+\)", ""),  # doubt, foreign words, lengthening, laughter in a word
        (r"&nbsp;|&amp;|&quot;", " "),
        (r"(?i)%hesitation\b", "uh"),
        (r"[{<][^{}<>]*\|([^{}<>|]*)[}>]", r"\1"),  # J-CRe3's {meant|reading|said}
        (r"\[laughter-([^\[\]]*)\]", r"\1"),
        (r"\[([\w'-]+)/[\w'-]+\]", r"\1"),  # Switchboard's [said/meant]
        (r"(?<=\w)\[[\w']+\](?=-)|(?<=-)\[[\w']+\](?=\w)|(?<=[a-z])_1\b", ""),  # unsaid parts; variants
        (r"\{[ACDEF] ([^{}]*)\}", r"\1"),  # SwDA's fillers and asides
        (rf"(?i)[(*\[<]{{1,2}} ?(?:[a-z]{{2,}}[ _-])?(?:{_NOISES})(?: [a-z]+)? ?[)*\]>]{{1,2}}|\bggg\b", " "),
        (r"(?i)(?<![\w.])(?:[°.·∙˙]h+|h+°|hh+|\.(?:tch|pt|t))(?![\w'-])", " "),  # breaths and clicks: °hh, .hh, hh°
        (r"\((?:[\d.:]+|P[ \d.:-]*|[A-Z])\)", " "),  # pauses, and tags around nothing
        (r"\{[^{}]*\}|【[^【】]*】", " "),
    ]
]
_BRACKETED = re.compile(r"<[^<>]*>|\[[^\[\]]*\]")
_TAG = re.compile(r"<<[^<>]*>|</?[A-Z_]+/?>|<[^<>]*[=/][^<>]*>|<[^\s<>:]*>")  # where Jefferson's <slow talk> stays
# A comment, as in ((nods)). Words that were hard to hear are written with spaces: (( the harbour )).
_COMMENT = re.compile(r"\(\((?! )[^()]*\)\)")
_INSIDE_WORD = re.compile(r"(?<=[^\W\d])[:\[\]↑↓°⌈⌉⌊⌋]+(?=[^\W\d])")  # ye:ah, won[derful]
# (F えー), (W ゼーイン;全員), (? 一,位置). Before Latin letters only F and D are tags: (I think) is plain text.
_CSJ_TAG = re.compile(r"\((?:([A-Z]\d?|\?) ?(?=[^\x00-\x7f])|[FD?] |[笑泣咳] )([^()]*)\)")

_CHAT_REWRITES = [
    (re.compile(pattern), said)
    for pattern, said in [
        (r"[\x01-\x04]", ""),  # underlining and italics
        (r"\[[^\[\]]*\]|&[=*{}]\S+|(?<!\S)[0+]\S*|\([\d.:]+\)|[<>]", " "),  # codes, events, unsaid words, pauses
        (r"\(\w+\)|@\S+|[:^ˈˌ↑↓⌈⌉⌊⌋∆∇⁎⁇▔▁◉☺∬∮§°≠↻⇗↗→↘⇘∞∾]", ""),  # (be)cause, word@s, prosody
        (r"\bwww\b", WORDLESS),
        (r" (n't|'(?:s|m|d|re|ve|ll))\b", r"\1"),
    ]
]


class Said(NamedTuple):
    text: str  # normalized; empty for speech whose words are unknown
    backchannel: bool = False


@lru_cache(maxsize=65_536)
def clean(transcript: str, brackets_spoken: bool = False) -> Said | None:
    """What was said, or None where the transcript marks only noise, laughter or silence."""
    text = unicodedata.normalize("NFKC", transcript).strip()
    if not text:
        return Said("")
    if _SILENCE.fullmatch(text):
        return None
    if _PLAIN_WORD.fullmatch(text):
        return Said(text)
    text, backchannels = _BACKCHANNEL.subn(" ", text)
    text, unclear = _UNCLEAR.subn(" ", text)
    for pattern, said in _REWRITES:
        text = pattern.sub(said, text)
    text = (_TAG if brackets_spoken else _BRACKETED).sub(" ", text)
    text = _INSIDE_WORD.sub("", text)
    for _ in range(_MAX_TAG_DEPTH):
        text, found = _CSJ_TAG.subn(_inside_tag, text)
        if not found:
            break
    text = _COMMENT.sub(lambda comment: comment[0] if SPOKEN.search(comment[0]) else " ", text)
    words = normalize(text)
    return Said(words, bool(backchannels)) if words or unclear or backchannels else None


def _inside_tag(tag: re.Match[str]) -> str:
    return tag[2].split(",")[0] if tag[1] == "?" else re.split("[;|]", tag[2])[-1]


def without_chat_codes(line: str) -> str:
    """A CHAT main line with only the words that were spoken. Retraced words stay, as a recognizer hears them."""
    for pattern, said in _CHAT_REWRITES:
        line = pattern.sub(said, line)
    return line.strip() or "."  # not empty, which would mean speech with unknown words
