import importlib.util
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from turn_models.corpus.dialogue import Dialogue, Segment, Track
from turn_models.corpus.labels import LabelRules, label_dialogue
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings
from turn_models.evaluation.peers.smart_turn import SmartTurn, score_smart_turn, turn_so_far
from turn_models.metrics.classification import auc
from turn_models.runtime.errors import InputError

installed = pytest.mark.skipif(not importlib.util.find_spec("pipecat"), reason="Smart Turn is not installed")


def users_pauses(tracks):
    # user           |--I went--|      |--to Kyoto--|    |--by a very slow train--|
    # robot  |-hi-|                |mm|                                              |--when--|
    speech = [
        ("robot", 0, 1, "good morning"),
        ("user", 2, 3, "I went"),
        ("robot", 3.1, 3.3, "mm"),
        ("user", 3.6, 5, "to Kyoto"),
        ("user", 5.5, 12, "by a very slow train"),
        ("robot", 12.1, 13, "when was that"),
    ]
    dialogue = Dialogue("call", tuple(Segment(*row) for row in speech), tracks)
    return label_dialogue(dialogue, LabelRules.load("en")).pauses[1:]


def test_the_peer_hears_the_turn_so_far():
    spans_s = [turn_so_far(pause) for pause in users_pauses({})]
    assert np.array(spans_s) == pytest.approx(np.array([(1.5, 3), (1.5, 5), (4.2, 12)]))


@installed
def test_nothing_after_the_ipu_changes_its_score(tmp_path):
    def score(silent_from_s):
        samples = np.random.default_rng(0).normal(0, 0.1, 13 * 8000) * np.sin(np.arange(13 * 8000) / 700)
        samples[round(silent_from_s * 8000) :] = 0
        soundfile.write(tmp_path / "user.wav", samples, 8000)
        pause = users_pauses({"user": Track(tmp_path / "user.wav")})[1]
        return score_smart_turn([pause, replace(pause, is_end=True, gap_s=0.05)]).p_end.tolist()

    assert score(13) == score(5) != score(4)
    assert len(set(score(13))) == 1


@installed
def test_it_tells_ends_from_holds_in_real_calls(data):
    dialogues = load_corpus(CorpusSettings(corpus=data / "spokenwoz")).dialogues
    pauses = [pause for dialogue in dialogues for pause in dialogue.pauses][::2]
    assert auc([pause.is_end for pause in pauses], score_smart_turn(pauses).p_end) > 0.65


def test_a_corpus_without_audio_is_refused():
    with pytest.raises(InputError, match="call has none for user"):
        score_smart_turn(users_pauses({}))


def test_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install onnxruntime pipecat-ai"):
        SmartTurn()
