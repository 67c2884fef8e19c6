import json
import os

import pytest

from turn_models.corpus.inspection import InspectSettings, inspect_corpus

TABLE = """speaker,start,end,text
user,0,1,I went
robot,1.1,1.3,mm
user,1.6,2.8,to Kyoto
robot,3,3.6,when was that
robot,3.7,3.9,[noise]
user,3.5,7.2,in May
"""


def test_figures_of_a_known_dialogue(command, tmp_path):
    (tmp_path / "d.csv").write_text(TABLE)
    figures = json.loads(command("inspect", f"--corpus={tmp_path}", "--json").stdout)
    assert [figures[key] for key in ("dialogues", "speakers", "ipus", "ends", "holds", "hours")] == [
        1,
        2,
        5,
        2,
        1,
        0.002,
    ]
    assert [(row["role"], row["end_share"], row["mean_hold_ms"], row["mean_gap_ms"]) for row in figures["table"]] == [
        ("robot", 1, None, -100),
        ("user", 0.5, 600, 200),
        ("all", 0.6667, 600, 50),
    ]
    assert [entry["up_to_ms"] for entry in figures["gap_histogram"] if entry["count"]] == [0, 200]
    assert figures["dropped"] == {"backchannel": 1, "last in the dialogue": 1}
    assert list(figures["left_out"].values()) == [1]
    assert not figures["sufficiency"]["can_train"]


def test_problems_are_listed_beside_what_could_be_read(command, tmp_path):
    (tmp_path / "a.csv").write_text(TABLE.replace("robot", "\x1b[2Jrobot"))
    (tmp_path / "b.csv").write_text(TABLE.replace("2.8", "1.2"))
    (tmp_path / "c.json").write_text("{")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = command("inspect", f"--corpus={tmp_path}", status=2)
    assert "b.csv, line 4" in result.stderr and "c.json, line 1" in result.stderr
    assert "|===H====E " in result.stdout and "\x1b" not in result.stdout
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_file_with_no_dialogue_is_told_so(command, data):
    result = command("inspect", f"--corpus={data}/formats/textgrid/mary.TextGrid", status=2)
    assert "holds no dialogue" in result.stderr and "one speaker" in result.stderr


def test_map_task_is_read_without_tensorflow(command, data):
    result = command("inspect", f"--corpus={data}/maptask", "--json", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    figures = json.loads(result.stdout)
    assert (figures["dialogues"], figures["groups"], figures["sufficiency"]["enough"]) == (96, 6, True)
    assert "turn_models.corpus.load" in result.stderr and "tensorflow" not in result.stderr


@pytest.mark.parametrize(
    ("name", "dialogues", "with_audio", "language"),
    [
        ("harper_valley", 12, 12, "en"),
        ("spokenwoz", 6, 6, "en"),
        ("switchboard_words", 67, 0, "en"),
        ("primock57", 45, 0, "en"),
        ("jcre3", 70, 0, "ja"),
        ("formats/chat", 4, 0, "en"),
    ],
)
def test_real_folders_are_read_as_they_are(data, name, dialogues, with_audio, language):
    figures = inspect_corpus(InspectSettings(corpus=data / name))
    assert [figures[key] for key in ("dialogues", "with_audio", "language")] == [dialogues, with_audio, language]
    assert figures["problems"] == [] and figures["holds"] and figures["ends"]


def test_accents_under_an_ascii_locale(command, tmp_path):
    (tmp_path / "café.csv").write_bytes(TABLE.replace("user", "Zoë").encode())
    narrow = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "Zo\\xeb" in command("inspect", tmp_path, env=narrow).stdout
    assert "Zoë" in json.loads(command("inspect", tmp_path, "--json", env=narrow).stdout)["speaker_names"]


def test_an_unknown_home_folder_is_a_missing_path(command):
    assert "does not exist" in command("inspect", "--corpus=~nouser/x", "--backchannels=~nouser/y", status=2).stderr


def test_wide_characters_keep_the_columns_aligned(command, tmp_path):
    (tmp_path / "d.csv").write_bytes(TABLE.replace("robot", "ロボット").encode())
    lanes = [line for line in command("inspect", tmp_path).stdout.split("\n") if line.endswith("|")]
    assert [lane.split("|")[0] for lane in lanes] == ["  user      ", "  ロボット  "]
