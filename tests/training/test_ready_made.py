"""The ready-made model: as it is shipped, as a run, and as the start of training."""

import json
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

from turn_models import TrainSettings, train
from turn_models.runtime import InputError, TurnDetector
from turn_models.runtime.ready_made import FOLDER


def metrics(folder):
    return json.loads((folder / "report/metrics.json").read_text())


@pytest.mark.parametrize(
    ("language", "question", "answer"), [("en", "Would you like a receipt?", "yes"), ("ja", "開けましょうか", "はい")]
)
def test_a_plain_yes_is_answered_within_0_6_s(language, question, answer):
    from benchmarks.ready_made import waits_s

    assert waits_s(language, question, [answer])[0] <= 0.6


@pytest.mark.parametrize(
    ("language", "question", "groups"),
    [("en", "And your number?", ["202", "555", "0147"]), ("ja", "お電話番号は", ["080", "2468", "1357"])],
)
def test_a_phone_number_in_groups_is_not_cut_in_on(language, question, groups):
    from benchmarks.ready_made import waits_s

    *inside, last = waits_s(language, question, groups)
    assert min(inside) > max(1.0, last)


def test_any_other_language_goes_by_sound_and_timing():
    assert [TurnDetector(language=code).reads_text for code in ("en-US", "ja", "de")] == [True, True, False]
    with pytest.raises(InputError, match="language code"):
        TurnDetector(language="Japanese")
    with pytest.raises(InputError, match="only one"):
        TurnDetector(FOLDER / "en.tflite", language="ja")


def test_japanese_needs_no_tokenizer_and_the_files_are_small():
    code = "import sys; from turn_models.runtime import TurnDetector; d = TurnDetector(language='ja')\n"
    code += "d.push_text('はい', True); print(d.finish()[-1].event, {'nagisa', 'tensorflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "turn_end set()\n"
    assert max(path.stat().st_size for path in FOLDER.glob("*.tflite")) < 1_500_000


def test_a_starter_run_is_the_shipped_model_and_tells_ends_from_holds_on_real_calls(run, data, tmp_path):
    run("starter", f"--run_dir={tmp_path}")
    assert "--corpus" in run("evaluate", f"--run_dir={tmp_path}", status=2)
    run("evaluate", f"--run_dir={tmp_path}", f"--corpus={data / 'harper_valley'}", f"--compare={FOLDER / 'en.tflite'}")
    assert metrics(tmp_path)["model"]["auc"]["value"] > 0.72
    assert metrics(tmp_path)["others"][-1]["over_model"]["auc"]["value"] == pytest.approx(0, abs=0.01)
    assert "no audio" in run("evaluate", f"--run_dir={tmp_path}", f"--corpus={data / 'switchboard_words'}")
    assert metrics(tmp_path)["verdict"]["outcome"] == "sooner"


def test_training_starts_from_it_and_the_report_sets_them_side_by_side(run, runs, data, tmp_path):
    run("evaluate", f"--run_dir={runs('streaming_calls')}", f"--report_dir={tmp_path / 'report'}")
    [ready] = (each for each in metrics(tmp_path)["others"] if each["name"] == "ready-made")
    assert ready["over_model"]["auc"]["value"] < 0.05
    # At this rate nothing is learned, so a run scores as what it started from.
    still = [f"--corpus={data / 'switchboard_words'}", "--learning_rate=1e-7", "--epochs=1"]
    run("train", *still, f"--run_dir={tmp_path / 'warm'}")
    run("train", *still, f"--run_dir={tmp_path / 'afresh'}", "--init_from=none")
    first, warm = (json.loads((tmp_path / name / "run.json").read_text()) for name in ("afresh", "warm"))
    assert first["ready_made"] is None
    areas = [each["training"]["epochs"][0]["validation_auc/streaming"] for each in (warm, first)]
    assert areas[0] > 0.7 > 0.6 > areas[1]
    assert first["vocabulary"] == warm["vocabulary"] == []


def test_little_data_moves_the_weights_only_its_share_of_the_way(monkeypatch, tmp_path):
    def change(share):
        monkeypatch.setattr("turn_models.training.learners._supported_share", lambda _: share)
        run = train(TrainSettings(corpus="demo", run_dir=tmp_path / str(share), epochs=1, calibration_folds=0))
        pairs = zip(run.heads[0].model.get_weights(), run.ready_made.model.get_weights(), strict=True)
        return np.concatenate([np.ravel(now - before) for now, before in pairs])

    whole = change(1.0)
    assert np.abs(whole).max() > 1e-4
    assert np.allclose(change(0.25), whole / 4, atol=1e-6)


def write_whisper(folder, width=32):
    """With random weights, in the layout of the hub's."""
    shapes = {"conv1": (width, 80, 3), "conv2": (width, width, 3), "embed_positions": (1500, width)}
    for layer in (f"layers.{n}" for n in range(4)):
        shapes |= {f"{layer}.self_attn.{part}_proj": (width, width) for part in ("q", "k", "v", "out")}
        shapes |= {f"{layer}.fc{n}": (width, width) for n in (1, 2)}
        shapes |= {f"{layer}.{name}_layer_norm": (width,) for name in ("self_attn", "final")}
    chance, folder = np.random.default_rng(0), folder / "whisper"
    weights = {f"{name}.weight": shape for name, shape in shapes.items()} | {
        f"{n}.bias": s[:1] for n, s in shapes.items()
    }
    folder.mkdir()
    save_file(
        {f"model.encoder.{name}": chance.normal(0, 0.1, shape).astype(np.float32) for name, shape in weights.items()},
        folder / "model.safetensors",
    )
    (folder / "config.json").write_text('{"model_type": "whisper", "encoder_layers": 4, "encoder_attention_heads": 2}')
    return folder


def test_a_whisper_from_a_folder_goes_inside_the_one_file(run, tmp_path):
    flags = ["--corpus=demo", f"--run_dir={tmp_path / 'run'}", "--epochs=1", "--calibration_folds=0"]
    assert "cannot be loaded" in run("train", *flags, f"--speech_encoder={tmp_path}", status=2)
    run("train", *flags, f"--speech_encoder={(whisper := write_whisper(tmp_path))}", "--overwrite")
    (whisper / "model.safetensors").unlink()
    run("export", f"--run_dir={tmp_path / 'run'}")
    detector = TurnDetector(tmp_path / "run/model.tflite", own_vad=True)
    assert "whisper" in detector.info.inputs.names
    detector.push_audio(np.random.default_rng(0).normal(0, 0.1, 16_000), True)
    assert detector.finish()[-1].event == "turn_end"
