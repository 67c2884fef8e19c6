import csv
import json
import shutil

import numpy as np
import pytest
from scipy.special import lambertw
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from turn_models import files
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings
from turn_models.training.folder import locked

QUICK = ("--epochs=2", "--calibration_folds=0", "--units=16")


def record(folder):
    return json.loads((folder / "run.json").read_text())


def events(folder):
    with (folder / "report/events.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def fitted(folder):
    return {name: record(folder)[name] for name in ("calibration", "policy", "vocabulary", "timer_wait_s", "split")}


def test_a_run_learns_a_cue_beats_the_timer_and_repeats_from_its_flagfile(run, corpus, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    printed = run("train", f"--corpus={corpus}", f"--run_dir={first}", "--epochs=6")
    assert all(words in printed for words in ("both speakers", "validation loss", "* best yet"))
    assert max(len(line) for line in printed.splitlines() if line.startswith("Epoch")) <= 100
    run("evaluate", f"--run_dir={first}")
    metrics = json.loads((first / "report/metrics.json").read_text())
    assert metrics["model"]["auc"]["value"] > 0.9
    assert metrics["model"]["latency_s"]["0.1"]["value"] < 0.5 * metrics["timer"]["latency_s"]["0.1"]["value"]
    assert {row["dialogue"] for row in events(first)} == set(record(first)["split"]["test"])
    assert [len(part) for part in record(first)["split"].values()] == [6, 2, 2]
    assert record(first)["training"]["calibration_holds"] > 300  # out of fold, as validation has about 95

    run("train", f"--flagfile={first / 'flags.txt'}", f"--run_dir={second}")
    assert fitted(second) == fitted(first)


def test_changing_the_test_part_changes_no_fitted_value(run, corpus, write_corpus, tmp_path):
    flags = (f"--corpus={corpus}", "--model=linguistic", "--layers=1", *QUICK)
    run("train", *flags, f"--run_dir={tmp_path / 'before'}")
    other = write_corpus(tmp_path / "other", seed=1, ipus=30)
    for name in record(tmp_path / "before")["split"]["test"]:
        (corpus / f"{name}.csv").write_text((other / f"{name}.csv").read_text().replace("river", "lake"))
    run("train", *flags, f"--run_dir={tmp_path / 'after'}")
    assert fitted(tmp_path / "after") == fitted(tmp_path / "before")


def test_a_moved_fusion_run_gives_the_fsttm_waits_of_the_closed_form(run, runs, tmp_path):
    folder = shutil.copytree(runs("fusion_demo"), tmp_path / "moved")
    flags = [f"--compare={folder / 'model.tflite'}", "--noreport_audio", "--noadapt"]
    printed = run("evaluate", f"--run_dir={folder}", *flags)
    assert all(word in printed for word in ("ynthetic", "acoustic", "linguistic", "model.tflite"))
    policy, mu = record(folder)["policy"], record(folder)["training"]["mean_hold_s"]
    p_end, wait_s = np.array([(row["p_end"], row["wait_s"]) for row in events(folder)], float).T
    expected_s = mu * lambertw(np.exp(policy["level"]) * (1 - p_end) / (p_end * mu)).real
    assert np.allclose(wait_s, np.clip(expected_s, 0.2, policy["max_wait_s"]), atol=0.003)
    assert {row["speaker"] for row in events(folder)} == {"user"}

    run("evaluate", f"--run_dir={folder}", "--noreport_audio")
    adapted_s = np.array([row["wait_s"] for row in events(folder)], float)
    first = 1 + [row["label"] for row in events(folder)].index("hold")  # from then on it adapts
    assert np.allclose(adapted_s[:first], wait_s[:first])
    assert not np.allclose(adapted_s, wait_s, atol=0.003)
    shifts = np.log(p_end / (1 - p_end) * adapted_s) + adapted_s / mu - policy["level"]
    free = (adapted_s > 0.2) & (adapted_s < policy["max_wait_s"])
    assert np.abs(np.diff(shifts[free])).mean() < 0.15  # about 6% of a usual wait


def test_tensorboard_opens_on_loss_f1_and_latency_with_the_curves_overlaid(runs):
    folders = (runs("fusion_demo") / "tensorboard").iterdir()
    tags = {folder.name: sorted(EventAccumulator(str(folder)).Reload().Tags()["tensors"]) for folder in folders}
    loss, f1, latency = tags["fusion validation"][:3]
    assert ("Loss" in loss, "F1" in f1, "Latency" in latency) == (True, True, True)
    assert {name for name in tags if loss in tags[name]} == {
        f"{model} {part}" for model in ("fusion", "acoustic", "linguistic") for part in ("training", "validation")
    }
    assert tags["timer"] == [latency]
    assert [tag.split()[-1] for tag in tags["validation"]] == ["latency", "Calibration"]
    assert "_hparams_/session_start_info" in tags["training"]


def test_cross_validation_tests_every_dialogue_once_and_leaves_a_model(run, corpus, tmp_path):
    folder = tmp_path / "run"
    run("train", f"--corpus={corpus}", f"--run_dir={folder}", "--folds=2", *QUICK)
    assert "Cross-validated" in run("evaluate", f"--run_dir={folder}")
    rows = [(row["dialogue"], row["end_s"]) for row in events(folder)]
    assert len(rows) == len(set(rows)) == 10 * 79
    run("export", f"--run_dir={folder}")
    assert (folder / "model.tflite").exists()


def test_nothing_is_scored_by_a_model_that_was_fitted_on_it(run, corpus, write_corpus, tmp_path):
    base, tuned, fresh = tmp_path / "base", tmp_path / "tuned", write_corpus(tmp_path / "fresh", 4, seed=5)
    run("train", f"--corpus={corpus}", f"--test_corpus={fresh}", f"--run_dir={base}", *QUICK, "--epochs=6")
    assert record(base)["split"]["test"] == []
    run("evaluate", f"--run_dir={base}")
    assert len(events(base)) == 4 * 79
    assert "fitted on every one" in run("evaluate", f"--run_dir={base}", f"--corpus={corpus}", status=2)

    (corpus / "d1.csv").write_text((corpus / "d1.csv").read_text().replace("river", "corrected"))
    assert "fitted on every one" in run("evaluate", f"--run_dir={base}", f"--corpus={corpus}", status=2)
    shutil.copy(corpus / "d0.csv", fresh / "renamed.csv")
    assert "1 dialogues are left out" in run("evaluate", f"--run_dir={base}", f"--corpus={fresh}")

    # With this rate it can learn nothing, so all that it knows was inherited.
    run("train", f"--corpus={fresh}", f"--run_dir={tuned}", f"--init_from={base}", "--learning_rate=1e-7", *QUICK)
    assert "renamed" in record(tuned)["split"]["train"]
    assert record(tuned)["training"]["epochs"][0]["validation_auc/streaming"] > 0.85
    assert "was fitted on" in run("evaluate", f"--run_dir={base}", f"--compare={tuned}", status=2)


def test_a_model_that_knows_nothing_is_a_timer(run, write_corpus, tmp_path):
    corpus, folder = write_corpus(tmp_path / "noise", dialogues=20, informative=False), tmp_path / "run"
    run("train", f"--corpus={corpus}", f"--run_dir={folder}")
    run("evaluate", f"--run_dir={folder}")
    waits_s = np.array([row["wait_s"] for row in events(folder)], float)
    assert np.abs(waits_s / record(folder)["timer_wait_s"] - 1).mean() < 0.1


def test_a_run_is_never_overwritten_unasked(run, runs, corpus, tmp_path):
    folder = shutil.copytree(runs("streaming_demo"), tmp_path / "run")
    run("evaluate", f"--run_dir={folder}", "--noreport_audio")
    mine = [
        "notes.txt",
        "report/notes.txt",
        "deploy/robot.py",
        "deploy/README.md",
        "tensorboard/a.png",
        "acoustic.tflite",
    ]
    for name in mine:
        (folder / name).write_text("mine")
    flags = (f"--corpus={corpus}", f"--run_dir={folder}", *QUICK)
    before = record(folder)
    assert "--overwrite" in run("train", *flags, status=2)
    assert "needs a corpus with audio" in run("train", *flags, "--overwrite", "--model=fusion", status=2)
    vectors = "--model=linguistic", f"--word_vectors={folder / 'notes.txt'}"
    assert "word2vec format" in run("train", *flags, "--overwrite", *vectors, status=2)
    with locked(folder):
        assert "Another command" in run("train", *flags, "--overwrite", status=2)
    assert record(folder) == before

    run("train", *flags, "--overwrite")
    assert not (folder / "model.tflite").exists()  # it was the old model's
    assert {(folder / name).read_text() for name in mine} == {"mine"}
    assert sorted(path.name for path in folder.glob("[rd]e*/*")) == ["README.md", "notes.txt", "robot.py"]
    assert (folder / "check_pauses.npz").stat().st_mode & 0o077 == 0
    assert "overwrite=True" not in (folder / "flags.txt").read_text()


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--epoch=3", "Did you mean --epochs?"),
        ("--epochs=many", "--epochs=many"),
        ("--model=lstm", "Use one of: streaming"),
        ("--target_cut_in=10", "from 0.001 to 0.9"),
        ("--flagfile=absent.flags", "absent.flags"),
        ("--word_vectors=absent.vec", "is not a file"),
        ("--user=C", "C"),
        ("--model=acoustic", "Give --model=linguistic"),
        ("--layers=2", "--layers=2 has no effect on --model=streaming"),
        ("--fusion=staged", "has no effect"),
        ("--spec_augment", "has no effect on a run that reads text alone"),
        ("--model=forest", "need intentions"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_folder(run, corpus, tmp_path, flag, cause):
    assert cause in run("train", f"--corpus={corpus}", f"--run_dir={tmp_path / 'run'}", flag, status=2)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("name", ["checkpoints/main.npz", "run.json", "model.keras"])
def test_a_folder_that_is_no_run_loses_nothing(run, corpus, tmp_path, name):
    files.write_text(tmp_path / name, '{"mine": 1}')
    assert "would be lost" in run("train", f"--corpus={corpus}", f"--run_dir={tmp_path}", "--overwrite", status=2)
    assert (tmp_path / name).read_text() == '{"mine": 1}'


def test_a_compared_run_gets_the_words_at_the_same_lag(run, corpus, tmp_path):
    assert "never longer than" in run("train", f"--corpus={corpus}", f"--run_dir={tmp_path / 'run'}", *QUICK)
    assert "usually waits" in run("export", f"--run_dir={tmp_path / 'run'}")
    copy = shutil.copytree(tmp_path / "run", tmp_path / "copy")
    run(
        "evaluate",
        f"--run_dir={tmp_path / 'run'}",
        f"--compare={copy},{copy / 'model.tflite'}",
        "--recognizer_lag_ms=900",
    )
    *_, other, file = json.loads((tmp_path / "run/report/metrics.json").read_text())["others"]
    assert other["over_model"]["sooner_s"]["0.1"]["value"] == 0
    assert file["over_model"]["auc"]["value"] == pytest.approx(0, abs=0.02)


def test_the_readmes_recipe_on_a_dozen_calls_gives_a_usable_wait(run, data, tmp_path):
    printed = run("train", f"--corpus={data / 'harper_valley'}", "--user=caller", f"--run_dir={tmp_path}")
    dialogues = load_corpus(CorpusSettings(corpus=data / "harper_valley", user="caller")).dialogues
    validation = (each for each in dialogues if each.name in record(tmp_path)["split"]["validation"])
    holds = sum(pause.of_user and not pause.is_end for each in validation for pause in each.pauses)
    assert f" {holds} holds." in printed
    assert record(tmp_path)["usual_wait_s"] < 2.2
    assert record(tmp_path)["settings"]["epochs"] == 5


def test_too_few_dialogues(run, write_corpus, tmp_path):
    corpus = write_corpus(tmp_path / "two", dialogues=2)
    assert "Too few dialogues" in run("train", f"--corpus={corpus}", f"--run_dir={tmp_path / 'run'}", status=2)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [("run.json", '{"format_version": 99}', "Upgrade"), ("run.json", "{", "damaged"), ("model.keras", "x", "damaged")],
)
def test_a_damaged_or_newer_run_is_named(run, runs, tmp_path, name, content, cause):
    folder = shutil.copytree(runs("streaming_demo"), tmp_path / "run")
    (folder / name).write_text(content)
    assert cause in run("export", f"--run_dir={folder}", status=2)
