import json
import shutil
from pathlib import Path

import pytest

from turn_models.cli.main import main
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings

SMALL_SCENARIO = "=<b>雑談</b>"


def p_ends(found, name):
    return [float(row["p_end"]) for row in found.rows(f"events/{name}.csv")]


@pytest.mark.parametrize(("flagfile", "shown"), [("lala_table1", "Mean hold ms"), ("lala_figure2", "guide01")])
def test_corpus_statistics(study, flagfile, shown):
    assert shown in study(flagfile, None, command="inspect").printed


def test_the_combined_model_gives_tables_2_and_3_and_figure_4(study, scenarios, tmp_path):
    study("lala_table2", tmp_path, command="train")
    assert main(["evaluate", f"--run_dir={tmp_path}", "--noreport_audio"]) == 0
    metrics = json.loads((tmp_path / "report" / "metrics.json").read_bytes())
    assert [each["name"] for each in (metrics["model"], *metrics["others"])] == ["fusion", "acoustic", "linguistic"]
    assert (tmp_path / "report" / "figures" / "latency_curves.pdf").exists()
    # It is the very model that the scenario study calls combined.
    trained, combined = json.loads((tmp_path / "run.json").read_bytes()), scenarios.record("combined")
    assert (trained["split"], trained["calibration"]) == (combined["split"], combined["calibration"])


def test_scenario_models_share_the_test_dialogues(scenarios):
    [own] = {path.name for path in (scenarios.folder / "runs").iterdir()} - {"combined"}
    combined = scenarios.record("combined")["split"]
    assert scenarios.record(own)["split"] == {
        part: [name for name in names if name.startswith("guide")] for part, names in combined.items()
    }
    assert any(name.startswith("listening") for name in combined["train"])
    assert f"{SMALL_SCENARIO} joins only the combined model" in scenarios.printed
    models = [f"{kind} {head}" for kind in ("individual", "combined") for head in ("fusion", "acoustic", "linguistic")]
    assert [row["Model"] for row in scenarios.table("table4") if row["Scenario"] == "guide"] == ["Timer", *models]


def test_table_5_and_the_advice_follow_validation(scenarios):
    latency_s = {row["Model"]: row["Latency"] for row in scenarios.table("validation") if row["Scenario"] == "guide"}
    own, combined, improvement = scenarios.table("table5")
    for row, kind in ((own, "individual"), (combined, "combined")):
        assert latency_s[row["Model"]] == min(value for name, value in latency_s.items() if name.startswith(kind))
    difference_s = own["At 20%"]["value"] - combined["At 20%"]["value"]
    assert improvement["At 20%"]["value"] == pytest.approx(difference_s, abs=1e-5)
    deployed = {row["Scenario"]: row["Model"] for row in scenarios.table("deployment")}
    assert latency_s.get(deployed["guide"], latency_s["Timer"]) == min(latency_s.values())
    assert f"{deployed['guide']} in guide" in " ".join(scenarios.printed.split())


def test_two_test_dialogues_give_no_interval(scenarios):
    assert len(scenarios.rows("tables/table5.csv")) == 3
    assert {row["At 20%"]["low"] for row in scenarios.table("table5")} == {None}


def test_the_page_is_offline_and_a_name_stays_text(scenarios):
    report = scenarios.folder / "report"
    page = (report / "report.html").read_text("utf-8")
    assert "&lt;b&gt;雑談" in page
    assert "Synthetic speech" in page
    assert not any(text in page for text in ("<b>", "<script", 'src="http'))
    assert f"'{SMALL_SCENARIO}" in [row["Scenario"] for row in scenarios.rows("tables/dialogues.csv")]
    assert {path.name for path in (report / "figures").iterdir()} == {"figure5.png", "figure5.pdf"}


def check_comparison(found, first, second):
    assert found.record(first)["split"] == found.record(second)["split"]
    assert p_ends(found, first) != p_ends(found, second)
    latency_s = {row["Model"]: row["At 20%"]["value"] for row in found.table("latency")}
    gain = found.table("differences")[0]
    assert (gain["Model"], gain["Against"]) == (second, first)
    assert gain["At 20%"]["value"] == pytest.approx(latency_s[first] - latency_s[second], abs=1e-5)


