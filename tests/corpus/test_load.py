"""Folders, audio pairing, manifests and hypotheses, through `load_corpus`."""

import json
import shutil
import unicodedata

import pympi
import pytest
import soundfile

from turn_models.corpus.discovery.groups import connect
from turn_models.corpus.discovery.pairing import find_recordings
from turn_models.corpus.inspection import InspectSettings, inspect_corpus
from turn_models.corpus.load import load_corpus
from turn_models.corpus.readers.tables import read_table, write_table
from turn_models.corpus.settings import CorpusSettings
from turn_models.corpus.writers import write_annotation
from turn_models.runtime.errors import InputError

DEMO = CorpusSettings(corpus="demo").corpus_path
SECONDS = 20


@pytest.fixture(scope="module")
def speech():
    """The start of a demo dialogue: its rows, and its samples with the robot on the first channel."""
    rows = [row for row in read_table(DEMO / "guide01.csv") if float(row["end"]) < SECONDS]
    samples, rate = soundfile.read(DEMO / "guide01.ogg")
    rows = [(row["speaker"], float(row["start"]), float(row["end"]), row["text"]) for row in rows]
    return rows, samples[: round((max(row[2] for row in rows) + 0.1) * rate)], rate


@pytest.fixture
def put(tmp_path, speech):
    """Saves the table under each name that ends in .csv, and the given channels under each other name."""
    rows, samples, rate = speech

    def save(*names, channels=(0, 1)):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if name.endswith(".csv"):
                write_table(tmp_path / name, ("speaker", "start", "end", "text"), rows)
            else:
                audio = samples.sum(1) / 2 if channels == "mixed" else samples[:, list(channels)]
                soundfile.write(tmp_path / name, audio, rate, format="NIST" if name.endswith(".sph") else None)

    return save


def load(path, **flags):
    return load_corpus(CorpusSettings(corpus=path, **flags)).dialogues


def heard(path, **flags):
    return [{who: (t.path.name, t.channel) for who, t in d.tracks.items()} for d in load(path, **flags)]


@pytest.mark.parametrize("audio", ["d.wav", "D.FLAC", "audio/d.wav", "d.sph", "recording.wav"])
def test_channels_are_in_the_sorted_order_of_the_speakers(tmp_path, put, audio):
    put("d.csv", audio)
    name = audio.split("/")[-1]
    assert heard(tmp_path) == heard(tmp_path / "d.csv") == [{"robot": (name, 0), "user": (name, 1)}]


@pytest.mark.parametrize("form", ["d_{}.wav", "d-{}.wav", "{}_d.wav", "wav/{}/d.wav", "{}.wav"])
def test_a_file_for_each_speaker(tmp_path, put, form):
    put("d.csv", form.format("robot"), channels=[0])
    put(form.format("user"), channels=[1])
    [dialogue] = load(tmp_path)
    assert {who: t.path for who, t in dialogue.tracks.items()} == {
        w: tmp_path / form.format(w) for w in ("robot", "user")
    }


def test_a_mixed_channel_or_the_users_audio_alone(tmp_path, put):
    put("a.csv", "a.wav", channels="mixed")
    put("b.csv", "b_user.wav", channels=[1])
    assert heard(tmp_path, user="User") == [{"robot": ("a.wav", 0), "user": ("a.wav", 0)}, {"user": ("b_user.wav", 0)}]
    with pytest.raises(InputError, match="robot, has no audio"):
        load(tmp_path, user="robot")
    with pytest.raises(InputError, match=r"'visitor'.*robot, user"):
        load(tmp_path, user="visitor")


def test_a_macs_names_and_hidden_files(tmp_path, put):
    put("ガイド.csv", unicodedata.normalize("NFD", "ガイド.wav"), "__MACOSX/ガイド.csv")
    (tmp_path / "._ガイド.csv").write_bytes(b"\0\5\26\7")
    corpus = load_corpus(CorpusSettings(corpus=tmp_path))
    assert [(d.name, len(d.tracks)) for d in corpus.dialogues] == [("ガイド", 2)]
    assert corpus.notes == []


def test_an_eaf_link_and_its_time_origin_are_followed(tmp_path, put, speech):
    put("media/take 3.wav", "notes/other.wav")
    document = pympi.Eaf()
    document.add_linked_file("file:///C:/Users/me/take%203.wav", None, "audio/x-wav", 100)
    for who in ("robot", "user"):
        document.add_tier(who)
    for who, start_s, end_s, text in speech[0]:
        document.add_annotation(who, round(start_s * 1000) - 100, round(end_s * 1000) - 100, text)
    document.to_file(str(tmp_path / "d.eaf"))
    track = load(tmp_path)[0].tracks["user"]
    assert (track.path.name, track.channel, track.offset_s) == ("take 3.wav", 1, -0.1)


