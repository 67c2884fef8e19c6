"""One dialogue, written in every format and everyday variant, gives the same IPUs and labels."""

import json
import random

import pympi
import pytest
from praatio import textgrid

from turn_models.corpus.load import load_corpus, survey_corpus
from turn_models.corpus.settings import CorpusSettings
from turn_models.corpus.writers import ipu_labels, write_annotation
from turn_models.runtime.errors import InputError

# A  |-I went--to-|    |-Kyoto-|                    |-in May-|    |-with 2 friends-|
# B                 |mm|          |-when was that-|                                   |-how nice-|
ROWS = [
    ("A", 0.5, 1.1, "I went"),
    ("A", 1.3, 1.5, "to"),
    ("B", 1.6, 1.8, "mm"),
    ("A", 2.0, 2.9, "Kyoto."),
    ("B", 3.25, 4.5, "When was that?"),
    ("A", 5.0, 5.9, "In May"),
    ("A", 6.4, 7.8, "with 2 friends"),
    ("B", 7.7, 8.9, "How nice, you three!"),
]
IPUS = [
    ("A", 0.5, 1.5, "hold", "i went to"),
    ("B", 1.6, 1.8, "backchannel", "mm"),
    ("A", 2.0, 2.9, "end", "kyoto"),
    ("B", 3.25, 4.5, "end", "when was that"),
    ("A", 5.0, 5.9, "hold", "in may"),
    ("A", 6.4, 7.8, "end", "with 2 friends"),
    ("B", 7.7, 8.9, "last in the dialogue", "how nice you three"),
]


def lines(form, header="", who="AB", comma=False):
    def fields(speaker, start, end, text):
        times = {"s": start, "e": end, "d": round(end - start, 3)}
        return (
            {"who": speaker, "text": text}
            | {key: str(value).replace(".", ",") if comma else value for key, value in times.items()}
            | {f"{key}_ms": round(value * 1000) for key, value in times.items()}
            | {f"{key}_clock": f"00:00:{value:06.3f}" for key, value in times.items()}
        )

    return header + "".join(form.format_map(fields(*row)) + "\n" for row in ROWS if row[0] in who)


