"""What transcribers and their tools really write, each in a small model-written file with its known reading."""

import gzip
import json
import re
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

from turn_models.cli.main import main

# A  |-which bus-|                         |-how late-|
# B                |-the red-|  |-one-|                 |-very late-|
TALK = [("A", 1, 2, "which bus"), ("B", 2.5, 3, "the red"), ("B", 3.6, 4, "one"), ("A", 4.5, 5, "how late")]
TALK += [("B", 6, 7, "very late")]
LABELS = ["end", "hold", "end", "end", "last in the dialogue"]
UNREAD = "before speech that was left out"


@pytest.fixture
def inspect(tmp_path, capfd):
    """Runs `inspect --json` on these files."""

    def run(files, *flags):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        status = main(["inspect", f"--corpus={tmp_path}", "--json", *flags])
        out, err = capfd.readouterr()
        figures = json.loads(out)
        assert (status, bool(err)) == ((2, True) if figures["problems"] else (0, False))
        ipus = (figures["timeline"] or {"ipus": []})["ipus"]
        return figures | {
            "rows": [(ipu["speaker"], ipu["start_s"], ipu["end_s"], ipu["text"]) for ipu in ipus],
            "labels": [ipu["label"] for ipu in ipus],
            "said": " ".join([*(f"{note['about']} {note['note']}" for note in figures["notes"]), err]),
        }

    return run


def table(rows):
    return "speaker,start,end,text\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


def own(who, rows=TALK):
    return [row[1:] for row in rows if row[0] == who]


def grid(*tiers, start=0):
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', f"{start} 9 <exists> {len(tiers)}"]
    for name, intervals in tiers:
        lines.append(f'"IntervalTier" "{name}" {start} 9 {len(intervals)}')
        lines += [f'{first} {last} "{text}"' for first, last, text in intervals]
    return "\n".join(lines)


def elan(*tiers):
    """A tier is its attributes and rows. A row is (start, end, text), or (id, parent, previous, text) below another."""
    slots, body = [], ""
    for number, (attributes, rows) in enumerate(tiers):
        body += f"<TIER {attributes}>"
        for place, (*facts, text) in enumerate(rows):
            if len(facts) == 2:
                slots += facts
                kind, name = "ALIGNABLE", f"t{number}.{place}"
                links = f'TIME_SLOT_REF1="s{len(slots) - 2}" TIME_SLOT_REF2="s{len(slots) - 1}"'
            else:
                kind, name, links = "REF", facts[0], f'ANNOTATION_REF="{facts[1]}" PREVIOUS_ANNOTATION="{facts[2]}"'
            body += f'<ANNOTATION><{kind}_ANNOTATION ANNOTATION_ID="{name}" {links}>'
            body += f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></{kind}_ANNOTATION></ANNOTATION>"
        body += "</TIER>"
    values = ("" if time is None else f'TIME_VALUE="{time * 1000}"' for time in slots)
    order = "".join(f'<TIME_SLOT TIME_SLOT_ID="s{number}" {value}/>' for number, value in enumerate(values))
    return f"<ANNOTATION_DOCUMENT><TIME_ORDER>{order}</TIME_ORDER>{body}</ANNOTATION_DOCUMENT>"


def chat(*lines):
    return "\n".join(["@Begin", *lines, "@End"]).replace("{", "\x15").replace("}", "\x15")


def cues(form, rows=TALK):
    return "".join(form.format(*row, number=number) + "\n\n" for number, row in enumerate(rows, 1))


