import csv
import json
import shutil
from importlib.util import find_spec

import numpy as np
import pytest
import soundfile

from turn_models.corpus.settings import CorpusSettings


@pytest.fixture
def audio(tmp_path):
    folder = tmp_path / "audio"
    folder.mkdir()
    shutil.copy(CorpusSettings(corpus="demo").corpus_path / "guide01.ogg", folder)
    return folder


@pytest.mark.parametrize("kind", ["csv", "TextGrid", "eaf"])
def test_a_draft_reads_back_with_its_audio_and_the_same_labels(command, audio, tmp_path, kind):
    result = command("label", audio, f"--format={kind}", f"--out_dir={tmp_path / 'labels'}")
    figures = json.loads(command("inspect", tmp_path / "labels", "--json").stdout)
    assert f"guide01.{kind}: {figures['ipus']} IPUs, {figures['ends']} ends, {figures['holds']} holds" in result.stdout
    assert min(figures["ends"], figures["holds"]) > 10
    assert [path.name for path in audio.iterdir()] == ["guide01.ogg"]


def test_corrections_are_never_replaced(command, audio, tmp_path):
    draft = tmp_path / "guide01.csv"
    draft.write_text("corrected")
    assert "left as it is" in command("label", audio, f"--out_dir={tmp_path}").stdout
    assert "another --out_dir" in command("label", audio, f"--out_dir={tmp_path}", status=2).stderr
    assert draft.read_text() == "corrected"


def test_a_silent_recording_is_named(command, audio, tmp_path):
    soundfile.write(audio / "silent.wav", np.zeros((8000, 2)), 8000)
    result = command("label", audio, f"--out_dir={tmp_path / 'out'}")
    assert "silent.wav: fewer than two speakers" in result.stderr
    assert "silent" not in (tmp_path / "out" / "manifest.csv").read_text()


@pytest.mark.skipif(find_spec("transformers") is not None, reason="Whisper is installed")
def test_whisper_says_how_to_install_it(command, audio, tmp_path):
    result = command("label", audio, "--whisper=openai/whisper-tiny", f"--out_dir={tmp_path}", status=2)
    assert "[pretrained]" in result.stderr


@pytest.mark.skipif(find_spec("transformers") is None, reason="the `pretrained` extra is not installed")
def test_whisper_gives_each_ipu_its_own_words(command, data, tmp_path):
    samples, rate = soundfile.read(data / "spokenwoz" / "audio" / "SNG0072.wav", frames=8000 * 4 + 2000)
    soundfile.write(tmp_path / "call.wav", samples, rate)
    command("label", tmp_path / "call.wav", "--whisper=openai/whisper-tiny", f"--out_dir={tmp_path}")
    first, second = csv.DictReader((tmp_path / "call.csv").read_text().splitlines())
    assert first["text"] == "hello"
    assert "customer service" in second["text"]