CSV = lines('{who},{s},{e},"{text}"', "speaker,start,end,text\n")
RECORDS = [dict(zip(("speaker", "start", "end", "text"), row, strict=True)) for row in ROWS]
CHAT_HEAD = "@UTF8\n@Begin\n@Participants:\tA Adult, B Adult\n"
FILES = {
    "csv": {"d.csv": CSV},
    "excel": {
        "d.CSV": ("\ufeffsep=;\n" + lines("{who};{s};{e};{text};;", "Speaker;Start;End;Text;;\n;;;\n", comma=True))
    },
    "title": {"d.csv": "Recorded on Monday, 2 May\n\n" + CSV.replace("\n", "\r\n")},
    "milliseconds": {"d.tsv": lines("{text}\t{s_ms}\t{e_ms}\t{who}", "Transcript\tBegin\tStop\tParticipant\n")},
    "thousands": {"d.csv": lines('{who},"{s_ms:,}","{e_ms:,}","{text}"', "speaker,start,end,text\n")},
    "duration": {"d.tsv": lines("{who}\t{s_ms}\t{d_ms}\t{text}", "spk\tstartTimeMs\tDuration (ms)\tutterance\n")},
    "clock": {"d.csv": lines('{who},{s_clock},{e_clock},"{text}"', "who,start_time,end_time,word\n")},
    "cp932": {
        "d.csv": lines('{who},{s},{e},"{text}"', "話者,開始時刻（秒）,終了時刻（秒）,発話内容\n").encode("cp932")
    },
    "utf16": {"d.txt": lines("{who}\t{s}\t{e}\t{text}", "speaker\tstart\tend\ttext\n").encode("utf-16")},
    "letter case": {"d.csv": CSV.replace("A,2.0", " a ,2.0")},
    "noise rows": {"d.csv": CSV + "B,2.0,2.5,[laughter]\n,4.6,4.9,<noise>\n"},
    "totals": {"d.csv": CSV + "Total,27.75,34.4,\n"},
    "json": {"d.json": json.dumps(RECORDS)},
    "json lines": {"d.jsonl": "\n\n".join(map(json.dumps, RECORDS))},
    "whisper": {"d.json": json.dumps({"text": "", "segments": RECORDS})},
    "whisper sides": {
        f"d_{who}.json": json.dumps({"segments": [r | {"speaker": None} for r in RECORDS if r["speaker"] == who]})
        for who in "AB"
    },
    "stm": {"d.stm": lines("d 1 {who} {s} {e} <o,f0,male> {text}", ";; comment\n")},
    "rttm": {"d.rttm": lines("SPEAKER d 1 {s} {d} <NA> <NA> {who} <NA> <NA>")},
    "chat": {"d.cha": lines("*{who}:\t{text} . \x15{s_ms}_{e_ms}\x15", CHAT_HEAD) + "@End\n"},
    "audacity": {"d.txt": lines("{s}\t{e}\t{who}: {text}")},
    "audacity names": {"d.txt": lines("{s}\t{e}\t{who}", comma=True)},
    "audacity sides": {f"d-{who}.txt": lines("{s}\t{e}\t{text}", who=who) for who in "AB"},
    "folder sides": {f"{who}/d.tsv": lines("{s}\t{e}\t{text}", "start\tend\ttext\n", who) for who in "AB"},
    "elan export": {"d.txt": lines("{who}\t\t{s_clock}\t{s}\t{e_clock}\t{e}\t{d_clock}\t{d}\t{text}")},
    "elan export ms": {"d.txt": lines("talk-{who}\t{who}\t{s_ms}\t{e_ms}\t{text}") + "gaze\tA\t0\t9000\tup\n"},
    "elan columns": {
        "d.txt": "Begin Time - ss.msec\tEnd Time - ss.msec\tA\tB\n"
        + lines("{s}\t{e}\t{text}\t", who="A")
        + lines("{s}\t{e}\t\t{text}", who="B")
    },
    "switchboard": {f"sw2001{who}-ms98-a-word.text": lines("u {s} {e} {text}", who=who) for who in "AB"},
    "map task": {
        f"d.{who}.timed-units.xml": lines('<tu start="{s}" end="{e}">{text}</tu>', "<r>", who) + "</r>" for who in "AB"
    },
}


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def load(path, **flags):
    [dialogue] = load_corpus(CorpusSettings(corpus=path, **flags)).dialogues
    return dialogue


def ipus(dialogue):
    labelled = zip(dialogue.ipus, ipu_labels(dialogue), strict=True)
    return [(ipu.speaker, ipu.start_s, ipu.end_s, label, ipu.text) for ipu, label in labelled]


@pytest.mark.parametrize("form", FILES)
def test_every_form_gives_the_same_labels(tmp_path, form):
    expected = [(*ipu[:4], "") for ipu in IPUS] if form in ("rttm", "audacity names") else IPUS
    assert ipus(load(save(tmp_path, FILES[form]))) == expected


@pytest.mark.parametrize("suffix", [".csv", ".TextGrid", ".eaf"])
@pytest.mark.parametrize("form", ["csv", "rttm"])
def test_a_written_annotation_is_read_again(tmp_path, form, suffix):
    dialogue = load(save(tmp_path, FILES[form]))
    write_annotation(dialogue, tmp_path / "out" / f"d{suffix}")
    assert ipus(load(tmp_path / "out")) == ipus(dialogue)


@pytest.mark.parametrize("suffix", [".csv", ".TextGrid", ".eaf"])
def test_a_real_dialogue_keeps_its_labels_and_acts_when_written(data, tmp_path, suffix):
    dialogue = load(data / "switchboard_words/sw4013.csv")
    write_annotation(dialogue, tmp_path / f"d{suffix}")
    again = load(tmp_path)
    assert [(p.is_end, p.intention) for p in again.pauses] == [(p.is_end, p.intention) for p in dialogue.pauses]