A, B = ('TIER_ID="A"', own("A")), ('TIER_ID="B"', own("B"))
CHAT = [f"*{who}:\t{text} . {{{start * 1000:.0f}_{end * 1000:.0f}}}" for who, start, end, text in TALK]
CUE = "{number}\n00:00:{1:06.3f} --> 00:00:{2:06.3f}\n"
SAME = {
    "breaths and gestures": {"d.csv": table([*TALK, ("A", 3.1, 3.4, ".hhh"), ("B", 5.2, 5.8, "((shakes head))")])},
    "marks in brackets": {"d.csv": table([*TALK, ("A", 3.1, 3.4, "[door slams]"), ("B", 3.1, 3.4, "[door slams]")])},
    "colour codes": {"d.cha": chat(*(f"\x1b[32m{line}\x1b[0m" for line in CHAT))},
    "stray dot": {"d.csv": table(TALK).replace("B,3.6", "B.,3.6")},
    "gzipped sides": {f"d_{w}.csv.gz": gzip.compress(table([("", *r) for r in own(w)]).encode()) for w in "AB"},
    "chat underline": {"d.cha": chat(*CHAT).replace("which", "wh\x02\x01ich\x02\x02").replace("very", "∆ve↑ry∆")},
    "chat morphology": {"d.cha": chat(*(f"{line}\n%mor:\tn|x ." for line in CHAT))},
    "chat untimed words": {
        "d.cha": chat(CHAT[0], "%wor:\twhich {1000_1200} bus .", *CHAT[1:], "%wor:\tvery late {6800_7000}")
    },
    "stm alternations": {"d.stm": cues("d 1 {0} {1} {2} <O> {3}").replace("the red", "{ the / a } { @ / uh } red")},
    "rttm words": {
        "d.rttm": cues(
            "LEXEME my call 1 {1}* {3[0]} {3[1]} lex {0} <NA>",
            [(*r[:3], (f"{r[2] - r[1]}*", r[3].replace(" ", "_"))) for r in TALK],
        )
    },
    "loose elan": {"d.eaf": elan(A, B)},
    "elan words for some": {
        "d.eaf": elan(A, B, ('TIER_ID="words" PARENT_REF="B"', [(2.5, 2.7, "the"), (2.7, 3, "red")]))
    },
    "elan subdivision": {
        "d.eaf": elan(
            ('TIER_ID="ref@A" PARTICIPANT="A"', [(1, 2, ""), (4.5, 5, "")]),
            (
                'TIER_ID="tx@A" PARENT_REF="wd@A"',
                [("x", "b", "", "bus"), ("y", "a", "", "which"), ("z", "c", "", "how late")],
            ),
            (
                'TIER_ID="wd@A" PARENT_REF="ref@A"',
                [("b", "t0.0", "a", "bVs"), ("a", "t0.0", "", "wItS"), ("c", "t0.1", "", "-")],
            ),
            B,
        )
    },
    "praat numbers": {
        "d.TextGrid": grid(("A", [("1e0", "20E-1 ! 5 6\n", "which bus"), own("A")[1]]), ("B", own("B")), start=-0.5)
    },
    "praat turns": {
        "d.TextGrid": grid(("turns A", [(1, 2, "A")]), ("turn", [(2.5, 4, "B")]), *((f"IPU {w}", own(w)) for w in "AB"))
    },
    "praat chronological": {
        "d.TextGrid": '"Praat chronological TextGrid text file" 0 9 2 "IntervalTier" "A" 0 9 "IntervalTier" "B" 0 9\n'
        + "".join(f'{"AB".index(who) + 1} {start} {end} "{text}"\n' for who, start, end, text in TALK)
    },
    "subtitle sides": {f"d_{w}.srt": cues(CUE + "<i>{3}</i>", [r for r in TALK if r[0] == w]) for w in "AB"},
    "openai words": {
        f"d_{who}.json": json.dumps(
            {
                "segments": [{"start": 0, "end": 7, "text": "all of it"}],
                "words": [{"word": text, "start": start, "end": end} for start, end, text in own(who)],
            }
        )
        for who in "AB"
    },
}


@pytest.mark.parametrize("habit", SAME)
def test_a_habit_changes_nothing(inspect, habit):
    found = inspect(SAME[habit])
    assert (found["rows"], found["labels"]) == (TALK, LABELS)


def test_brackets_that_hold_overlapping_speech(inspect):
    rows = [
        ("A", 0, 2, "take the <late night> [ferry]"),
        ("B", 1.5, 3, "[never again]"),
        ("A", 4, 5, "a[lright] [laughs]"),
    ]
    found = inspect({"d.csv": table(rows)})
    assert [row[3] for row in found["rows"]] == ["take the late night ferry", "never again", "alright"]
    assert "read as speech" in found["said"]


