import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FLAGFILES = {path.stem: path for paper in ("lala", "aldeneh") for path in (ROOT / "configs").glob(f"{paper}_*.flags")}
# Each of these is one experiment, so the tests that run the first run them all.
SAME = [
    ("lala_table2", "lala_table3", "lala_figure3", "lala_figure4"),
    ("lala_table4", "lala_table5", "lala_figure5"),
    ("aldeneh_table2", "aldeneh_table1"),
    ("aldeneh_table3", "aldeneh_table4"),
]


@pytest.mark.parametrize("names", SAME)
def test_flagfiles_of_one_experiment_agree(names):
    assert len({re.sub(r"#.*\n", "", FLAGFILES[name].read_text()) for name in names}) == 1


def test_every_flagfile_is_documented_and_run():
    named = re.findall(r"`((?:lala|aldeneh)_\w+)`", (ROOT / "docs" / "papers.md").read_text("utf-8"))
    assert set(named) == set(FLAGFILES)
    tests = "".join(path.read_text("utf-8") for path in Path(__file__).parent.glob("*.py"))
    assert [name for name in FLAGFILES if f'"{name}"' not in tests] == []


@pytest.mark.parametrize(
    ("flagfile", "flags", "message"),
    [
        ("lala_window", ["--vary=windows"], "--vary must name one of"),
        ("lala_window", ["--vary=user"], "--vary must name one of"),
        ("lala_window", ["--variants=500,500"], "two or more values"),
        ("lala_window", ["--variants=500,whole"], "takes whole numbers"),
        ("lala_window", ["--variants=500,-1"], "out of range"),
        ("lala_window", ["--variants=500,505"], "multiple of 10"),
        ("lala_window", ["--test_corpus=demo", "--corpus=demo"], "is in --corpus too"),
        ("lala_balance", ["--variants=no,maybe"], "true or false"),
        ("lala_table4", ["--folds=3"], "Leave --folds out"),
        ("lala_table4", ["--vary=units"], "belong to --study=compare"),
        ("lala_table4", ["--init_from=elsewhere"], "Leave --init_from out"),
        ("lala_hypotheses", [], "needs --hypotheses"),
        ("aldeneh_table3", ["--methods=svm"], "forest, lstm, mt_lstm"),
        ("aldeneh_table3", ["--grid_units=2"], "out of range"),
        ("aldeneh_table3", ["--intention_weight=0"], "--methods=lstm"),
        ("aldeneh_table3", ["--folds=20"], "Too few dialogues"),
    ],
)
def test_a_mistake_is_named_before_any_training(study, tmp_path, capsys, flagfile, flags, message):
    study(flagfile, tmp_path, *flags, status=2, small=[])
    assert message in capsys.readouterr().err
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("flagfile", "message"),
    [("lala_table4", "two or more scenarios"), ("aldeneh_table2", "--intentions"), ("aldeneh_table3", "--intentions")],
)
def test_a_corpus_that_lacks_what_the_study_needs(study, data, tmp_path, capsys, flagfile, message):
    study(flagfile, tmp_path, f"--corpus={data / 'spokenwoz'}", status=2)
    assert message in capsys.readouterr().err


def test_a_finished_study_or_run_is_kept(study, tmp_path, capsys):
    first = study("aldeneh_table2", tmp_path).table("table2")
    study("aldeneh_table2", tmp_path, "--unit=ipu", status=2)
    assert "--overwrite" in capsys.readouterr().err
    assert study("aldeneh_table1", tmp_path).table("table2") == first
    assert study("aldeneh_table2", tmp_path, "--unit=ipu", "--overwrite").table("table2") != first
    (tmp_path / "run.json").write_text("{}")
    study("aldeneh_table2", tmp_path, "--overwrite", status=2)
    assert "holds a training run" in capsys.readouterr().err


def test_help_and_counting_need_no_tensorflow(tmp_path):
    line = ["study", "--study=intentions", "--corpus=demo", f"--run_dir={tmp_path}"]
    code = f"from turn_models.cli.main import main; main(['study', '--help']); assert main({line}) == 0"
    subprocess.run([sys.executable, "-c", f"import sys; {code}; assert 'tensorflow' not in sys.modules"], check=True)