def spoken(who):
    return [row[1:] for row in ROWS if row[0] == who]


def save_grid(path, tiers):
    grid = textgrid.Textgrid(0, 9)
    for name, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, 9))
    grid.save(str(path), "short_textgrid", True)


def test_aligner_tiers_give_words_and_not_phones(tmp_path):
    tiers = {f"{who} - {kind}": spoken(who) for who in "AB" for kind in ("words", "phones")}
    save_grid(tmp_path / "d.TextGrid", tiers | {"A - utterances": [(0.5, 7.8, "all of it")]})
    assert ipus(load(tmp_path)) == IPUS


def test_tiers_that_are_not_plain_are_listed_and_can_be_picked(tmp_path):
    save_grid(tmp_path / "d.TextGrid", {"one": spoken("A"), "two": spoken("B"), "german": spoken("A")})
    with pytest.raises(InputError, match=r"'one' \(5\), 'two' \(3\), 'german' \(5\).*--tiers"):
        load(tmp_path)
    assert ipus(load(tmp_path, tiers=("A=one", "B=tw*"))) == IPUS


def test_one_speaker_with_a_translation_is_no_dialogue(tmp_path):
    save_grid(tmp_path / "d.TextGrid", {"english": spoken("A"), "german": spoken("A")})
    with pytest.raises(InputError, match="--tiers"):
        load(tmp_path)


def test_a_tier_that_names_the_speakers(tmp_path):
    rows = ROWS[:-1]  # one tier cannot hold the overlap
    save_grid(tmp_path / "d.TextGrid", {"speaker": [(*r[1:3], r[0]) for r in rows], "text": [r[1:] for r in rows]})
    assert ipus(load(tmp_path))[:5] == IPUS[:5]


def test_a_listeners_few_words_are_not_speakers(tmp_path):
    save(tmp_path, {"d_A.txt": lines("{s}\t{e}\t{text}", who="A"), "d_B.txt": "1.6\t1.8\tmm\n3.5\t3.8\tyeah\n"})
    assert load(tmp_path).speakers == ["A", "B"]


def test_a_backchannel_tier_marks_backchannels(tmp_path):
    save_grid(tmp_path / "d.TextGrid", {"A": spoken("A"), "B": spoken("B")[1:], "B_bc": [(1.6, 1.8, "wow such fun")]})
    assert [ipu[:4] for ipu in ipus(load(tmp_path))] == [ipu[:4] for ipu in IPUS]


def test_elan_text_below_a_tier_of_times(tmp_path):
    document = pympi.Eaf()
    document.add_linguistic_type("below", "Symbolic_Association", timealignable=False)
    for who in "AB":
        document.add_tier(f"ref@{who}", part=who)
        for tier in ("tx", "ft"):
            document.add_tier(f"{tier}@{who}", "below", f"ref@{who}", part=who)
        for number, (start, end, text) in enumerate(spoken(who)):
            document.add_annotation(f"ref@{who}", round(start * 1000), round(end * 1000), f"d.{number}")
            for tier, value in (("tx", text), ("ft", "translated")):
                document.add_ref_annotation(f"{tier}@{who}", f"ref@{who}", round(start * 1000) + 1, value)
    document.to_file(str(tmp_path / "d.eaf"))
    assert ipus(load(tmp_path)) == IPUS


def test_whisperx_words_without_times_or_a_speaker(tmp_path):
    words = [{"word": "with", "start": 6.4, "end": 6.6}, {"word": "2"}, {"word": "friends", "start": 7.2, "end": 7.8}]
    segments = [record | {"words": words} if record["start"] == 6.4 else record for record in RECORDS]
    assert ipus(load(save(tmp_path, {"d.json": json.dumps({"segments": segments})}))) == IPUS