def test_binary_textgrids_and_negative_times(inspect, tmp_path):
    parselmouth = pytest.importorskip("parselmouth")  # it has no wheel for Linux on Arm
    praat = parselmouth.TextGrid(-3, 6, "A B bell", "bell")
    for who, start, end, text in TALK:
        tier = "AB".index(who) + 1
        for time in (start, end):
            parselmouth.praat.call(praat, "Insert boundary", tier, time - 3)
        place = parselmouth.praat.call(praat, "Get interval at time", tier, start - 2.9)
        parselmouth.praat.call(praat, "Set interval text", tier, place, f'"{text}" ♪🎵' if who == "A" else text)
    parselmouth.praat.call(praat, "Insert point", 3, 1, "ding")
    for form in ("binary", "text", "short text", "chronological text"):
        parselmouth.praat.call(praat, f"Save as {form} file", str(tmp_path / "d.TextGrid"))
        found = inspect({})
        assert found["rows"] == TALK and "times are negative" in found["said"] and "bell" in found["said"]


def test_teams_pads_no_milliseconds(inspect):
    text = "WEBVTT\n  \n0:0:1.0 --> 0:0:2.90\n<v Lee, Ann>R&amp;D: why</v>\n\n0:0:3.5 --> 0:1:4.250\n<v Bo>hm</v>"
    assert inspect({"d.vtt": text})["rows"] == [("Lee, Ann", 1, 2.09, "r d why"), ("Bo", 3.005, 64.25, "hm")]


def test_a_name_on_a_line_of_its_own(inspect):
    found = inspect({"d.srt": cues(CUE + "({0} Lee)\n{3}")})
    assert (found["speaker_names"], found["labels"]) == (["A Lee", "B Lee"], LABELS)


def test_subtitles_that_name_only_a_new_speaker(inspect):
    said = ["[Speaker 0]\nso", "we left", "at nine", "[Speaker 1]\nwhy then", "and not ten"]
    found = inspect({"d.srt": cues(CUE + "{3}", [("", 2 * n, 2 * n + 1, text) for n, text in enumerate(said)])})
    assert found["labels"][:4] == ["hold", "hold", "end", "hold"] and "only where they change" in found["said"]


RECORDS = [dict(zip(("speaker", "start", "end", "text"), row, strict=True)) for row in TALK]
LOST = {  # each loses A's "how late"
    "no speaker": ({"d.json": json.dumps([r | {"speaker": None} if r["start"] == 4.5 else r for r in RECORDS])},),
    "unknown speaker": ({"d.csv": table(TALK).replace("A,4.5", "UNKNOWN,4.5")},),
    "no times": ({"d.csv": table(TALK).replace("4.5,5", ",")},),
    "no bullet": ({"d.cha": chat(*CHAT[:3], "*A:\thow late .", CHAT[4])},),
    "no name": ({"d.vtt": "WEBVTT\n\n" + cues(CUE + "{0}: {3}").replace("A: how", "how")},),
    "two in a cue": ({"d.srt": cues(CUE + "{0}: {3}").replace("A: how late", "- A: how late\n- B: hm")},),
    "excluded": ({"d.stm": cues("d 1 {0} {1} {2} {3}").replace("how late", "IGNORE_TIME_SEGMENT_IN_SCORING")},),
    "unpicked tier": ({"d.TextGrid": grid(("A", own("A")[:1]), ("B", own("B")), ("C", own("A")[1:]))}, "--tiers=A,B"),
    "unaligned": ({"d.eaf": elan(('TIER_ID="A"', [own("A")[0], (4.5, None, "how late")]), B)},),
}


@pytest.mark.parametrize("loss", LOST)
def test_no_pause_is_labelled_across_speech_that_was_left_out(inspect, loss):
    found = inspect(*LOST[loss])
    assert found["labels"] == ["end", "hold", UNREAD, LABELS[-1]]
    assert list(found["left_out"].values()) == [1] and "left out" in found["said"]


def test_rttm_speakers_keep_their_whole_names_and_their_turns(inspect):
    lines = ["SPEAKER d 1 0 1 <NA> <NA> Speaker 0 <NA>", "SPEAKER d 1 2 1 <NA> <NA> Speaker 1 <NA> <NA>"]
    lines += ["SPEAKER d 1 4 1 <NA> <NA> Ann Lee 0.9 <NA>", "LEXEME d 1 4.2 0.5 bye lex <NA> <NA>"]
    found = inspect({"d.rttm": "\n".join(lines)})
    assert found["rows"] == [("Speaker 0", 0, 1, ""), ("Speaker 1", 2, 3, ""), ("Ann Lee", 4.2, 4.7, "bye")]


