"""A live conversation becomes a corpus."""

import json

import numpy as np
import pytest
import soundfile

from turn_models.cli.main import main
from turn_models.corpus.acoustics.audio import read_span
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings
from turn_models.runtime import InputError, TurnDetector
from turn_models.runtime.io import recorder

RATE = 16_000


@pytest.fixture(scope="module")
def demo():
    return load_corpus(CorpusSettings(corpus="demo")).dialogues


@pytest.fixture(scope="module")
def sentence(demo):
    ipu = max((ipu for ipu in demo[0].ipus if ipu.speaker == "user"), key=lambda ipu: ipu.end_s - ipu.start_s)
    return read_span(demo[0].tracks["user"], ipu.start_s, ipu.end_s, RATE)


def converse(detector, sentence, announced=True):
    # user   |--a--|  |--b--|     |--c--|           |--d--|
    # robot                    |-----|      |-----|
    def robot(call, *text):
        return announced and getattr(detector, call)(*text)

    robot("robot_started", "こんにちは")
    detector.push_silence(1)
    robot("robot_stopped")
    for text, pause_s in (("あ", 0.4), ("い", 0.7)):
        detector.push_audio(np.pad(sentence, (0, round(pause_s * RATE))))
        detector.push_text(text, final=True)
    robot("robot_started", "はい、わかりました")
    detector.push_audio(np.pad(sentence[:RATE], (RATE // 2, 0)))
    robot("robot_stopped")
    detector.push_audio(np.pad(sentence[RATE:], (0, RATE)))
    robot("robot_started", "=どうぞ")
    detector.push_silence(2)
    robot("robot_stopped")
    detector.push_audio(np.pad(sentence, RATE))


@pytest.mark.parametrize("announced", [True, False])
def test_a_cut_in_is_recorded_as_a_hold(sentence, tmp_path, announced):
    detector = TurnDetector(language="ja", cut_in=0.01, max_wait_s=0.6, record=tmp_path / "day")
    converse(detector, sentence, announced)
    [killed] = load_corpus(CorpusSettings(corpus=tmp_path / "day")).dialogues
    detector.finish()
    [dialogue] = load_corpus(CorpusSettings(corpus=tmp_path / "day")).dialogues
    for each in (killed, dialogue):
        assert [pause.is_end for pause in each.pauses if pause.of_user][:3] == [False, False, True]
    assert [hypothesis.text for hypothesis in dialogue.hypotheses] == ["あ", "い"]
    assert np.abs(read_span(dialogue.tracks["user"], 1, 2, RATE) - sentence[:RATE]).max() < 1e-4
    assert {path.stat().st_mode & 0o077 for path in (tmp_path / "day").iterdir()} == {0}


def test_nothing_is_written_unasked_or_for_silence(sentence, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    converse(TurnDetector(), sentence)
    silent = TurnDetector(record=".")
    silent.push_silence(3)
    silent.finish()
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="another folder"):
        TurnDetector(record="file")


def test_one_long_recording_by_detect_can_be_trained_on(demo, tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "_PIECE_S", 60)
    soundfile.write(
        tmp_path / "day.wav",
        np.concatenate([soundfile.read(each.tracks["user"].path)[0][:, 1] for each in demo[:6]]),
        soundfile.info(demo[0].tracks["user"].path).samplerate,
    )
    flags = ["--language=ja", f"--record={tmp_path / 'day'}", f"--learned={tmp_path / 'place.json'}"]
    assert main(["detect", *flags, str(tmp_path / "day.wav")]) == 0
    assert json.loads((tmp_path / "place.json").read_text())["holds"] > 30
    assert len(list(tmp_path.glob("day/*.wav"))) >= 4
    quick = ["--epochs=1", "--calibration_folds=0", "--language=ja"]
    assert main(["train", f"--corpus={tmp_path / 'day'}", f"--run_dir={tmp_path / 'run'}", *quick]) == 0