def test_nxt_terminals_with_dialogue_acts(tmp_path):
    def word(number, text, start, end):
        return f'<word nite:id="s{number}" orth="{text}" nite:start="{start}" nite:end="{end}"/>'

    def root(content):
        return f'<nite:root xmlns:nite="http://nite.sourceforge.net/">{content}</nite:root>'

    asked = word(1, "Do", 1, "n/a") + word(2, "n't", "n/a", 1.4) + word(3, "you", 1.4, 1.6) + '<punc nite:id="s4"/>'
    act = "".join(f'<nite:child href="sw2001.A.terminals.xml#id(s{number})"/>' for number in (1, 2, 3))
    files = {
        "terminals/sw2001.A.terminals.xml": root(asked + word(5, "lost", "non-aligned", "non-aligned")),
        "terminals/sw2001.B.terminals.xml": root(word(6, "No", 2, 2.3)),
        "dialAct/sw2001.A.dialAct.xml": root(f'<da swbdType="qy" nite:id="da1">{act}</da>'),
    }
    dialogue = load(save(tmp_path, files))
    assert [(s.text, s.start_s, s.end_s, s.act) for s in dialogue.segments] == [
        ("don't", 1, 1.4, "qy"),
        ("you", 1.4, 1.6, "qy"),
        ("no", 2, 2.3, ""),
    ]


def test_one_file_with_several_dialogues_and_three_speakers(tmp_path):
    table = lines('x,{who},{s},{e},"{text}"\ny,{who},{s},{e},"{text}"', "session,speaker,start,end,text\n")
    corpus = load_corpus(CorpusSettings(corpus=save(tmp_path, {"all.csv": table + "y,C,9.5,11,and then what\n"})))
    assert [(d.name, len(d.pauses)) for d in corpus.dialogues] == [("x", 5), ("y", 6)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("d.csv", CSV.replace("2.9", "1.9"), "line 5: the end .* is before the start"),
        ("d.csv", CSV.replace("2.9", "soon"), "line 5: the end is 'soon'"),
        ("d.csv", CSV.replace("2.9", "nan"), "line 5: the end is 'nan'"),
        ("d.csv", CSV.replace("A,2.0", ",2.0"), "line 5: the speaker is empty"),
        ("d.csv", CSV.replace("0.5", "-0.5"), "line 2: .* not within"),
        ("d.csv", CSV.replace("end,", "when,"), "start and an end"),
        ("d.csv", CSV.split("\n", 1)[1], "header"),
        ("d.csv", "speaker,start,end,text\nA,0,16000,hi\nB,20000,48000,hello\n", "samples"),
        ("d.txt", lines("{who}\t\t{s}\t{e}\t{text}").replace("0.5", "n/a"), "line 1: the start is 'n/a'"),
        ("d.json", "[" * 100_000, "nested too deeply"),
        ("d.jsonl", '{"start": 1}\n{', "line 2: not JSON"),
        ("d.eaf", "<a>\n<b></a>", "line 2"),
        ("d.TextGrid", "ooBinaryFile", "text form"),
        ("d.rttm", "SPEAKER d 1 0.5", "line 1"),
    ],
    ids=lambda value: value[:12],
)
def test_a_mistake_is_named_with_its_place(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        load(save(tmp_path, {name: content}))


def test_damaged_files_never_crash_a_reader(tmp_path):
    dialogue = load(save(tmp_path, FILES["csv"]))
    samples = [(name, content) for files in FILES.values() for name, content in files.items() if "/" not in name]
    for name in ("w.eaf", "w.TextGrid"):
        write_annotation(dialogue, tmp_path / name)
        samples += [(name, (tmp_path / name).read_text())] * 4
    generator = random.Random(0)
    for number, (name, content) in enumerate(samples * 10):
        raw = content if isinstance(content, bytes) else content.encode()
        start = generator.randrange(len(raw))
        junk = generator.choice([b"", b'"', b"\t", b"\n", b"-", b"\0", b"9" * 400, b"null", b"\xff"])
        damaged = raw[:start] + junk + raw[start + generator.choice([0, 1, 9, 10_000]) :]
        (folder := tmp_path / str(number)).mkdir()
        corpus = survey_corpus(CorpusSettings(corpus=save(folder, {name: damaged})))
        assert corpus.dialogues or name in "".join(corpus.log.problems)