def test_picked_tiers_with_one_participant_stay_apart(inspect):
    text = elan(*((f'{attributes} PARTICIPANT="group"', rows) for attributes, rows in (A, B)))
    found = inspect({"d.eaf": text}, "--tiers=A,B")
    assert found["rows"] == TALK and "all belong to group" in found["said"]


def test_quiet_speakers_are_not_taken_for_codes(inspect):
    plan = {"A": (0, 2, "look {}"), "B": (3, 4, "at {}"), "baby": (1, 1.5, "0."), "aunt": (3.2, 3.5, "yeah")}
    tiers = [(who, [(5 * n + s, 5 * n + e, text.format(n)) for n in range(20)]) for who, (s, e, text) in plan.items()]
    found = inspect({"d.TextGrid": grid(*tiers, ("A eyes", [(5 * n, 5 * n + 2, "up") for n in range(20)]))})
    assert found["speaker_names"] == sorted(plan) and found["rows"][1] == ("baby", 1, 1.5, "")


def test_a_slip_in_a_name_is_pointed_out(inspect):
    rows = [(("user", "robot")[n % 2], n, n + 0.5, "hello") for n in range(30)] + [
        ("usre", t, t + 1, "x") for t in (31, 33)
    ]
    assert "few rows have the speaker 'usre'" in inspect({"d.csv": table(rows)})["said"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("d.TextGrid", grid(("A", own("A")), ("B", own("B")))[:-16], "cut short"),
        ("d.TextGrid", grid(("A", own("A")), ("B", own("B"))) + ' 8 9 "more"', "more tiers or intervals"),
        ("d.csv", table((who, n, n + 5, "words") for n in (0, 5) for who in "AB"), "A and B have the same times"),
        ("d.vtt", "WEBVTT\n\n" + cues(CUE + "{0}: {3}").replace("03.600 -->", "03.600 ->"), "line 12: expected times"),
        ("d.srt", cues(CUE + "{0}: {3}").replace("the red", "the\n\nred"), "line 9: this text has no times"),
        ("d.rttm", "SPEAKER d 1 0 1 <NA> <NA> A\nSPAEKER d 1 2 1 <NA> <NA> B", "line 2"),
        ("d.csv.gz", gzip.compress(table(TALK).encode())[:-9], "cannot be unpacked"),
        ("d.eaf", elan(('TIER_ID="A" PARENT_REF="A"', [])), "depend on each other"),
        ("d.trs", "<Trans/>", "Transcriber.*STM"),
        ("d.exb", "<basic-transcription/>", "EXMARaLDA.*Export"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_that_cannot_be_used_says_why(inspect, name, content, cause):
    assert re.search(f"{name}.*{cause}", inspect({name: content})["problems"][0])


def test_the_one_recording_that_is_left_out_is_named(inspect):
    found = inspect({"all.stm": cues("one 1 {0} {1} {2} {3}") + "two 1 A 0 1 hello"})
    assert found["rows"] == TALK and Path(found["notes"][0]["about"][0]).name == "all.stm (two)"


def test_a_meetings_own_recording_is_heard_unless_there_is_plain_audio(inspect, tmp_path):
    samples = np.random.default_rng(0).normal(0, 1e-3, (1, 8 * 16_000)).astype(np.float32)
    for _, start, end, _ in TALK:
        samples[:, round(start * 16_000) : round(end * 16_000)] *= 100
    with av.open(str(tmp_path / "call.m4a"), "w") as file:
        track, frame = (
            file.add_stream("aac", 16_000, layout="mono"),
            av.AudioFrame.from_ndarray(samples, "fltp", "mono"),
        )
        frame.sample_rate = 16_000
        file.mux(track.encode(frame) + track.encode(None))
    found = inspect({"call.transcript.vtt": "WEBVTT\n\n" + cues(CUE + "{0}: {3}"), "notes.txt": "Monday"})
    assert (found["with_audio"], found["labels"]) == (1, LABELS)
    soundfile.write(tmp_path / "call.wav", samples[0], 16_000)
    assert re.search(r"call\.m4a.*not used", inspect({})["said"])
