"""Each reader on a real file. Expected values are taken from the raw file by other means than the reader's."""

import json
import re

import pytest

from turn_models.corpus.discovery.annotation_files import read_file
from turn_models.corpus.discovery.folders import FileIndex, neighbours
from turn_models.corpus.settings import CorpusSettings


def read(path, **flags):
    [annotation] = read_file(path, FileIndex(neighbours(path)), CorpusSettings(corpus=path, **flags))
    assert not annotation.problems
    return annotation


def spans(annotation, speaker=None):
    times = sorted((s.start_s, s.end_s) for s in annotation.segments if speaker in (None, s.speaker))
    return pytest.approx([time_s for span in times for time_s in span], abs=1e-5)


def flat(pairs, scale=1):
    return [time / scale for pair in sorted((float(start), float(end)) for start, end in pairs) for time in pair]


def test_harper_valley(data):
    path = data / "harper_valley/transcript/0002f70f7386445b.json"
    first, annotation = json.loads(path.read_text())[0], read(path)
    words = [segment for segment in annotation.segments if segment.utterance == "1"]
    assert [word.text for word in words] == first["transcript"].split()
    assert (words[0].speaker, words[0].start_s, words[1].start_s, words[-1].end_s) == ("agent", 3.72, 4.41, 6.39)
    assert words[0].act == first["dialog_acts"][0]
    assert annotation.offsets_s["agent"] == pytest.approx(3.720 - 1.669)
    assert annotation.people == ("speaker 44", "speaker 46")


def test_map_task(data):
    path = data / "maptask/timed-units/q1ec1.g.timed-units.xml"
    annotation = read(path)
    assert flat(re.findall(r'<tu .*?start="(.*?)" end="(.*?)"', path.read_text())) == spans(annotation, "g")
    assert [(s.act, s.utterance) for s in annotation.segments[:3]] == [("ready", "1"), *[("instruct", "2")] * 2]


def test_spokenwoz(data):
    path = data / "spokenwoz/text/MUL1423.json"
    words = [word for word in json.loads(path.read_text()) if word["speaker"] == "B"]
    assert flat((word["start"], word["end"]) for word in words) == spans(read(path), "B")


def test_native_table(data):
    path = data / "switchboard_words/sw4013.csv"
    speaker, start, end, text, utterance, act = path.read_text().splitlines()[2].split(",")
    found = read(path).segments[1]
    assert (found.speaker, found.start_s, found.end_s) == (speaker, float(start), float(end))
    assert (found.text, found.utterance, found.act) == (text, utterance, act)


@pytest.mark.parametrize(("name", "end_column"), [("20220302-56130218-2", 5), ("20220302-56130229-0", 6)])
def test_elan_export_in_two_and_three_notations(data, name, end_column):
    path = data / f"jcre3/{name}.txt"
    rows = [line.split("\t") for line in path.read_text().splitlines() if line.startswith("ロボット")]
    annotation = read(path)
    assert flat((row[3], row[end_column]) for row in rows) == spans(annotation, "ロボット")
    assert annotation.segments[1].text == re.sub("<H>|[。？]", "", rows[1][-1])


def test_elan_leaves_out_gaze(data):
    annotation = read(data / "formats/elan/DVA13U.eaf")
    assert annotation.speakers == ["spreker1", "spreker2"]
    assert not {"g", "x", "ggg"} & {segment.text for segment in annotation.segments}
    assert "kijkrichting spreker1" in annotation.notes[0]


def test_elan_leaves_out_dependent_tiers(data):
    annotation = read(data / "formats/elan/file02.eaf")
    assert spans(annotation, "B") == [0, 0.82, 5.8, 6.2, 6.6, 6.86, 9.54, 9.66]
    assert annotation.segments[1].text == "dolor sit amet"


def test_textgrid_of_one_speaker(data):
    path = data / "primock57/day1_consultation01_doctor.TextGrid"
    raw = re.findall(r'xmin = (\S+)\s+xmax = (\S+)\s+text = "[^"]', path.read_text())
    assert flat(raw) == spans(read(path))


@pytest.mark.parametrize("name", ["mary", "mary_longfile", "mary_with_negative_zero"])
def test_textgrid_short_long_and_utf16_give_words_and_no_phones(data, name):
    segments = read(data / f"formats/textgrid/{name}.TextGrid").segments
    assert [segment.text for segment in segments] == ["mary", "rolled", "the", "barrel"]
    assert segments[0].start_s == pytest.approx(0.31542)


def test_chat(data):
    path = data / "formats/chat/KB0RE000.cha"
    annotation = read(path)
    spoken = re.findall(r"\*PS006:\t(?!0 \. \x15)[^*]*?\x15(\d+)_(\d+)", path.read_text())
    assert flat(spoken, 1000) == spans(annotation, "PS006")
    assert annotation.segments[4].text == "oh very good yeah"


def test_rttm_and_stm(data):
    rttm, stm = (read(data / f"formats/rttm/sample.{suffix}") for suffix in ("rttm", "stm"))
    assert (len(rttm.segments), rttm.segments[1].speaker, rttm.segments[1].end_s) == (10, "speaker91", 8.35)
    third = stm.segments[2]
    assert (len(stm.segments), third.speaker, third.start_s, third.text) == (13, "Diane", 8.436, "oh hello")


def test_audacity_with_frequency_lines(data):
    path = data / "formats/audacity/spinetail.txt"
    assert flat(re.findall(r"(\S+)\t(\S+)\tCRER", path.read_text())) == spans(read(path), "CRER")


def test_whisperx(data):
    path = data / "formats/whisper/aligned_transcript.json"
    words = json.loads(path.read_text())["segments"][0]["words"]
    assert flat((word["start"], word["end"]) for word in words) == spans(read(path))
    assert read(path.with_name("diarization.json")).speakers == ["SPEAKER_00"]


def test_switchboard_words_take_swda_acts(data):
    path = data / "formats/switchboard/sw4325A-ms98-a-word.text"
    annotation = read(path)
    raw = re.findall(r"(?m)^\S+\s+(\S+)\s+(\S+)\s+(?!\[(?:silence|noise|laughter)\])\S", path.read_text())
    assert flat(raw) == spans(annotation, "A")
    # The third word opens a line tagged +, which goes on with the unit before it.
    units = [(s.act, s.utterance) for s in annotation.segments[:3]]
    assert units == [("o", "A.1.1"), ("qw", "A.1.2"), ("qw", "A.1.2")]
    assert sum(bool(s.act) for s in annotation.segments) > 0.97 * len(annotation.segments)
    assert annotation.people == ("caller 1632", "caller 1519")
