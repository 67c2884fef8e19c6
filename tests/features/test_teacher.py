import json
from unittest import mock

import numpy as np
import pytest

from turn_models import TrainSettings, train
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings
from turn_models.features.steps import StepMaker
from turn_models.features.teacher import TeacherStates, language_model
from turn_models.runtime.inputs.declared import FIRST_WORD
from turn_models.runtime.inputs.spec import InputSpec

TABLE = np.random.default_rng(0).normal(size=(1000, 48))


def by_last_letter(pieces):
    return TABLE[[ord(piece[-1]) % len(TABLE) for piece in pieces]]


def test_each_token_is_taught_what_the_teacher_made_of_that_very_word():
    dialogues = load_corpus(CorpusSettings(corpus="demo", ignore_audio=True)).dialogues[:4]
    spec = InputSpec(("tokens", "timing"), language="ja", vocabulary=("です", "は"), max_tokens=12, carries_state=True)
    encoder = StepMaker(spec)
    steps = encoder.steps(dialogues, encoder.conditions, teacher_states=TeacherStates(dialogues, spec, by_last_letter))
    batch = {name: each.numpy() for name, each in steps.batch(np.arange(len(steps))).items()}
    first, second = (
        batch["taught"][(batch["tokens"] == FIRST_WORD + rank) & (batch["teacher_row"] >= 0)] for rank in (0, 1)
    )
    assert min(len(first), len(second)) > 20
    assert np.allclose(first, first[0], atol=1e-4)
    assert np.allclose(second, second[0], atol=1e-4)
    assert not np.allclose(first[0], second[0], atol=0.1)


def test_the_teacher_reads_the_training_part_alone_and_is_learned_from(tmp_path):
    read = mock.Mock(side_effect=by_last_letter)
    flags = {
        "corpus": "demo",
        "ignore_audio": True,
        "epochs": 6,
        "patience": 0,
        "learning_rate": 0.03,
        "calibration_folds": 0,
    }
    with mock.patch("turn_models.training.one_run.language_model", return_value=read):
        run = train(TrainSettings(run_dir=tmp_path, teacher="any", **flags))
    assert read.call_count == len(run.split["train"])
    first, *_, last = json.loads((tmp_path / "run.json").read_text())["training"]["epochs"]
    assert last["train_loss_taught/streaming"] < 0.9 * first["train_loss_taught/streaming"]
    assert "taught" not in [layer.name for layer in run.heads[0].model.layers]


def test_a_real_teachers_view_of_a_word_does_not_depend_on_later_ones():
    pytest.importorskip("transformers", reason="the `pretrained` extra is not installed")
    read = language_model("distilbert/distilgpt2")
    pieces = ["\nA: where", " did", " you", " go"] * 120
    states = read(pieces)
    assert states.shape == (480, 2 * 768)
    assert np.allclose(read([*pieces[:400], " elsewhere"])[:400], states[:400], atol=0.01)
