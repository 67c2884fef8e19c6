import shutil

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from turn_models.corpus.intentions import INTENTIONS

SMALL = ["--folds=2", "--grid_layers=1", "--grid_units=4,8", "--ensemble=2", "--epochs=1"]


@pytest.fixture(scope="module")
def protocol(study, tmp_path_factory):
    return study("aldeneh_table3", tmp_path_factory.mktemp("protocol"), small=SMALL)


def columns(rows, *names):
    return [np.array([row[name] for row in rows]) for name in names]


def test_tables_1_and_2_on_switchboard(study, data, tmp_path):
    found = study("aldeneh_table2", tmp_path, f"--corpus={data / 'switchboard_words'}")
    acts = {row["Intention"]: set(row["Acts, commonest first"].split()) for row in found.table("table1")}
    assert (acts["statement"], acts["question"]) == ({"sd", "h", "bf"}, {"qy", "qo", "qh"})
    *rows, total = found.table("table2")
    counts = np.array(columns(rows, "Holds", "Switches"))
    assert counts.sum(1).tolist() == [total["Holds"], total["Switches"]]
    # As in the paper, these two are mostly followed by a switch.
    assert {INTENTIONS[n] for n in np.flatnonzero(counts[1] > 2 * counts[0])} == {"backchannel", "question"}
    assert f"chi-square {stats.chi2_contingency(counts).statistic:.1f} with 6 degrees" in found.printed
    assert "p < 0.001" in found.printed


def test_table_3_agrees_with_scikit_learn(protocol):
    rows = protocol.rows("tables/predictions.csv")
    label, fold = columns(rows, "label", "fold")
    assert len({row["dialogue"] for row in rows}) == len({(row["dialogue"], row["fold"]) for row in rows}) == 12
    table, aucs = {row["Method"]: row for row in protocol.table("table3")}, {}
    assert list(table) == ["Random", "Forest", "LSTM", "MT-LSTM"]
    for method in list(table)[1:]:
        scores = columns(rows, method)[0].astype(float)
        folds = [(label[fold == n] == "end", scores[fold == n]) for n in "12"]
        aucs[method] = [metrics.roc_auc_score(*each) for each in folds]
        macro = [
            metrics.precision_recall_fscore_support(is_end, p_end > 0.5, average="macro", zero_division=0)[:3]
            for is_end, p_end in folds
        ]
        ours = [table[method][name]["value"] for name in ("Precision", "Recall", "F1", "AUC")]
        assert ours == pytest.approx([*np.mean(macro, 0), np.mean(aucs[method])], abs=1e-5)
    [gain] = (row for row in protocol.table("differences") if (row["Against"], row["Figure"]) == ("Forest", "AUC"))
    assert gain["t-test"] == f"p = {stats.ttest_rel(aucs['LSTM'], aucs['Forest']).pvalue:.3f}"


def test_table_4_and_the_kinds_of_switch(protocol):
    label, intention, *numbers = columns(
        protocol.rows("tables/predictions.csv"), "label", "intention", "gap_s", "MT-LSTM"
    )
    gap_s, p_end = np.array(numbers, float)
    *rows, average = protocol.table("table4")
    for row in rows:
        among = intention == row["Intention"]
        f1s = metrics.f1_score(label[among] == "end", p_end[among] > 0.5, labels=[1, 0], average=None, zero_division=0)
        assert [row["F1 of switches"]["value"], row["F1 of holds"]["value"]] == pytest.approx(f1s, abs=1e-5)
    recalls = [row["Intention recalled"]["value"] for row in rows]
    assert average["Intention recalled"]["value"] == pytest.approx(np.mean(recalls), abs=1e-5)
    overlapping = np.mean(p_end[(label == "end") & (gap_s < 0)] > 0.5)
    assert protocol.table("switches")[-1]["Overlapping"]["value"] == pytest.approx(overlapping, abs=1e-5)


def test_the_size_that_is_best_on_validation_is_the_ensemble(protocol):
    grid = protocol.rows("tables/grid.csv")
    for method, name, weight in (("lstm", "LSTM", 0), ("mt_lstm", "MT-LSTM", 0.5)):
        for fold in "12":
            tried = [row for row in grid if (row["Method"], row["Fold"]) == (name, fold)]
            [chosen] = (row for row in tried if row["Chosen"])
            assert float(chosen["Validation F1"]) == max(float(row["Validation F1"]) for row in tried)
            first, second = (protocol.record(f"{method}/1x{chosen['Units']}-seed{n}/fold{fold}") for n in (0, 1))
            assert first["split"] == second["split"] == protocol.record(f"forest/fold{fold}")["split"]
            assert [len(names) for names in first["split"].values()] == [4, 2, 6]
            assert (
                first["training"]["epochs"][0]["train_loss_end/multitask"]
                != (second["training"]["epochs"][0]["train_loss_end/multitask"])
            )
            assert (first["settings"]["intention_weight"], first["settings"]["features"]) == (weight, "aldeneh")


def test_an_interrupted_study_carries_on_to_the_same_result(study, protocol, tmp_path, monkeypatch):
    from turn_models.training.run import Run

    folder = shutil.copytree(protocol.folder, tmp_path / "moved", ignore=shutil.ignore_patterns("report"))
    shutil.rmtree(folder / "runs" / "lstm" / "1x4-seed0" / "fold1")
    finished = {path: path.stat().st_mtime_ns for path in folder.rglob("run.json")}

    def interrupt(run):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Run, "save", interrupt)
        study("aldeneh_table4", folder, "--methods=lstm", small=SMALL, status=130)
    resumed = study("aldeneh_table4", folder, "--methods=lstm", small=SMALL)
    after, before = ([row["LSTM"] for row in each.rows("tables/predictions.csv")] for each in (resumed, protocol))
    assert after == before
    assert all(path.stat().st_mtime_ns == written for path, written in finished.items())