def test_a_written_eaf_finds_each_speakers_file_and_offset(tmp_path, data):
    [dialogue] = load_corpus(CorpusSettings(corpus=data / "harper_valley/transcript/0002f70f7386445b.json")).dialogues
    write_annotation(dialogue, tmp_path / "d.eaf")
    assert load(tmp_path)[0].tracks == dialogue.tracks


def test_a_folder_for_each_dialogue(tmp_path, put):
    put("s1/talk.csv", "s1/talk.wav", "s2/talk.csv", "s2/talk.wav")
    found = [(d.name, d.scenario, d.tracks["user"].path.parent.name) for d in load(tmp_path)]
    assert found == [("s1-talk", "default", "s1"), ("s2-talk", "default", "s2")]
    (tmp_path / "s2/talk.wav").unlink()
    with pytest.raises(InputError, match=r"s2/talk.csv: its audio.* is missing"):
        load(tmp_path)


def test_subfolders_are_scenarios_or_splits(tmp_path, put):
    put("guide/a.csv", "guide/test/b.csv", "chat/c.csv", "chat/dev/d.csv")
    found = [(d.scenario, d.split) for d in load(tmp_path)]
    assert found == [("guide", ""), ("guide", "test"), ("chat", ""), ("chat", "validation")]


def test_copies_stay_together_in_a_split(tmp_path, put):
    put("a.csv", "a copy.csv")
    assert [dialogue.group for dialogue in load(tmp_path)] == ["a", "a"]


def test_every_problem_is_told_at_once(tmp_path, put):
    put("a.csv", "a.wav", "b.csv", "c.csv", "d.csv")
    put("d.wav", channels=[0, 1, 1])
    (tmp_path / "c.wav").write_text("not audio")
    (tmp_path / "e.csv").write_text("speaker,start,end\nA,2,1\nB,3,x\n")
    with pytest.raises(InputError) as raised:
        load(tmp_path)
    for part in ("5 problems", "b.wav, is missing", "c.wav cannot be read", "3 channels", "line 2", "line 3"):
        assert part in str(raised.value)


def test_no_file_is_skipped_silently(tmp_path, put):
    put("a.csv", "a.wav", "spare.wav")
    (tmp_path / "people.csv").write_text("name,age\nA,30\n")
    (tmp_path / "b.xlsx").write_bytes(b"PK")
    (tmp_path / "alone.csv").write_text("speaker,start,end\nA,1,2\n")
    (tmp_path / "a.rttm").write_text("SPEAKER a 1 0 1 <NA> <NA> A\nSPEAKER a 1 2 1 <NA> <NA> B\n")
    notes = "\n".join(load_corpus(CorpusSettings(corpus=tmp_path)).notes)
    assert all(name in notes for name in ("spare.wav", "people.csv", "b.xlsx", "alone.csv", "a.rttm"))


def test_audio_that_matches_no_annotation_is_a_mistake(tmp_path, put):
    put("a.csv", "b.csv", "rec1.wav", "rec2.wav")
    with pytest.raises(InputError, match="no annotation matches the audio"):
        load(tmp_path)
    assert heard(tmp_path, ignore_audio=True) == [{}, {}]


def test_recordings_without_annotation(tmp_path, put):
    put("both.wav")
    put("call_1_agent.wav", "agent_call2.wav", channels=[0])
    put("call_1_caller.wav", "caller_call2.wav", channels=[1])
    speakers = {"both": ["A", "B"], "call2": ["agent", "caller"], "call_1": ["agent", "caller"]}
    assert {name: sorted(tracks) for name, tracks in find_recordings(tmp_path).items()} == speakers
    assert load(tmp_path / "call_1_agent.wav")[0].speakers == ["agent", "caller"]


@pytest.mark.parametrize(
    ("names", "cause"), [(("1", "2"), "does not tell who speaks"), (("mon", "tue"), "last from 20 to 25 s")]
)
def test_separate_mono_recordings_are_not_taken_for_sides(tmp_path, names, cause):
    for name, recording, length_s in zip(names, ("guide01.ogg", "guide02.ogg"), (20, 25), strict=True):
        samples, rate = soundfile.read(DEMO / recording)
        soundfile.write(tmp_path / f"call_{name}.wav", samples[: length_s * rate].mean(1), rate)
    with pytest.raises(InputError, match=cause):
        load(tmp_path)


