"""Random dialogues, written in each format with its optional parts left out at random, keep their labels."""

import gzip
import json
import random
from itertools import pairwise
from typing import NamedTuple

import pytest

from turn_models.corpus.dialogue import Dialogue, Segment
from turn_models.corpus.labels import UNREAD, LabelRules, label_dialogue
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings

WORDS = ["harbour", "train", "café", "seven", "walk", "tomorrow", "blue", "ticket"]


class Row(NamedTuple):
    who: int | None
    start: int | None  # in milliseconds
    end: int | None
    text: str

    @property
    def words(self):
        words = self.text.split()
        edges = [self.start + (self.end - self.start) * n // len(words) for n in range(len(words) + 1)]
        return [Row(self.who, *span) for span in zip(edges, edges[1:], words, strict=False)]

    @property
    def s(self):
        return self.start / 1000, self.end / 1000

    @property
    def name(self):
        return "" if self.who is None else f"P{self.who}"


def random_rows(rng):
    rows, end = [], 500
    for who in [0, 1, 0, *rng.choices([0, 1], k=rng.randint(3, 12))]:
        start = end + rng.choice([100, 250, 700, 1500] if rows and rows[-1].who == who else [-150, 50, 400, 900])
        end = start + rng.randint(700, 2500)
        rows.append(Row(who, start, end, " ".join(rng.choices(WORDS, k=rng.randint(1, 4)))))
    return rows


def given(**fields):
    """A field that is None or False is left out."""
    return {key: value for key, value in fields.items() if value is not None and value is not False}


def clock(ms, mark="."):
    return f"00:{ms // 60_000:02}:{ms // 1000 % 60:02}{mark}{ms % 1000:03}"


# Each writer takes the rows, and `maybe`, which gives its argument or else an empty value of its type.
def csv(rows, maybe):
    extra = maybe(",note")
    lines = (f"{r.name},{','.join(map(str, r.s)) if r.start else ','},{r.text}{extra and maybe(',x')}\n" for r in rows)
    return f"{maybe('Monday,,' + chr(10))}speaker,start,end,text{extra}\n" + "".join(lines)


def audacity(rows, maybe):
    return "".join(f"{r.s[0]}\t{r.s[1]}\t{r.name}: {r.text}\n" + maybe("\\\t100\t900\n") for r in rows)


def elan_export(rows, maybe):
    lengths = maybe(True)
    return "".join(
        f"{r.name}\t\t{clock(r.start)}\t{clock(r.end)}\t{clock(r.end - r.start) + chr(9) if lengths else ''}{r.text}\n"
        for r in rows
    )


def rttm(rows, maybe):
    lines = []
    for row in rows:
        for kind, part, word in [
            ("SPEAKER", row, "<NA> <NA>"),
            *(("LEXEME", w, f"{w.text} lex") for w in maybe(row.words)),
        ]:
            times = f"{part.s[0]}{maybe('*')} {(part.end - part.start) / 1000}"
            lines.append(f"{kind} d 1 {times} {word} {part.name or '<NA>'}{maybe(' 0.5' + maybe(' <NA>'))}\n")
    return "".join(lines)


def stm(rows, maybe):
    return maybe(";; made up\n") + "".join(f"d 1 {r.name} {r.s[0]} {r.s[1]} {maybe('<o,f0>')} {r.text}\n" for r in rows)


def chat(rows, maybe):
    def bullet(row):
        return f" \x15{row.start}_{row.end}\x15" if row.start else ""

    lines = [maybe("@UTF8"), maybe("@Begin")]
    for row in rows:
        lines += [f"*{row.name}:\t{row.text}{maybe(' .')}{bullet(row)}", maybe("%com:\tquiet")]
        lines.append(maybe("%wor:\t" + " ".join(w.text + maybe(bullet(w)) for w in row.words)) if row.start else "")
    return "\n".join(filter(None, lines))


def tiers(rows, maybe):
    """Name, parent and rows: each speaker's utterances, and perhaps the words of some."""
    for who in (0, 1):
        own = [row for row in rows if row.who == who]
        yield f"P{who}", "", own
        if words := maybe([word for row in own if row.start for word in maybe(row.words)]):
            yield f"P{who} words", f"P{who}", words


def textgrid(rows, maybe):
    listed = list(tiers(rows, maybe))
    text = f'File type = "ooTextFile"\n"TextGrid"\n0 99 {maybe("tiers? ")}<exists> {len(listed)}\n'
    for name, _, own in listed:
        text += f'{maybe("item [1]: class = ")}"IntervalTier" "{name}" 0 99 {len(own)} {maybe("! 2 more")}\n'
        text += "".join(f'{maybe("xmin = ")}{r.s[0]:e} {r.s[1]} {maybe("text = ")}"{r.text}"\n' for r in own)
    return text


def eaf(rows, maybe):
    slots, body = "", ""
    for name, parent, own in tiers(rows, maybe):
        body += f'<TIER TIER_ID="{name}" PARENT_REF="{parent}" PARTICIPANT="{maybe(parent or name)}">'
        for number, row in enumerate(own):
            key = f"{name}.{number}"
            for edge, ms in (("a", row.start), ("b", row.end)):
                slots += f'<TIME_SLOT TIME_SLOT_ID="{key}{edge}" TIME_VALUE="{ms or ""}"/>'
            body += f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="{key}" TIME_SLOT_REF1="{key}a" '
            body += f'TIME_SLOT_REF2="{key}b"><ANNOTATION_VALUE>{row.text}</ANNOTATION_VALUE>'
            body += "</ALIGNABLE_ANNOTATION></ANNOTATION>"
        body += "</TIER>"
    return f"<ANNOTATION_DOCUMENT>{maybe('<HEADER/>')}<TIME_ORDER>{slots}</TIME_ORDER>{body}</ANNOTATION_DOCUMENT>"


def vtt(rows, maybe):
    form = "<v {}>{}" + maybe("</v>") if maybe(True) else "{}: {}"
    blocks = ["WEBVTT" + maybe("\nKind: captions")]
    for number, row in enumerate(rows):
        timing = f"{clock(row.start)} --> {clock(row.end)}{maybe(' align:start')}"
        said = form.format(row.name, row.text.replace(" ", maybe(" ") or "\n", 1)) if row.name else row.text
        blocks += [maybe("NOTE checked"), maybe(f"cue/{number}\n") + f"{timing}\n{said}"]
    return "\n\n".join(filter(None, blocks))


def srt(rows, maybe):
    form = maybe("[{}]: ") or "{}: "
    timings = (f"{clock(row.start, ',')} --> {clock(row.end, ',')}" for row in rows)
    said = ((row.name and form.format(row.name)) + row.text + maybe("\n") for row in rows)
    return "".join(f"{n}\n{timing}\n{text}\n\n" for n, (timing, text) in enumerate(zip(timings, said, strict=True), 1))


def timed(row, **more):
    return given(start=row.s[0], end=row.s[1], **more)


def whisperx(rows, maybe):
    def words(row):
        return [
            timed(w, word=w.text, speaker=maybe(w.name) or None) if maybe(True) else {"word": w.text} for w in row.words
        ]

    return {"segments": [timed(r, text=r.text, speaker=r.name or None, words=maybe(words(r)) or None) for r in rows]}


def openai(rows, maybe):
    words = [timed(word, word=word.text, speaker=word.name or None) for row in rows for word in maybe(row.words)]
    segments = [timed(row, text=row.text, speaker=row.name or None) for row in rows]
    return given(task=maybe("transcribe"), segments=segments, words=maybe(words) or None)


def lhotse(rows, maybe):
    fields = (given(start=r.s[0], duration=(r.end - r.start) / 1000, speaker=r.name or None, text=r.text) for r in rows)
    return "\n".join(json.dumps(entry | given(recording_id="d", channel=maybe(1))) for entry in fields)


def aws(rows, maybe):
    def span(row, **more):
        return given(start_time=str(row.s[0]), end_time=str(row.s[1]), **more)

    def items(own, labelled):
        listed = []
        for word in (word for row in own for word in row.words):
            label = f"spk_{word.who}" if labelled and word.name else None
            listed.append(span(word, type="pronunciation", alternatives=[{"content": word.text}], speaker_label=label))
            listed += maybe([{"type": "punctuation", "alternatives": [{"content": "."}]}])
        return listed

    if all(row.name for row in rows) and maybe(True):
        sides = [{"channel_label": f"ch_{c}", "items": items([r for r in rows if r.who == c], False)} for c in (0, 1)]
        return {"results": given(channel_labels={"channels": sides}, items=maybe(items(rows, False)) or None)}
    turns = maybe([span(row, speaker_label=f"spk_{row.who}") for row in rows if row.name])
    # In overlap, the turns alone cannot tell whose a word is.
    labelled = not turns or any(b.start < a.end for a, b in pairwise(rows)) or maybe(True)
    return {"results": given(items=items(rows, labelled), speaker_labels=(turns and {"segments": turns}) or None)}


def call_analytics(rows, maybe):
    def span(row, **more):
        return given(BeginOffsetMillis=row.start, EndOffsetMillis=row.end, Content=row.text, **more)

    def items(row):
        return maybe([span(word) for word in row.words] + maybe([{"Type": "punctuation", "Content": "?"}])) or None

    return {"Transcript": [span(r, ParticipantRole=("AGENT", "CUSTOMER")[r.who], Items=items(r)) for r in rows]}


def deepgram(rows, maybe):
    def channel(own, speaker):
        return {"alternatives": [{"words": [timed(w, word=w.text, speaker=speaker(w)) for r in own for w in r.words]}]}

    if all(row.name for row in rows) and maybe(True):
        diarized = 0 if maybe(True) else None
        return {"results": {"channels": [channel([r for r in rows if r.who == c], lambda _: diarized) for c in (0, 1)]}}
    return {"results": {"channels": [channel(rows, lambda word: word.who)]}}


def assemblyai(rows, maybe):
    by_channel = all(row.name for row in rows) and maybe(True)

    def entry(row, **more):
        voice = {"channel": str(row.who + 1), "speaker": maybe(str(row.who + 1)) or None} if by_channel else {}
        return {"start": row.start, "end": row.end, "text": row.text, "speaker": row.name or None} | voice | more

    utterances = maybe([entry(row, words=[entry(word) for word in row.words]) for row in rows]) or None
    return {"audio_url": "call.wav", "words": [entry(w) for row in rows for w in row.words], "utterances": utterances}


def azure(rows, maybe):
    voice = "channel" if all(row.name for row in rows) and maybe(True) else "speaker"

    def ticks(row, **more):
        return given(offsetInTicks=row.start * 1e4, durationInTicks=(row.end - row.start) * 1e4, **more)

    def fast(row, **more):
        return given(offsetMilliseconds=row.start, durationMilliseconds=row.end - row.start, text=row.text, **more)

    def best(row):
        return [given(lexical=row.text, words=maybe([ticks(word, word=word.text) for word in row.words]) or None)]

    if maybe(True):
        return {"phrases": [fast(r, words=maybe([*map(fast, r.words)]) or None, **{voice: r.who}) for r in rows]}
    return {"recognizedPhrases": [ticks(row, nBest=best(row), **{"channel": 0, voice: row.who}) for row in rows]}


NAMELESS, TIMELESS = {"who": None}, {"start": None, "end": None}
FORMATS = {  # the file's ending, and what one of its rows may lack
    csv: (".csv", TIMELESS),
    audacity: (".txt", {}),
    elan_export: (".txt", {}),
    rttm: (".rttm", NAMELESS),
    stm: (".stm", {}),
    chat: (".cha", TIMELESS),
    textgrid: (".TextGrid", {}),
    eaf: (".eaf", TIMELESS),
    vtt: (".vtt", NAMELESS),
    srt: (".srt", NAMELESS),
    whisperx: (".json", NAMELESS),
    openai: (".json", NAMELESS),
    lhotse: (".jsonl", NAMELESS),
    aws: (".json", NAMELESS),
    call_analytics: (".json", {}),
    deepgram: (".json", NAMELESS),
    assemblyai: (".json", NAMELESS),
    azure: (".json", NAMELESS),
}


def labels(dialogue):
    return {(pause.ipu.end_s, pause.is_end, pause.gap_s) for pause in dialogue.pauses}


def written(write, rows, rng):
    content = write(rows, lambda part: part if rng.random() < 0.6 else type(part)())
    return (content if isinstance(content, str) else json.dumps(content, indent=rng.choice([None, 1]))).encode()


@pytest.mark.parametrize("write", FORMATS, ids=lambda write: write.__name__)
def test_the_labels_come_back_or_the_reason_is_stated(tmp_path, write):
    rules = LabelRules.load("en")
    for seed in range(30):
        rng = random.Random(seed)
        rows = random_rows(rng)
        truth = label_dialogue(Dialogue("d", tuple(Segment(row.name, *row.s, row.text) for row in rows)), rules)
        ending, lack = FORMATS[write]
        if lossy := lack and seed % 2:
            place = rng.randrange(3, len(rows))
            rows[place] = rows[place]._replace(**lack)
        path = tmp_path / f"d{seed}{ending}{'' if seed % 3 else '.gz'}"
        content = written(write, rows, rng)
        path.write_bytes(content if seed % 3 else gzip.compress(content))

        corpus = load_corpus(CorpusSettings(corpus=path))
        [dialogue] = corpus.dialogues
        assert len(dialogue.speakers) == 2, seed
        if lossy:
            assert labels(dialogue) <= labels(truth), seed
            assert +corpus.log.left_out and "left out" in "".join(corpus.notes), seed
            assert len(dialogue.pauses) + [*dialogue.dropped.values()].count(UNREAD) >= len(truth.pauses) - 2, seed
        else:
            assert labels(dialogue) == labels(truth), seed
            assert write is rttm or [ipu.text for ipu in dialogue.ipus] == [ipu.text for ipu in truth.ipus], seed