def reuse(found, name, folder, new_name):
    """Two studies that share a run need not both train it."""
    shutil.copytree(found.folder / "runs" / name, folder / "runs" / new_name)
    return folder


@pytest.mark.parametrize(
    ("flagfile", "first", "second", "keep"),
    [
        ("lala_figure6", "hold_weight=1", "hold_weight=10", "precision"),
        ("lala_initializer", "initializer=he", "initializer=truncated_normal", "macro_f1"),
        ("lala_fusion", "fusion=joint", "fusion=staged", "macro_f1"),
        ("lala_balance", "balance=false", "balance=true", "macro_f1"),
    ],
)
def test_comparisons_of_fusion_models(study, scenarios, tmp_path, flagfile, first, second, keep):
    found = study(flagfile, reuse(scenarios, "combined", tmp_path, first))
    check_comparison(found, first, second)
    assert [found.record(name)["settings"]["keep"] for name in (first, second)] == ["macro_f1", keep]


def test_comparisons_of_acoustic_models(study, tmp_path):
    window = study("lala_window", tmp_path / "window")
    check_comparison(window, "window_ms=500", "window_ms=0")
    prosody = study("lala_prosody", reuse(window, "window_ms=500", tmp_path / "prosody", "features=log_mel"))
    check_comparison(prosody, "features=log_mel", "features=log_mel_prosody")
    assert len(prosody.record("features=log_mel_prosody")["training"]["frame_statistics"][0]) == 42


def write_hypotheses(corpus, folder: Path, spacing):
    """A simulated recognizer, which gives the transcript's words 0.5 s late."""
    folder.mkdir()
    for dialogue in load_corpus(CorpusSettings(corpus=corpus)).dialogues:
        lines = [
            {
                "time_s": word.end_s + 0.5,
                "speaker": ipu.speaker,
                "text": spacing.join(each.text for each in ipu.segments[:count]),
                "final": count == len(ipu.segments),
            }
            for ipu in dialogue.ipus
            for count, word in enumerate(ipu.segments, 1)
        ]
        (folder / f"{dialogue.name}.hypotheses.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return f"--hypotheses={folder}"


def test_hypotheses_replace_the_transcript_however_they_are_spaced(study, corpus, tmp_path):
    with_spaces, without = write_hypotheses(corpus, tmp_path / "a", " "), write_hypotheses(corpus, tmp_path / "b", "")
    spaced = study("lala_hypotheses", tmp_path / "spaced", with_spaces, "--model=linguistic")
    folder = reuse(spaced, "transcripts", tmp_path / "joined", "transcripts")
    joined = study("lala_hypotheses", folder, without, "--model=linguistic")
    arms = ("transcripts", "mismatched", "hypotheses")
    assert len({tuple(p_ends(spaced, arm)) for arm in arms}) == 3
    assert [p_ends(spaced, arm) for arm in arms] == [p_ends(joined, arm) for arm in arms]


def test_a_combined_model_is_set_for_each_scenario(study, data, tmp_path):
    # Holds are much longer in Map Task, so one setting would cut in on it and keep Switchboard waiting.
    calls = sorted((data / "switchboard_words").glob("*.csv"))[:15]
    rows = [f"{path},chat" for path in calls if path.name != "manifest.csv"] + [f"{data / 'maptask'},directions"]
    (tmp_path / "corpus.csv").write_text("\n".join(["annotation,scenario", *rows]))
    flags = [f"--corpus={tmp_path / 'corpus.csv'}", "--min_scenario_dialogues=100", "--epochs=1", "--batch_size=256"]
    found = study("lala_table4", tmp_path / "study", *flags)
    assert "only the linguistic model is studied" in found.printed
    chat, directions = found.table("deployment")
    assert directions["cut_in"] <= 0.1 < 0.15 < chat["cut_in"]
    assert chat["Cut-ins"]["value"] == pytest.approx(0.1, abs=0.06)