def test_a_manifest_gives_what_files_cannot(tmp_path, put):
    put("text/one.csv", "two.csv", "unlisted.csv", "Sound/x.wav", channels=[1, 0])
    put("two.wav")
    (tmp_path / "manifest.csv").write_text(
        "Dialogue;Annotation;Audio;Scenario;Channels;Split;Group;User;Synthetic\n"
        'first;text\\one.csv;sound/x.wav;guide;"user;robot";Dev;g1;user;TRUE\ntwo\n'
    )
    corpus = load_corpus(CorpusSettings(corpus=tmp_path))
    first, two = corpus.dialogues
    assert (first.name, first.scenario, first.split, first.group) == ("first", "guide", "validation", "g1")
    assert (first.user, first.synthetic, first.tracks["user"].channel) == ("user", True, 0)
    assert (two.name, two.user, two.synthetic, two.tracks["user"].channel) == ("two", "", False, 1)
    assert "unlisted.csv" in "".join(corpus.notes)


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [
        ("dialogue,split\na,holdout", "line 2: the split is 'holdout'"),
        ("dialogue,senario\na,x", "Did you mean 'scenario'"),
        ("dialogue\na\nA", "line 3: line 2 lists the same"),
        ("dialogue\nb", "line 2: no file is named after 'b'"),
        ("annotation,audio\na.csv,gone.wav", "line 2: .*gone.wav is missing"),
        ("dialogue,channels\na,user|guest", "line 2: .*no speaker 'guest'"),
        ("annotation\n.", "lists itself"),
    ],
)
def test_a_mistake_in_the_manifest(tmp_path, put, manifest, cause):
    put("a.csv", "a.wav")
    (tmp_path / "manifest.csv").write_text(manifest)
    with pytest.raises(InputError, match=cause):
        load(tmp_path)


def test_whole_corpora_as_scenarios(tmp_path, data):
    rows = [(data / "harper_valley", "bank", "caller"), (data / "formats/switchboard", "chat", "")]
    write_table(tmp_path / "study.csv", ("annotation", "scenario", "user"), rows)
    dialogues = load(tmp_path / "study.csv")
    assert [(d.scenario, d.user) for d in dialogues] == [("bank", "caller")] * 12 + [("chat", "")]
    assert len({d.group for d in dialogues[:12]}) == 7


@pytest.mark.parametrize("name", ["harper_valley", "primock57", "formats/switchboard", "formats/rttm", "formats/elan"])
def test_a_drafted_manifest_gives_the_same_corpus(tmp_path, data, name):
    draft = tmp_path / "manifest.csv"
    direct = inspect_corpus(InspectSettings(corpus=data / name, draft_manifest=draft))
    assert inspect_corpus(InspectSettings(corpus=draft)) | {"notes": []} == direct | {"notes": []}
    with pytest.raises(InputError, match="exists already"):
        inspect_corpus(InspectSettings(corpus=data / name, draft_manifest=draft))


def test_switchboard_finds_its_sphere_file(tmp_path, put, speech):
    put("swb1_d1/data/sw02001.sph")
    (tmp_path / "20/2001").mkdir(parents=True)
    for side, who in zip("AB", ("robot", "user"), strict=True):
        lines = [f"u {start} {end} {text}\n" for speaker, start, end, text in speech[0] if speaker == who]
        (tmp_path / f"20/2001/sw2001{side}-ms98-a-word.text").write_text("".join(lines))
    assert heard(tmp_path) == [{"A": ("sw02001.sph", 0), "B": ("sw02001.sph", 1)}]


def test_people_who_all_connect_are_grouped_by_the_first():
    assert connect([("a", "b"), ("b", "c"), ("d", "e"), ("f", "g")]) == (["a", "a", "d", "f"], True)
    assert connect([("a", "b"), ("b", "c"), ("c", "a"), ("a", "c")]) == (["a", "b", "c", "a"], False)


def test_hypotheses(tmp_path, put):
    put("d.csv")
    heard = [{"time_s": 2, "text": "ＯＫです。", "final": True}, {"time_s": 1, "text": "はい", "speaker": "robot"}]
    (tmp_path / "d.hypotheses.jsonl").write_text("\n".join(map(json.dumps, heard)))
    [dialogue] = load(tmp_path, hypotheses=tmp_path, user="user")
    found = [(h.speaker, h.time_s, h.text, h.final) for h in dialogue.hypotheses]
    assert found == [("robot", 1, "はい", False), ("user", 2, "okです", True)]
    with pytest.raises(InputError, match='line 1: "speaker" must be one of robot, user'):
        load(tmp_path, hypotheses=tmp_path)
    shutil.copy(tmp_path / "d.csv", tmp_path / "e.csv")
    with pytest.raises(InputError, match=r"e\.hypotheses\.jsonl is missing"):
        load(tmp_path, hypotheses=tmp_path, user="user")
